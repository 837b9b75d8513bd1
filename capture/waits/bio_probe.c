/* A kprobe takes only numbers for offsets on older kernels, so they are looked up in BTF. */
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <stdio.h>

#include "capture/waits/setup.h"

#define MAX_STEPS 8

/* A step is "struct.member", and follows a pointer. "+..." adds an offset to the previous step. */
#define MAPPING "bio.bi_io_vec", "bio_vec.bv_page", "page.mapping"
#define INODE MAPPING, "address_space.host"

static const struct probe_argument {
	const char *name, *type;
	const char *steps[MAX_STEPS + 3];
	bool is_optional;
} probe_arguments[] = {
	{ "dev", "u32", { "bio.bi_bdev", "block_device.bd_dev" } },
	{ "sector", "u64", { "bio.bi_iter", "+bvec_iter.bi_sector" } },
	{ "bytes", "u32", { "bio.bi_iter", "+bvec_iter.bi_size" } },
	{ "opf", "u32", { "bio.bi_opf" } },
	{ "flags", "u16", { "bio.bi_flags" } },
	{ "cgroup",
	  "u64",
	  { "bio.bi_blkg", "blkcg_gq.blkcg", "blkcg.css", "+cgroup_subsys_state.cgroup",
	    "cgroup.kn", "kernfs_node.id" },
	  true },
	/* Without a type, the kernel fetches one of its own longs. */
	{ "mapping", NULL, { MAPPING } },
	{ "ino", NULL, { INODE, "inode.i_ino" } },
	{ "fs", "u32", { INODE, "inode.i_sb", "super_block.s_dev" } },
	/* The inode's list of names points into the middle of a dentry. */
	{ "name",
	  "string",
	  { INODE, "inode.i_dentry", "dentry.d_name", "+qstr.name", "-dentry.d_alias", "" } },
};

/* Looks into nested structs and unions too, once no member of the type's own has that name. */
static long member_offset(const struct btf *btf, const struct btf_type *type, const char *name)
{
	const struct btf_member *members = btf_members(type);

	for (int i = 0; i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(btf, members[i].name_off), name))
			return btf_member_bit_offset(type, i) / 8;
	for (int i = 0; i < btf_vlen(type); i++) {
		const struct btf_type *inner = btf__type_by_id(btf, members[i].type);
		long offset = inner && btf_is_composite(inner) && !inner->name_off
				      ? member_offset(btf, inner, name)
				      : -1;

		if (offset >= 0)
			return btf_member_bit_offset(type, i) / 8 + offset;
	}
	return -1;
}

/* Remembers the structs that were found, because each search reads all of the kernel's types. */
struct types {
	struct btf *btf;
	struct map structs;
};

static long step_offset(struct types *types, const char *step)
{
	const char *dot = strchr(step, '.');
	const struct btf_type *type;
	char name[64];

	if (!dot)
		return 0;
	snprintf(name, sizeof(name), "%.*s", (int)(dot - step), step);
	type = map_get(&types->structs, hash_string(name));
	if (!type) {
		int id = btf__find_by_name_kind(types->btf, name, BTF_KIND_STRUCT);

		if (id <= 0)
			return -1;
		type = btf__type_by_id(types->btf, id);
		map_put(&types->structs, hash_string(name), (void *)type);
	}
	return member_offset(types->btf, type, dot + 1);
}

static bool print_argument(FILE *stream, struct types *types, const struct probe_argument *argument)
{
	long offsets[MAX_STEPS] = { 0 };
	size_t count = 0;

	for (const char *const *step = argument->steps; *step; step++) {
		bool adjusts = count && (**step == '+' || **step == '-');
		long offset = step_offset(types, *step + adjusts);

		if (offset < 0)
			return false;
		count += !adjusts;
		offsets[count - 1] += **step == '-' ? -offset : offset;
	}
	fprintf(stream, " %s=", argument->name);
	for (size_t i = count; i--;)
		fprintf(stream, "%+ld(", offsets[i]);
	fprintf(stream, "$arg1%.*s%s%s", (int)count, "))))))))", argument->type ? ":" : "",
		argument->type ?: "");
	return true;
}

static void find_bits(const struct btf *btf, struct bio_bits *bits)
{
	const struct {
		const char *name;
		uint32_t *mask;
	} wanted[] = {
		{ "__REQ_SYNC", &bits->sync },    { "__REQ_META", &bits->meta },
		{ "__REQ_RAHEAD", &bits->ahead }, { "__REQ_PREFLUSH", &bits->preflush },
		{ "__REQ_FUA", &bits->fua },      { "BIO_TRACE_COMPLETION", &bits->was_queued },
	};

	for (uint32_t id = 1; id < btf__type_cnt(btf) && !(bits->sync && bits->was_queued); id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		for (int i = 0; btf_is_enum(type) && i < btf_vlen(type); i++) {
			const struct btf_enum *value = &btf_enum(type)[i];
			const char *name = btf__name_by_offset(btf, value->name_off);

			for (size_t j = 0; j < ARRAY_SIZE(wanted); j++)
				if (*name == *wanted[j].name && !strcmp(name, wanted[j].name) &&
				    (uint32_t)value->val < 32)
					*wanted[j].mask = 1u << value->val;
		}
	}
}

int bio_probe_describe(const char *btf_path, char arguments[static PROBE_BYTES],
		       struct bio_bits *bits)
{
	struct types types = { 0 };
	FILE *stream;
	int result;

	libbpf_set_print(NULL);
	types.btf = btf__parse_raw(btf_path);
	if (libbpf_get_error(types.btf))
		return -ENOENT;
	stream = fmemopen(memset(arguments, 0, PROBE_BYTES), PROBE_BYTES - 1, "w");
	result = stream ? 0 : -ENOMEM;
	for (size_t i = 0; !result && i < ARRAY_SIZE(probe_arguments); i++)
		if (!print_argument(stream, &types, &probe_arguments[i]) &&
		    !probe_arguments[i].is_optional)
			result = -EPROTO;
	if (stream)
		fclose(stream);
	find_bits(types.btf, bits);
	map_free(&types.structs, NULL);
	btf__free(types.btf);
	return result;
}
