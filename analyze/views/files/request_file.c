#include "analyze/views/files/request_file.h"

#include "formats/context/file_index.h"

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

int request_files_visit(const struct analysis *analysis, const struct request *request,
			request_file_visitor *visit, void *arg)
{
	const struct file_index *index = meta_file_index(analysis->meta);
	struct search search = { .visit = visit, .arg = arg };
	int result = 0;

	if (!index)
		return -ENOMEM;
	search.extents = &index->extents;
	search.clock_ns = tracker_totals(analysis->tracker)->zero_ns + request->first_event_ns;
	if (!request->parts)
		return visit_place(&search,
				   place_of(analysis->meta, request->device, request->sector,
					    request->sectors),
				   request->categories);
	for (const struct part *part = request->parts; !result && part; part = part->next)
		result = visit_place(&search, place_of_part(analysis->meta, part),
				     part->bio->categories);
	return result;
}

struct contest {
	struct entrant {
		uint32_t file;
		uint64_t sectors;
	} entrants[MAX_FILES_COMPARED];
	size_t count, leader;
};

static int enter(void *arg, uint32_t file, uint32_t sectors, bool is_metadata)
{
	struct contest *contest = arg;
	size_t at = 0;

	while (at < contest->count && contest->entrants[at].file != file)
		at++;
	if (is_metadata || file == NO_FILE || at == MAX_FILES_COMPARED)
		return 0;
	if (at == contest->count)
		contest->entrants[contest->count++] = (struct entrant){ file };
	contest->entrants[at].sectors += sectors;
	if (contest->entrants[at].sectors > contest->entrants[contest->leader].sectors)
		contest->leader = at;
	return 0;
}

const char *request_file_path(const struct analysis *analysis, const struct request *request)
{
	struct contest contest;

	contest.count = contest.leader = 0;
	if (!op_has_bios(request->op) || request_files_visit(analysis, request, enter, &contest) ||
	    !contest.count)
		return NULL;
	return meta_file_index(analysis->meta)->files[contest.entrants[contest.leader].file].path;
}
