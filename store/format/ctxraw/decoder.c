#include "store/format/ctxraw/decoder.h"

#include "base/clock.h"
#include "runtime/raw/packed.h"
#include "store/model/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>

/* The tables kept for later files. Past either bound, all are forgotten. */
#define TABLES_KEPT 256
#define TABLE_BYTES_KEPT ((size_t)128 << 20)

/* More working memory than this is given back before a profile is merged. */
#define SCRATCH_KEPT ((size_t)16 << 20)

/* The most that zstd can make of a byte: 128 KiB from a block of four. */
#define MAX_EXPANSION 32768

struct known_table {
	uint64_t digest; /* of the section as it is stored */
	struct function_table *table;
};

/* What a node's target becomes, if it is a context and if it is a link. */
struct targets {
	uint64_t of[2];
};

static void forget_tables(struct ctxraw_decoder *decoder)
{
	array_each(known, &decoder->tables)
		table_unref(known->table);
	decoder->tables.count = decoder->table_bytes = 0;
}

static void release_scratch(struct ctxraw_decoder *decoder)
{
	free(decoder->nodes.items);
	decoder->nodes.items = NULL;
	decoder->nodes.capacity = 0;
	buffer_release(&decoder->scratch);
}

struct ctxraw_decoder *ctxraw_decoder_new(void)
{
	struct ctxraw_decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder || (decoder->codec = raw_codec_new()))
		return decoder;
	free(decoder);
	return NULL;
}

void ctxraw_decoder_free(struct ctxraw_decoder *decoder)
{
	forget_tables(decoder);
	free(decoder->tables.items);
	free(decoder->targets.items);
	free(decoder->functions.items);
	release_scratch(decoder);
	raw_codec_free(decoder->codec);
	free(decoder);
}

enum ctxprof_status ctxraw_explain(const struct ctxraw_decoder *decoder,
				   const struct raw_error *raw,
				   struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_CORRUPT;
	const char *cause = "";

	if (raw->status == RAW_NOMEM)
		return fail_nomem(err);
	if (raw->status == RAW_LOST)
		return fail(err, status,
			    "the counts of %" PRIu64
			    " confined processes are lost: they were killed, "
			    "or had no room to write",
			    raw->found);
	if (raw->status == RAW_TRUNCATED) {
		cause = "cut short: ";
	} else if (raw->status == RAW_TOO_LARGE) {
		status = CTXPROF_LIMIT;
		cause = "over the limit on decoded size: ";
	} else if (raw->status == RAW_NEWER) {
		status = CTXPROF_UNSUPPORTED;
		cause = "written by a newer ctxprof: ";
	}
	return fail(err, status,
		    "offset %" PRIu64 ": %sexpected %s, found %" PRIu64,
		    decoder->base + raw->offset, cause, raw->expected,
		    raw->found);
}

/* A size that cannot be true is refused before memory is set aside for it. */
static enum ctxprof_status check_size(const struct ctxraw_decoder *decoder,
				      const struct raw_section *section,
				      struct ctxprof_error *err)
{
	const struct raw_error raw = { RAW_CORRUPT, section->offset,
				       "a size to which the section can expand",
				       section->size };

	return section->size / MAX_EXPANSION > section->stored_size
		       ? ctxraw_explain(decoder, &raw, err)
		       : CTXPROF_OK;
}

static enum ctxprof_status read_window(struct profile *profile,
				       const struct raw_header *header,
				       struct ctxprof_error *err)
{
	const uint64_t latest = UINT64_MAX / SECOND;

	memcpy(&profile->series.origin, header->origin, sizeof(header->origin));
	if (!id_is_set(&profile->series.origin))
		return CTXPROF_OK;
	if (!header->window_length || header->window_length > latest ||
	    header->window_start > latest - header->window_length)
		return fail(err, CTXPROF_CORRUPT,
			    "expected a roll-up's window, found "
			    "%" PRIu64 " seconds from %" PRIu64,
			    header->window_length, header->window_start);
	profile->window.start = header->window_start * SECOND;
	profile->window.length = header->window_length * SECOND;
	profile->revision = header->revision;
	return CTXPROF_OK;
}

static enum ctxprof_status read_header(struct profile *profile,
				       const struct raw_view *view,
				       struct ctxprof_error *err)
{
	const struct raw_header *header = &view->header;
	struct series *series = &profile->series;

	_Static_assert(2 * RAW_BUILD_MAX <= MAX_BUILD,
		       "a build id fits in a series");
	TRY(check_limit("functions", view->function_count, MAX_FUNCTIONS, err));
	TRY(check_limit("contexts", view->node_count, MAX_NODES, err));
	TRY(check_limit("counters", view->counter_count, MAX_CELLS, err));
	series->kind = header->kind | KIND_CONTEXTUAL;
	if (series->kind & ~(uint32_t)(KIND_CONTEXTUAL | KIND_SAMPLED))
		return fail(err, CTXPROF_UNSUPPORTED,
			    "expected a contextual profile, found the "
			    "kind 0x%" PRIx32,
			    header->kind);
	series->kind |= header->estimated ? KIND_ESTIMATED : 0;
	memcpy(&profile->id, header->id, sizeof(header->id));
	profile->form = header->pool ? PROFILE_POOL : PROFILE_FINAL;
	profile->stats = (struct stats){
		.profiles = header->profiles,
		.first = header->start_ns,
		.last = header->end_ns,
		.folded = header->folded,
		.spilled = header->spilled,
		.samples = header->samples,
		.saturated = header->saturated,
	};
	format_hex(series->build, header->build, header->build_size);
	TRY(series_set_service(series, span_of(header->service), err));
	TRY(series_add_labels(series, span_of(header->labels), err));
	return read_window(profile, header, err);
}

/* A function without counters is there only for tallies to name. */
static enum ctxprof_status take_functions(struct profile *profile,
					  const struct raw_trees *trees,
					  struct targets *targets,
					  struct ctxprof_error *err)
{
	uint32_t count = 0, widest = 0;

	for (uint32_t i = 0; i < trees->function_count; i++) {
		const struct raw_function *from = &trees->functions[i];

		targets[i] = (struct targets){ { count, from->guid } };
		profile->functions.items[count] = (struct function){
			.guid = from->guid,
			.shape = from->module,
			.counters = from->counters,
		};
		count += from->counters != 0;
		widest = from->counters > widest ? from->counters : widest;
	}
	profile->functions.count = count;
	return check_limit("counters in one function", widest, MAX_COUNTERS,
			   err);
}

/* Kinds come in no order that could be predicted, so nothing branches. */
static enum ctxprof_status take_nodes(struct profile *profile,
				      const struct raw_trees trees,
				      const struct targets *targets,
				      struct ctxprof_error *err)
{
#define FROM_RAW(raw, ours) [raw] = (ours),
	static const uint8_t kinds[] = { CTXRAW_KINDS(FROM_RAW) };
	struct node *to = profile->nodes.items;
	uint32_t cell = 0, last_site = 0;

	_Static_assert(RAW_NO_PARENT == NO_INDEX, "parents carry over");
	for (uint32_t i = 0; i < trees.node_count; i++) {
		const struct raw_node from = trees.nodes[i];
		const bool tally = from.kind > RAW_FLAT;
		const uint32_t widths[] = {
			trees.functions[from.function].counters, 1
		};

		to[i] = (struct node){
			.target = from.kind == RAW_TOTAL ||
						  from.kind == RAW_INDIRECT
					  ? 0
					  : targets[from.function].of[tally],
			.parent = from.parent,
			.site = from.callsite,
			.kind = kinds[from.kind],
			.cell = cell,
		};
		cell += widths[tally];
		last_site =
			from.callsite > last_site ? from.callsite : last_site;
	}
	profile->nodes.count = trees.node_count;
	profile->cells.count = cell;
	return check_limit("as a callsite's index", last_site, MAX_SITES - 1,
			   err);
}

static enum ctxprof_status read_trees(struct ctxraw_decoder *decoder,
				      struct profile *profile,
				      const struct raw_view *view,
				      struct ctxprof_error *err)
{
	const size_t functions = view->function_count, nodes = view->node_count;
	struct raw_trees trees;
	struct raw_error raw;

	TRY(check_size(decoder, &view->functions, err));
	TRY(check_size(decoder, &view->nodes, err));
	TRY(check_size(decoder, &view->counters, err));
	buffer_clear(&decoder->scratch);
	if (!buffer_extend(&decoder->scratch, view->scratch_size) ||
	    !array_reserve(&decoder->functions, functions) ||
	    !array_reserve(&decoder->targets, functions) ||
	    !array_reserve(&decoder->nodes, nodes) ||
	    !array_reserve(&profile->functions, functions) ||
	    !array_reserve(&profile->nodes, nodes) ||
	    !array_reserve(&profile->cells, view->counter_count))
		return fail_nomem(err);
	trees = (struct raw_trees){ .functions = decoder->functions.items,
				    .nodes = decoder->nodes.items,
				    .counters = profile->cells.items };
	if (raw_decode(&trees, view, decoder->scratch.data, decoder->codec,
		       &raw))
		return ctxraw_explain(decoder, &raw, err);
	TRY(take_functions(profile, &trees, decoder->targets.items, err));
	return take_nodes(profile, trees, decoder->targets.items, err);
}

/* Expands and checks a table, and puts it last among those kept. */
static enum ctxprof_status learn_table(struct ctxraw_decoder *decoder,
				       const struct raw_section *section,
				       uint64_t digest,
				       struct ctxprof_error *err)
{
	const struct known_table known = { digest, table_new(section->module,
							     section->size) };
	struct raw_error raw;
	enum ctxprof_status status;

	if (!known.table)
		return fail_nomem(err);
	known.table->is_source_map = section->type == RAW_SOURCE;
	if (decoder->tables.count == TABLES_KEPT ||
	    decoder->table_bytes > TABLE_BYTES_KEPT)
		forget_tables(decoder);
	status = raw_expand(known.table->data, section, decoder->codec, &raw)
			 ? ctxraw_explain(decoder, &raw, err)
			 : table_visit(known.table, NULL, NULL, err);
	if (!status && !array_push(&decoder->tables, known))
		status = fail_nomem(err);
	if (status)
		table_unref(known.table);
	else
		decoder->table_bytes += section->size;
	return status;
}

static enum ctxprof_status read_table(struct ctxraw_decoder *decoder,
				      struct profile *profile,
				      const struct raw_section *section,
				      struct ctxprof_error *err)
{
	const uint64_t digest =
		XXH3_64bits_withSeed(section->stored, section->stored_size,
				     section->module + section->type);
	struct function_table *table = NULL;

	array_each(known, &decoder->tables)
		if (known->digest == digest)
			table = known->table;
	if (!table) {
		TRY(learn_table(decoder, section, digest, err));
		table = decoder->tables.items[decoder->tables.count - 1].table;
	}
	return profile_add_table(profile, table) ? CTXPROF_OK : fail_nomem(err);
}

static enum ctxprof_status read_names(struct profile *profile,
				      struct span names,
				      struct ctxprof_error *err)
{
	size_t cursor = 0;
	const char *text;
	uint64_t guid;

	while (raw_name_next(&guid, &text, names.text, names.length, &cursor)) {
		const struct span name = span_of(text);

		TRY(check_limit("bytes in a name", name.length, MAX_NAME, err));
		if (!names_set(&profile->names, guid, name))
			return fail_nomem(err);
	}
	if (cursor != names.length)
		return fail(err, CTXPROF_CORRUPT,
			    "expected a GUID and a name, found the end "
			    "of the names");
	return CTXPROF_OK;
}

static enum ctxprof_status read_members(struct profile *profile,
					struct bytes bytes,
					struct ctxprof_error *err)
{
	if (bytes.size % CTXRAW_MEMBER_SIZE)
		return fail(err, CTXPROF_CORRUPT,
			    "expected an id and a number of profiles, found "
			    "the end of the members");
	for (size_t at = 0; at < bytes.size; at += CTXRAW_MEMBER_SIZE) {
		struct member member = { .profiles = load32(bytes.data + at +
							    RAW_ID_SIZE) };

		memcpy(&member.id, bytes.data + at, RAW_ID_SIZE);
		if (!array_push(&profile->members, member))
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status read_metadata(struct profile *profile,
					 struct bytes bytes,
					 struct ctxprof_error *err)
{
	if (profile->series.kind & KIND_CONTEXTUAL || profile->metadata)
		return fail(err, CTXPROF_CORRUPT,
			    "expected metadata once, after ordinary records");
	return metadata_decode(&profile->metadata, bytes, err);
}

static enum ctxprof_status read_extra(struct ctxraw_decoder *decoder,
				      struct profile *profile,
				      const struct raw_section *section,
				      struct ctxprof_error *err)
{
	struct raw_error raw;
	struct bytes bytes;
	struct span text;

	TRY(check_size(decoder, section, err));
	if (section->type == RAW_TABLE || section->type == RAW_SOURCE)
		return read_table(decoder, profile, section, err);
	if (section->type < RAW_NAMES || section->type > RAW_NOTICE)
		return CTXPROF_OK;
	buffer_clear(&decoder->scratch);
	if (!buffer_extend(&decoder->scratch, section->size + RAW_PACKED_SLACK))
		return fail_nomem(err);
	if (raw_expand(decoder->scratch.data, section, decoder->codec, &raw))
		return ctxraw_explain(decoder, &raw, err);
	bytes = (struct bytes){ decoder->scratch.data, section->size };
	text = (struct span){ (const char *)bytes.data, bytes.size };
	switch (section->type) {
	case RAW_NAMES:
		return read_names(profile, text, err);
	case RAW_BUILD_NAME:
		return series_set_build(&profile->series, text, err);
	case RAW_MEMBERS:
		return read_members(profile, bytes, err);
	case RAW_RECORDS:
		return ctxraw_records_decode(profile, bytes, err);
	case RAW_METADATA:
		return read_metadata(profile, bytes, err);
	default:
		buffer_put(&profile->notice, bytes.data, bytes.size);
		return profile->notice.failed ? fail_nomem(err) : CTXPROF_OK;
	}
}

enum ctxprof_status ctxraw_decode(struct ctxraw_decoder *decoder,
				  struct profile *profile,
				  const struct raw_view *view,
				  struct ctxprof_error *err)
{
	struct raw_section section;

	TRY(read_header(profile, view, err));
	TRY(read_trees(decoder, profile, view, err));
	for (size_t at = 0; raw_next_extra(&section, view, &at);)
		TRY(read_extra(decoder, profile, &section, err));
	if (decoder->scratch.capacity > SCRATCH_KEPT)
		release_scratch(decoder);
	return CTXPROF_OK;
}
