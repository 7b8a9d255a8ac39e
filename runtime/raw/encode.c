#include <libdeflate.h>
#include <string.h>

#include "runtime/raw/checksum.h"
#include "runtime/raw/encode.h"
#include "runtime/raw/packed.h"

/*
 * Expanding costs a reader more than the bytes do if a section is smaller than
 * this, or shrinks by less than a quarter.
 */
#define COMPRESS_FROM 512
#define BATCH 64

uint64_t raw_module_id(const uint8_t *build, size_t size)
{
	uint64_t id = 0;

	if (size)
		memcpy(&id, build, size < sizeof(id) ? size : sizeof(id));
	return id;
}

size_t raw_name_put(void *out, uint64_t guid, const char *name, size_t length)
{
	char *text = mempcpy(out, &guid, sizeof(guid));

	*(char *)mempcpy(text, name, length) = '\0';
	return sizeof(guid) + length + 1;
}

static size_t lists_bound(const struct raw_profile *profile)
{
	const struct raw_trees *trees = &profile->trees;

	return raw_packed_max((size_t)trees->function_count *
			      RAW_FUNCTION_FIELDS) +
	       raw_packed_max((size_t)trees->node_count * RAW_NODE_FIELDS) +
	       (profile->packed ? profile->packed_size
				: raw_packed_max(trees->counter_count));
}

size_t raw_head_size(const struct raw_header *header)
{
	return sizeof(struct raw_file_header) + header->build_size +
	       strlen(header->service) + strlen(header->labels) + 2 +
	       (header->estimated ? sizeof(header->samples) : 0);
}

static size_t profile_bound(const struct raw_profile *profile)
{
	size_t size = raw_head_size(&profile->header) +
		      3 * sizeof(struct raw_file_section) +
		      lists_bound(profile) + RAW_CHECKSUM_SIZE;

	for (uint32_t i = 0; i < profile->extra_count; i++)
		size += sizeof(struct raw_file_section) +
			profile->extras[i].size;
	return size;
}

size_t raw_encode_bound(const struct raw_profile *profile)
{
	return profile_bound(profile) + lists_bound(profile) + RAW_PACKED_SLACK;
}

uint8_t *raw_put_functions(uint8_t *list, const struct raw_trees *trees)
{
	size_t count = trees->function_count;
	struct raw_packer at =
		raw_packer_start(list, count * RAW_FUNCTION_FIELDS);
	uint64_t module = 0;

	for (size_t i = 0; i < count;) {
		uint64_t fields[BATCH * RAW_FUNCTION_FIELDS];
		size_t n = 0;

		do {
			fields[n++] = trees->functions[i].guid;
			fields[n++] = trees->functions[i].module ^ module;
			fields[n++] = trees->functions[i].counters;
			module = trees->functions[i].module;
			i++;
		} while (i < count && i % BATCH);
		raw_packer_put(&at, fields, n);
	}
	return at.values;
}

static uint8_t *put_nodes(uint8_t *list, const struct raw_trees *trees)
{
	size_t count = trees->node_count;
	struct raw_packer at = raw_packer_start(list, count * RAW_NODE_FIELDS);

	for (size_t i = 0; i < count;) {
		uint64_t fields[BATCH * RAW_NODE_FIELDS], *end = fields;

		do {
			end = raw_put_node(end, &trees->nodes[i], i);
			i++;
		} while (i < count && i % BATCH);
		raw_packer_put(&at, fields, (size_t)(end - fields));
	}
	return at.values;
}

static uint8_t *put_counters(uint8_t *list, const struct raw_trees *trees)
{
	struct raw_packer at = raw_packer_start(list, trees->counter_count);

	raw_packer_put(&at, trees->counters, trees->counter_count);
	return at.values;
}

uint8_t *raw_put_section(uint8_t *out, const struct raw_extra *from,
			 const struct raw_codec *codec)
{
	struct raw_file_section section = { from->type, from->module,
					    from->size, from->size };
	uint8_t *stored = out + sizeof(section);

	if (codec && from->size >= COMPRESS_FROM && from->type != RAW_SOURCE) {
		size_t size = libdeflate_deflate_compress(
			codec->compressor, from->bytes, from->size, stored,
			from->size - from->size / 4);

		if (size)
			section.stored_size = size;
	}
	if (from->size && section.stored_size == from->size)
		memcpy(stored, from->bytes, from->size);
	memcpy(out, &section, sizeof(section));
	return stored + section.stored_size;
}

static uint8_t *put_list(uint8_t *out, uint32_t type, const uint8_t *list,
			 const uint8_t *end, const struct raw_codec *codec)
{
	const struct raw_extra section = { type, 0, list,
					   (size_t)(end - list) };

	return raw_put_section(out, &section, codec);
}

static struct raw_file_header fixed_header(const struct raw_profile *profile)
{
	const struct raw_header *from = &profile->header;
	struct raw_file_header header = {
		.version = RAW_VERSION,
		.flags = (from->saturated ? RAW_SATURATED : 0U) |
			 (from->pool ? RAW_POOL : 0U) |
			 (from->more ? RAW_MORE : 0U) |
			 (from->estimated ? RAW_ESTIMATED : 0U),
		.revision = from->revision,
		.window_start = from->window_start,
		.window_length = from->window_length,
		.start_ns = from->start_ns,
		.end_ns = from->end_ns,
		.profiles = from->profiles,
		.folded = from->folded,
		.spilled = from->spilled,
		.counter_count = profile->trees.counter_count,
		.node_count = profile->trees.node_count,
		.function_count = profile->trees.function_count,
		.kind = from->kind,
		.roots = from->roots,
		.build_size = from->build_size,
		.service_size = (uint32_t)strlen(from->service) + 1,
		.labels_size = (uint32_t)strlen(from->labels) + 1,
	};

	memcpy(header.magic, RAW_MAGIC, sizeof(header.magic));
	memcpy(header.id, from->id, sizeof(header.id));
	memcpy(header.origin, from->origin, sizeof(header.origin));
	return header;
}

uint8_t *raw_put_head(uint8_t *out, const struct raw_profile *profile,
		      size_t size)
{
	struct raw_file_header header = fixed_header(profile);

	header.size = size;
	out = mempcpy(out, &header, sizeof(header));
	if (header.build_size)
		out = mempcpy(out, profile->header.build, header.build_size);
	out = mempcpy(out, profile->header.service, header.service_size);
	out = mempcpy(out, profile->header.labels, header.labels_size);
	if (profile->header.estimated)
		out = mempcpy(out, &profile->header.samples, sizeof(uint64_t));
	return out;
}

size_t raw_encode(void *out, const struct raw_profile *profile,
		  const struct raw_codec *codec)
{
	const struct raw_trees *trees = &profile->trees;
	uint8_t *start = out, *at = start + raw_head_size(&profile->header);
	uint8_t *list = start + profile_bound(profile);
	uint64_t checksum;
	size_t size;

	at = put_list(at, RAW_FUNCTIONS, list, raw_put_functions(list, trees),
		      codec);
	at = put_list(at, RAW_NODES, list, put_nodes(list, trees), codec);
	at = put_list(at, RAW_COUNTERS, profile->packed ?: list,
		      profile->packed ? profile->packed + profile->packed_size
				      : put_counters(list, trees),
		      codec);
	for (uint32_t i = 0; i < profile->extra_count; i++)
		at = raw_put_section(at, &profile->extras[i], codec);

	size = (size_t)(at - start) + sizeof(checksum);
	raw_put_head(start, profile, size);
	checksum = raw_checksum(start, size - sizeof(checksum));
	memcpy(at, &checksum, sizeof(checksum));
	return size;
}
