/* Finds the files that a request read or wrote. */
#include "analyze/views/files/files.h"

#define MAX_FILES_COMPARED 32

struct search {
	const struct extent_set *extents;
	uint64_t clock_ns;
	request_file_visitor *visit;
	void *arg;
};

/* Metadata is known by its flag, whatever file may once have had those sectors. */
static int visit_place(const struct search *search, struct place rest, uint32_t categories)
{
	int result = 0;

	if (rest.sectors && categories & CATEGORY_META)
		return search->visit(search->arg, NO_FILE, rest.sectors, true);
	while (!result && rest.sectors) {
		struct place piece = rest;
		uint32_t file = extent_set_owner(search->extents, &piece, search->clock_ns);

		result = search->visit(search->arg, file, piece.sectors, false);
		rest.sector += piece.sectors;
		rest.sectors -= piece.sectors;
	}
	return result;
}

/* An event's sector is the disk's even where its device is a partition. A remap's source is not. */
static struct place place_of(const struct meta *meta, const struct device *device, uint64_t sector,
			     uint32_t sectors)
{
	struct place place = { device->number, sectors, sector };

	meta_place_on_disk(meta, &place.device, &sector);
	return place;
}

/* A file system lies on the highest device of a stack. */
static struct place place_of_part(const struct meta *meta, const struct part *part)
{
	const struct bio *bio = part->bio;

	if (!bio->top)
		return place_of(meta, bio->device, part->sector, part->sectors);
	return place_of(meta, bio->top, bio->top_sector + (part->sector - bio->sector),
			part->sectors);
}

int request_files_visit(const struct trace_info *info, const struct request *request,
			request_file_visitor *visit, void *arg)
{
	const struct file_index *index = meta_file_index(info->meta);
	struct search search = { .visit = visit, .arg = arg };
	int result = 0;

	if (!index)
		return -ENOMEM;
	search.extents = &index->extents;
	search.clock_ns = info->totals->zero_ns + request->first_event_ns;
	if (!request->parts)
		return visit_place(
			&search,
			place_of(info->meta, request->device, request->sector, request->sectors),
			request->categories);
	for (const struct part *part = request->parts; !result && part; part = part->next)
		result = visit_place(&search, place_of_part(info->meta, part),
				     part->bio->categories);
	return result;
}

struct file_shares {
	struct file_share {
		uint32_t file;
		uint64_t sectors;
	} files[MAX_FILES_COMPARED];
	size_t count, largest;
};

static int add_share(void *arg, uint32_t file, uint32_t sectors, bool is_metadata)
{
	struct file_shares *shares = arg;
	size_t at = 0;

	while (at < shares->count && shares->files[at].file != file)
		at++;
	if (is_metadata || file == NO_FILE || at == MAX_FILES_COMPARED)
		return 0;
	if (at == shares->count)
		shares->files[shares->count++] = (struct file_share){ file };
	shares->files[at].sectors += sectors;
	if (shares->files[at].sectors > shares->files[shares->largest].sectors)
		shares->largest = at;
	return 0;
}

const char *request_file_path(const struct trace_info *info, const struct request *request)
{
	const char *named = request->owner ? request->owner->file : NULL;
	struct file_shares shares;

	if (named)
		return named;
	shares.count = shares.largest = 0;
	if (!op_has_bios(request->op) || request_files_visit(info, request, add_share, &shares) ||
	    !shares.count)
		return NULL;
	return meta_file_index(info->meta)->files[shares.files[shares.largest].file].path;
}
