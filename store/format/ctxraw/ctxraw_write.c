/* Writing a profile as a raw one, with nothing lost. */
#include "base/clock.h"
#include "runtime/raw/codec.h"
#include "runtime/raw/packed.h"
#include "store/format/contextual.h"
#include "store/format/ctxraw/ctxraw.h"
#include "store/format/ctxraw/sections.h"

#include <stdlib.h>

struct ctxraw_writer {
	const struct tape *tape;
	const struct profile *profile; /* the tape's */
	uint8_t build[RAW_BUILD_MAX];
	ARRAY(struct raw_function) functions;
	struct ctxraw_list nodes, counters;
	ARRAY(struct raw_extra) extras;
	struct hash_index guids; /* of `functions` */
	struct buffer names, members, records, metadata;
	struct spill sections;
};

static uint64_t hash_guid_at(const void *functions, size_t position)
{
	const struct raw_function *list = functions;

	return hash_mix(list[position].guid, 0);
}

/* Any function with this GUID; one without counters is listed if need be. */
static uint32_t find_callee(struct ctxraw_writer *writer, uint64_t guid)
{
	const struct raw_function bare = { .guid = guid };

	if (!index_update(&writer->guids, writer->functions.items,
			  writer->functions.count, hash_guid_at))
		return NO_INDEX;
	index_probe(slot, &writer->guids, hash_guid_at(&bare, 0))
		if (writer->functions.items[*slot].guid == guid)
			return *slot;
	if (!array_push(&writer->functions, bare))
		return NO_INDEX;
	return (uint32_t)writer->functions.count - 1;
}

static bool list_node(struct ctxraw_writer *writer, const struct walk *walk)
{
#define TO_RAW(raw, ours) [ours] = (raw),
	static const uint8_t kinds[] = { CTXRAW_KINDS(TO_RAW) };
	const struct walk_level *level = walk_level(walk);
	const struct node *node = walk->node;
	struct raw_node raw = {
		walk->depth ? (uint32_t)level[-1].number : RAW_NO_PARENT,
		node->site,
		(uint32_t)node->target,
		kinds[node->kind],
	};
	uint64_t fields[RAW_NODE_FIELDS];

	if (node->kind == NODE_ROOT_ENTRIES ||
	    node->kind == NODE_INDIRECT_CALLS)
		raw.function = (uint32_t)node[-1].target;
	else if (!node_is_context(node))
		raw.function = find_callee(writer, node->target);
	raw_put_node(fields, &raw, level->number);
	return raw.function != NO_INDEX &&
	       ctxraw_list_add(&writer->nodes, fields, RAW_NODE_FIELDS) &&
	       ctxraw_list_add(&writer->counters, walk_cells(walk),
			       walk->width);
}

static enum ctxprof_status list_trees(struct ctxraw_writer *writer,
				      struct ctxprof_error *err)
{
	struct walk walk;
	bool fine = true;

	array_each(function, &writer->profile->functions) {
		const struct raw_function raw = {
			.guid = function->guid,
			.module = function->shape,
			.counters = function->counters,
		};

		fine = fine && array_push(&writer->functions, raw);
	}
	walk_start(&walk, writer->tape, 0, 0);
	while (fine && walk_next(&walk))
		fine = list_node(writer, &walk);
	TRY(walk_end(&walk, true, err));
	TRY(ctxraw_list_check(&writer->nodes, err));
	TRY(ctxraw_list_check(&writer->counters, err));
	return fine ? CTXPROF_OK : fail_nomem(err);
}

static bool add_extra(struct ctxraw_writer *writer, uint32_t type,
		      uint64_t module, const void *bytes, size_t size)
{
	const struct raw_extra extra = { type, module, bytes, size };

	return !size || array_push(&writer->extras, extra);
}

static bool add_buffer(struct ctxraw_writer *writer, uint32_t type,
		       const struct buffer *buffer)
{
	return !buffer->failed &&
	       add_extra(writer, type, 0, buffer->data, buffer->size);
}

static bool list_records(struct ctxraw_writer *writer)
{
	metadata_encode(writer->profile->metadata, &writer->metadata);
	return ctxraw_records_encode(writer->profile, &writer->records) &&
	       add_buffer(writer, RAW_RECORDS, &writer->records) &&
	       add_buffer(writer, RAW_METADATA, &writer->metadata);
}

static bool list_extras(struct ctxraw_writer *writer)
{
	const struct names *names = &writer->profile->names;

	array_each(table, &writer->profile->tables)
		if (!add_extra(writer,
			       (*table)->is_source_map ? RAW_SOURCE : RAW_TABLE,
			       (*table)->module, (*table)->data,
			       (*table)->size))
			return false;
	array_each(member, &writer->profile->members) {
		buffer_put(&writer->members, &member->id, sizeof(member->id));
		buffer_put32(&writer->members, member->profiles);
	}
	if (!add_buffer(writer, RAW_MEMBERS, &writer->members) ||
	    !add_buffer(writer, RAW_NOTICE, &writer->profile->notice))
		return false;
	array_each(name, &names->list) {
		const char *text = name_text(names, name).text;
		const size_t length = strlen(text);
		uint8_t *entry = buffer_extend(&writer->names,
					       sizeof(name->guid) + length + 1);

		if (!entry)
			return false;
		raw_name_put(entry, name->guid, text, length);
	}
	return add_buffer(writer, RAW_NAMES, &writer->names);
}

/* The bytes that `hex` spells and how many they are, or 0 if it spells none. */
static uint32_t parse_build_id(uint8_t *bytes, const char *hex)
{
	const size_t length = strlen(hex);

	if (length % 2 || strspn(hex, "0123456789abcdef") != length)
		return 0;
	for (size_t i = 0; i < length; i += 2) {
		const char pair[] = { hex[i], hex[i + 1], '\0' };

		bytes[i / 2] = (uint8_t)strtoul(pair, NULL, 16);
	}
	return (uint32_t)length / 2;
}

static struct raw_header make_header(struct ctxraw_writer *writer, bool more)
{
	const struct profile *profile = writer->profile;
	const struct series *series = &profile->series;
	struct raw_header header = {
		.service = series->service,
		.labels = series->labels,
		.build = writer->build,
		.build_size = parse_build_id(writer->build, series->build),
		.kind = series->kind & (KIND_CONTEXTUAL | KIND_SAMPLED),
		.estimated = series->kind & KIND_ESTIMATED,
		.samples = profile->stats.samples,
		.start_ns = profile->stats.first,
		.end_ns = profile->stats.last,
		.folded = profile->stats.folded,
		.spilled = profile->stats.spilled,
		.profiles = profile->stats.profiles,
		.saturated = profile->stats.saturated,
		.more = more,
		.revision = profile->revision,
		.window_start = profile->window.start / SECOND,
		.window_length = profile->window.length / SECOND,
	};

	memcpy(header.id, &profile->id, sizeof(header.id));
	memcpy(header.origin, &series->origin, sizeof(header.origin));
	return header;
}

static enum ctxprof_status put_functions(struct ctxraw_writer *writer,
					 const struct raw_trees *trees,
					 const struct raw_codec *codec,
					 struct ctxprof_error *err)
{
	uint8_t *list = malloc(
		raw_packed_max(writer->functions.count * RAW_FUNCTION_FIELDS) +
		RAW_PACKED_SLACK);
	struct raw_extra section = { .type = RAW_FUNCTIONS, .bytes = list };
	enum ctxprof_status status;

	if (!list)
		return fail_nomem(err);
	section.size = (size_t)(raw_put_functions(list, trees) - list);
	status = ctxraw_put_section(&writer->sections, &section, codec, err);
	free(list);
	return status;
}

static enum ctxprof_status write_profile(struct ctxraw_writer *writer,
					 const struct raw_codec *codec,
					 bool more, FILE *out,
					 struct ctxprof_error *err)
{
	const char *build = writer->profile->series.build;
	struct raw_profile raw = { .header = make_header(writer, more) };
	struct spill *sections = &writer->sections;

	if (writer->profile->series.kind & KIND_CONTEXTUAL)
		TRY(list_trees(writer, err));
	else if (!list_records(writer))
		return fail_nomem(err);
	if (!list_extras(writer) ||
	    !add_extra(writer, RAW_BUILD_NAME, 0, build,
		       raw.header.build_size ? 0 : strlen(build)))
		return fail_nomem(err);
	raw.trees = (struct raw_trees){
		.functions = writer->functions.items,
		.function_count = (uint32_t)writer->functions.count,
		.node_count =
			(uint32_t)(writer->nodes.length / RAW_NODE_FIELDS),
		.counter_count = writer->counters.length,
	};
	TRY(put_functions(writer, &raw.trees, codec, err));
	TRY(ctxraw_put_list(sections, RAW_NODES, &writer->nodes, codec, err));
	TRY(ctxraw_put_list(sections, RAW_COUNTERS, &writer->counters, codec,
			    err));
	array_each(extra, &writer->extras)
		TRY(ctxraw_put_section(sections, extra, codec, err));
	return ctxraw_seal(&raw, sections, out, err);
}

enum ctxprof_status ctxraw_write_tape(const struct tape *tape, bool more,
				      FILE *out, struct ctxprof_error *err)
{
	const struct profile *profile = &tape->profile;
	const struct spill empty = { .without_file = !tape->runs.count };
	struct ctxraw_writer writer = {
		.tape = tape,
		.profile = profile,
		.nodes = { .codes = empty, .values = empty },
		.counters = { .codes = empty, .values = empty },
		.sections = empty,
	};
	enum ctxprof_status status;
	struct raw_codec *codec;

	if (!(profile->series.kind & KIND_CONTEXTUAL) &&
	    !profile_is_rollup(profile))
		return fail(err, CTXPROF_USAGE,
			    "ctxraw holds ordinary profiles only in roll-ups");
	codec = raw_codec_new();
	status = codec ? write_profile(&writer, codec, more, out, err)
		       : fail_nomem(err);
	raw_codec_free(codec);
	free(writer.functions.items);
	ctxraw_list_release(&writer.nodes);
	ctxraw_list_release(&writer.counters);
	free(writer.extras.items);
	index_release(&writer.guids);
	buffer_release(&writer.names);
	buffer_release(&writer.members);
	buffer_release(&writer.records);
	buffer_release(&writer.metadata);
	spill_release(&writer.sections);
	return status;
}

enum ctxprof_status ctxraw_write(const struct profile *sorted, bool more,
				 FILE *out, struct ctxprof_error *err)
{
	const struct tape tape = tape_over(sorted);

	return ctxraw_write_tape(&tape, more, out, err);
}
