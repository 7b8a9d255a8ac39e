/* The outside of a raw profile: its header, checksum and sections. */
#include <libdeflate.h>
#include <string.h>

#include "runtime/raw/checksum.h"
#include "runtime/raw/layout.h"
#include "runtime/raw/packed.h"

#define FIELD(name) (offset + offsetof(struct raw_file_header, name))

/* Sizes below this can be multiplied and added with no fear of overflow. */
#define SANE_SIZE ((uint64_t)1 << 48)

_Static_assert(offsetof(struct raw_file_header, revision) == RAW_OUTLINE_SIZE,
	       "an outline ends with the origin");

bool raw_outline(struct raw_outline *outline, const void *bytes, size_t size)
{
	static const uint8_t no_origin[RAW_ID_SIZE];
	struct raw_file_header header;

	if (size < RAW_OUTLINE_SIZE)
		return false;
	memcpy(&header, bytes, RAW_OUTLINE_SIZE);
	*outline = (struct raw_outline){
		.size = header.size,
		.more = header.flags & RAW_MORE,
		.rollup = memcmp(header.origin, no_origin, RAW_ID_SIZE) != 0,
	};
	return !memcmp(header.magic, RAW_MAGIC, RAW_MAGIC_SIZE) &&
	       header.size >= sizeof(header);
}

static enum raw_status read_fixed(struct raw_file_header *header,
				  const uint8_t *file, size_t size,
				  size_t offset, struct raw_error *err)
{
	size_t left = size - offset;
	uint64_t checksum;

	memset(header, 0, sizeof(*header));
	if (left)
		memcpy(header, file + offset,
		       left < sizeof(*header) ? left : sizeof(*header));
	for (size_t i = 0; i < RAW_MAGIC_SIZE && i < left; i++)
		if (header->magic[i] != RAW_MAGIC[i])
			return raw_fail(err, RAW_CORRUPT, offset + i,
					"the magic number of a raw profile",
					file[offset + i]);
	if (header->version > RAW_VERSION)
		return raw_fail(err, RAW_NEWER, FIELD(version), RAW_VERSIONS,
				header->version);
	if (left < sizeof(*header))
		return raw_fail(err, RAW_TRUNCATED, size,
				offset ? "the next profile of the bundle"
				       : "a whole header",
				left);
	if (header->version < RAW_OLDEST_VERSION)
		return raw_fail(err, RAW_CORRUPT, FIELD(version), RAW_VERSIONS,
				header->version);
	if (header->size < sizeof(*header) + sizeof(checksum))
		return raw_fail(err, RAW_CORRUPT, FIELD(size),
				"a size that covers the header", header->size);
	if (header->size > left)
		return raw_fail(err, RAW_TRUNCATED, size,
				"as many bytes as the header declares", left);

	left = header->size - sizeof(checksum);
	memcpy(&checksum, file + offset + left, sizeof(checksum));
	if (checksum != raw_checksum(file + offset, left))
		return raw_fail(err, RAW_CORRUPT, offset + left,
				"the checksum of the profile", checksum);
	if (header->flags & ~(uint32_t)RAW_FLAGS)
		return raw_fail(err, RAW_CORRUPT, FIELD(flags), "known flags",
				header->flags);
	if (!(header->flags & RAW_MORE) && offset + header->size != size)
		return raw_fail(err, RAW_CORRUPT, offset + header->size,
				"0 bytes after the last profile",
				size - offset - header->size);
	return RAW_OK;
}

static void copy_fixed(struct raw_view *view,
		       const struct raw_file_header *from)
{
	view->header = (struct raw_header){
		.build_size = from->build_size,
		.kind = from->kind,
		.roots = from->roots,
		.start_ns = from->start_ns,
		.end_ns = from->end_ns,
		.folded = from->folded,
		.spilled = from->spilled,
		.profiles = from->profiles,
		.saturated = from->flags & RAW_SATURATED,
		.estimated = from->flags & RAW_ESTIMATED,
		.pool = from->flags & RAW_POOL,
		.more = from->flags & RAW_MORE,
		.revision = from->revision,
		.window_start = from->window_start,
		.window_length = from->window_length,
	};
	memcpy(view->header.id, from->id, sizeof(from->id));
	memcpy(view->header.origin, from->origin, sizeof(from->origin));
	view->version = from->version;
	view->function_count = from->function_count;
	view->node_count = from->node_count;
	view->counter_count = from->counter_count;
}

static size_t bytes_left(const struct raw_view *view, size_t at)
{
	return view->end - RAW_CHECKSUM_SIZE - at;
}

static enum raw_status read_string(const char **out,
				   const struct raw_view *view, size_t *at,
				   size_t size, struct raw_error *err)
{
	const char *text = (const char *)view->file + *at;

	if (size > bytes_left(view, *at) || strnlen(text, size) + 1 != size)
		return raw_fail(err, RAW_CORRUPT, *at,
				"a string of the declared size", size);
	*out = text;
	*at += size;
	return RAW_OK;
}

static enum raw_status read_samples(struct raw_view *view, size_t *at,
				    struct raw_error *err)
{
	const size_t size = view->header.estimated ? sizeof(uint64_t) : 0;

	if (size > bytes_left(view, *at))
		return raw_fail(err, RAW_CORRUPT, *at,
				"the 8 bytes of the number of samples",
				bytes_left(view, *at));
	memcpy(&view->header.samples, view->file + *at, size);
	*at += size;
	return RAW_OK;
}

static enum raw_status read_section(struct raw_section *section,
				    const struct raw_view *view, size_t *at,
				    struct raw_error *err)
{
	size_t left = bytes_left(view, *at);
	struct raw_file_section from;

	if (left < sizeof(from))
		return raw_fail(err, RAW_CORRUPT, *at,
				"the 28 bytes of a section header", left);
	memcpy(&from, view->file + *at, sizeof(from));
	if (from.stored_size > left - sizeof(from))
		return raw_fail(err, RAW_CORRUPT, *at,
				"a section that ends within the profile",
				from.stored_size);
	if (from.size < from.stored_size || from.size >= SANE_SIZE)
		return raw_fail(err, RAW_CORRUPT, *at,
				"a possible size for the expanded section",
				from.size);
	*section = (struct raw_section){
		.type = from.type,
		.module = from.module,
		.size = from.size,
		.stored = view->file + *at + sizeof(from),
		.stored_size = from.stored_size,
		.offset = *at,
		.is_zstd = view->version == 2,
	};
	*at += sizeof(from) + from.stored_size;
	return RAW_OK;
}

static enum raw_status read_lists(struct raw_view *view, size_t *at,
				  struct raw_error *err)
{
	struct raw_section *lists[] = { &view->functions, &view->nodes,
					&view->counters };
	const uint64_t counts[] = {
		(uint64_t)view->function_count * RAW_FUNCTION_FIELDS,
		(uint64_t)view->node_count * RAW_NODE_FIELDS,
		view->counter_count,
	};
	size_t largest = 0;

	for (uint32_t i = 0; i < 3; i++) {
		struct raw_section *list = lists[i];

		if (read_section(list, view, at, err))
			return err->status;
		if (list->type != RAW_FUNCTIONS + i)
			return raw_fail(err, RAW_CORRUPT, list->offset,
					"sections 1, 2 and 3 in order",
					list->type);
		if (counts[i] >= SANE_SIZE ||
		    list->size < raw_packed_min(counts[i]) ||
		    list->size > raw_packed_max(counts[i]))
			return raw_fail(err, RAW_CORRUPT, list->offset,
					"a size that suits the header's count",
					list->size);
		if (list->size > largest)
			largest = list->size;
	}
	view->scratch_size = largest + RAW_PACKED_SLACK;
	return RAW_OK;
}

enum raw_status raw_open(struct raw_view *view, const void *file, size_t size,
			 size_t offset, size_t limit, struct raw_error *err)
{
	struct raw_header *header = &view->header;
	struct raw_file_header fixed;
	size_t at = offset + sizeof(fixed), needed;

	if (read_fixed(&fixed, file, size, offset, err))
		return err->status;
	copy_fixed(view, &fixed);
	view->file = file;
	view->end = offset + fixed.size;

	if (fixed.build_size > RAW_BUILD_MAX ||
	    fixed.build_size > bytes_left(view, at))
		return raw_fail(err, RAW_CORRUPT, FIELD(build_size),
				"a build id of at most 64 bytes",
				fixed.build_size);
	header->build = view->file + at;
	at += fixed.build_size;
	if (read_string(&header->service, view, &at, fixed.service_size, err) ||
	    read_string(&header->labels, view, &at, fixed.labels_size, err) ||
	    read_samples(view, &at, err) || read_lists(view, &at, err))
		return err->status;

	view->extras = at;
	needed = view->scratch_size +
		 view->function_count * sizeof(struct raw_function) +
		 view->node_count * sizeof(struct raw_node) +
		 view->counter_count * sizeof(uint64_t);
	while (needed <= limit && needed < SANE_SIZE && bytes_left(view, at)) {
		struct raw_section extra;

		if (read_section(&extra, view, &at, err))
			return err->status;
		needed += extra.size;
	}
	if (needed > limit || needed >= SANE_SIZE)
		return raw_fail(err, RAW_TOO_LARGE, offset,
				"a decoded size within the limit", needed);
	return RAW_OK;
}

bool raw_next_extra(struct raw_section *section, const struct raw_view *view,
		    size_t *cursor)
{
	struct raw_error at_end;

	if (!*cursor)
		*cursor = view->extras;
	return read_section(section, view, cursor, &at_end) == RAW_OK;
}

static bool decompress(void *out, const struct raw_section *section,
		       const struct raw_codec *codec)
{
	if (section->is_zstd)
		return codec->zstd &&
		       codec->expand_zstd(
			       codec->zstd, out, section->size, section->stored,
			       section->stored_size) == section->size;
	return libdeflate_deflate_decompress(
		       codec->decompressor, section->stored,
		       section->stored_size, out, section->size,
		       NULL) == LIBDEFLATE_SUCCESS;
}

enum raw_status raw_expand(void *out, const struct raw_section *section,
			   const struct raw_codec *codec, struct raw_error *err)
{
	if (section->stored_size == section->size) {
		if (section->size)
			memcpy(out, section->stored, section->size);
		return RAW_OK;
	}
	if (!codec)
		return raw_fail(err, RAW_CORRUPT, section->offset,
				"a section that is not compressed",
				section->type);
	if (!decompress(out, section, codec))
		return raw_fail(err, RAW_CORRUPT, section->offset,
				"a section that expands to the declared size",
				section->size);
	return RAW_OK;
}

bool raw_name_next(uint64_t *guid, const char **name, const void *names,
		   size_t size, size_t *cursor)
{
	const char *entry, *end;

	if (size - *cursor <= sizeof(*guid))
		return false;
	entry = (const char *)names + *cursor;
	end = memchr(entry + sizeof(*guid), '\0',
		     size - *cursor - sizeof(*guid));
	if (!end)
		return false;
	memcpy(guid, entry, sizeof(*guid));
	*name = entry + sizeof(*guid);
	*cursor += (size_t)(end - entry) + 1;
	return true;
}
