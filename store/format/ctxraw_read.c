/* Reading raw profiles, bundles of them, and dead processes' live files. */
#include "runtime/raw/spool.h"
#include "store/base/clock.h"
#include "store/format/ctxraw.h"
#include "store/format/format.h"
#include "store/format/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <xxhash.h>
#include <zstd.h>

/* The tables kept for later files. Past either bound, all are forgotten. */
#define TABLES_KEPT 256
#define TABLE_BYTES_KEPT ((size_t)128 << 20)

/* More working memory than this is given back before a profile is merged. */
#define SCRATCH_KEPT ((size_t)16 << 20)

/* The most that zstd can make of a byte: 128 KiB from a block of four. */
#define MAX_EXPANSION 32768

struct known_table {
	uint64_t digest; /* of the section as it is stored */
	struct ctxprof_table *table;
};

/* What a node's target becomes, if it is a context and if it is a link. */
struct targets {
	uint64_t of[2];
};

struct state {
	ZSTD_DCtx *zstd;
	struct ctxprof_buffer scratch;
	CTXPROF_ARRAY(struct ctxprof_raw_function) functions;
	CTXPROF_ARRAY(struct ctxprof_raw_node) nodes;
	CTXPROF_ARRAY(struct targets) targets;
	CTXPROF_ARRAY(struct known_table) tables;
	size_t table_bytes;
};

static void forget_tables(struct state *state)
{
	ctxprof_array_each(known, &state->tables)
		ctxprof_table_unref(known->table);
	state->tables.count = state->table_bytes = 0;
}

static void release_scratch(struct state *state)
{
	free(state->nodes.items);
	state->nodes.items = NULL;
	state->nodes.capacity = 0;
	ctxprof_buffer_release(&state->scratch);
}

static void free_state(void *opaque)
{
	struct state *state = opaque;

	forget_tables(state);
	free(state->tables.items);
	free(state->targets.items);
	free(state->functions.items);
	release_scratch(state);
	ZSTD_freeDCtx(state->zstd);
	free(state);
}

static enum ctxprof_status explain(const struct ctxprof_raw_error *raw,
				   struct ctxprof_error *err)
{
	enum ctxprof_status status = CTXPROF_CORRUPT;
	const char *cause = "";

	if (raw->status == CTXPROF_RAW_NOMEM)
		return ctxprof_fail_nomem(err);
	if (raw->status == CTXPROF_RAW_TRUNCATED) {
		cause = "cut short: ";
	} else if (raw->status == CTXPROF_RAW_TOO_LARGE) {
		status = CTXPROF_LIMIT;
		cause = "over the limit on decoded size: ";
	} else if (raw->status == CTXPROF_RAW_NEWER) {
		status = CTXPROF_UNSUPPORTED;
		cause = "written by a newer ctxprof: ";
	}
	return ctxprof_fail(err, status,
			    "offset %" PRIu64 ": %sexpected %s, found %" PRIu64,
			    raw->offset, cause, raw->expected, raw->found);
}

/* A size that cannot be true is refused before memory is set aside for it. */
static enum ctxprof_status check_size(const struct ctxprof_raw_section *section,
				      struct ctxprof_error *err)
{
	const struct ctxprof_raw_error raw = {
		CTXPROF_RAW_CORRUPT, section->offset,
		"a size to which the section can expand", section->size
	};

	return section->size / MAX_EXPANSION > section->stored_size
		       ? explain(&raw, err)
		       : CTXPROF_OK;
}

static enum ctxprof_status read_window(struct ctxprof_profile *profile,
				       const struct ctxprof_raw_header *header,
				       struct ctxprof_error *err)
{
	const uint64_t latest = UINT64_MAX / CTXPROF_SECOND;

	memcpy(&profile->series.origin, header->origin, sizeof(header->origin));
	if (!ctxprof_id_is_set(&profile->series.origin))
		return CTXPROF_OK;
	if (!header->window_length || header->window_length > latest ||
	    header->window_start > latest - header->window_length)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "expected a roll-up's window, found "
				    "%" PRIu64 " seconds from %" PRIu64,
				    header->window_length,
				    header->window_start);
	profile->window.start = header->window_start * CTXPROF_SECOND;
	profile->window.length = header->window_length * CTXPROF_SECOND;
	profile->revision = header->revision;
	return CTXPROF_OK;
}

static enum ctxprof_status read_header(struct ctxprof_profile *profile,
				       const struct ctxprof_raw_view *view,
				       struct ctxprof_error *err)
{
	const struct ctxprof_raw_header *header = &view->header;
	struct ctxprof_series *series = &profile->series;

	_Static_assert(2 * CTXPROF_RAW_BUILD_MAX <= CTXPROF_MAX_BUILD,
		       "a build id fits in a series");
	CTXPROF_TRY(ctxprof_check_limit("functions", view->function_count,
					CTXPROF_MAX_FUNCTIONS, err));
	CTXPROF_TRY(ctxprof_check_limit("contexts", view->node_count,
					CTXPROF_MAX_NODES, err));
	CTXPROF_TRY(ctxprof_check_limit("counters", view->counter_count,
					CTXPROF_MAX_CELLS, err));
	series->kind = header->kind | CTXPROF_KIND_CONTEXTUAL;
	if (series->kind &
	    ~(uint32_t)(CTXPROF_KIND_CONTEXTUAL | CTXPROF_KIND_SAMPLED))
		return ctxprof_fail(err, CTXPROF_UNSUPPORTED,
				    "expected a contextual profile, found the "
				    "kind 0x%" PRIx32,
				    header->kind);
	memcpy(&profile->id, header->id, sizeof(header->id));
	profile->stats = (struct ctxprof_stats){
		.profiles = header->profiles,
		.first = header->start_ns,
		.last = header->end_ns,
		.folded = header->folded,
		.spilled = header->spilled,
		.saturated = header->saturated,
	};
	ctxprof_format_hex(series->build, header->build, header->build_size);
	CTXPROF_TRY(ctxprof_series_set_service(
		series, ctxprof_span_of(header->service), err));
	CTXPROF_TRY(ctxprof_series_add_labels(
		series, ctxprof_span_of(header->labels), err));
	return read_window(profile, header, err);
}

/* A function without counters is there only for tallies to name. */
static enum ctxprof_status take_functions(struct ctxprof_profile *profile,
					  const struct ctxprof_raw_trees *trees,
					  struct targets *targets,
					  struct ctxprof_error *err)
{
	uint32_t count = 0, widest = 0;

	for (uint32_t i = 0; i < trees->function_count; i++) {
		const struct ctxprof_raw_function *from = &trees->functions[i];

		targets[i] = (struct targets){ { count, from->guid } };
		profile->functions.items[count] = (struct ctxprof_function){
			.guid = from->guid,
			.shape = from->module,
			.counters = from->counters,
		};
		count += from->counters != 0;
		widest = from->counters > widest ? from->counters : widest;
	}
	profile->functions.count = count;
	return ctxprof_check_limit("counters in one function", widest,
				   CTXPROF_MAX_COUNTERS, err);
}

/* Kinds come in no order that could be predicted, so nothing branches. */
static enum ctxprof_status take_nodes(struct ctxprof_profile *profile,
				      const struct ctxprof_raw_trees trees,
				      const struct targets *targets,
				      struct ctxprof_error *err)
{
#define FROM_RAW(raw, ours) [raw] = (ours),
	static const uint8_t kinds[] = { CTXRAW_KINDS(FROM_RAW) };
	struct ctxprof_node *to = profile->nodes.items;
	uint32_t cell = 0, last_site = 0;

	_Static_assert(CTXPROF_RAW_NO_PARENT == CTXPROF_NONE,
		       "parents carry over");
	for (uint32_t i = 0; i < trees.node_count; i++) {
		const struct ctxprof_raw_node from = trees.nodes[i];
		const bool tally = from.kind > CTXPROF_RAW_FLAT;
		const uint32_t widths[] = {
			trees.functions[from.function].counters, 1
		};

		to[i] = (struct ctxprof_node){
			.target = from.kind == CTXPROF_RAW_TOTAL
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
	return ctxprof_check_limit("as a callsite's index", last_site,
				   CTXPROF_MAX_SITES - 1, err);
}

static enum ctxprof_status read_trees(struct state *state,
				      struct ctxprof_profile *profile,
				      const struct ctxprof_raw_view *view,
				      struct ctxprof_error *err)
{
	const size_t functions = view->function_count, nodes = view->node_count;
	struct ctxprof_raw_trees trees;
	struct ctxprof_raw_error raw;

	CTXPROF_TRY(check_size(&view->functions, err));
	CTXPROF_TRY(check_size(&view->nodes, err));
	CTXPROF_TRY(check_size(&view->counters, err));
	ctxprof_buffer_clear(&state->scratch);
	if (!ctxprof_buffer_extend(&state->scratch, view->scratch_size) ||
	    !ctxprof_array_reserve(&state->functions, functions) ||
	    !ctxprof_array_reserve(&state->targets, functions) ||
	    !ctxprof_array_reserve(&state->nodes, nodes) ||
	    !ctxprof_array_reserve(&profile->functions, functions) ||
	    !ctxprof_array_reserve(&profile->nodes, nodes) ||
	    !ctxprof_array_reserve(&profile->cells, view->counter_count))
		return ctxprof_fail_nomem(err);
	trees = (struct ctxprof_raw_trees){ .functions = state->functions.items,
					    .nodes = state->nodes.items,
					    .counters = profile->cells.items };
	if (ctxprof_raw_decode(&trees, view, state->scratch.data, state->zstd,
			       &raw))
		return explain(&raw, err);
	CTXPROF_TRY(take_functions(profile, &trees, state->targets.items, err));
	return take_nodes(profile, trees, state->targets.items, err);
}

/* Expands and checks a table, and puts it last among those kept. */
static enum ctxprof_status
learn_table(struct state *state, const struct ctxprof_raw_section *section,
	    uint64_t digest, struct ctxprof_error *err)
{
	const struct known_table known = {
		digest, ctxprof_table_new(section->module, section->size)
	};
	struct ctxprof_raw_error raw;
	enum ctxprof_status status;

	if (!known.table)
		return ctxprof_fail_nomem(err);
	if (state->tables.count == TABLES_KEPT ||
	    state->table_bytes > TABLE_BYTES_KEPT)
		forget_tables(state);
	status = ctxprof_raw_expand(known.table->data, section, state->zstd,
				    &raw)
			 ? explain(&raw, err)
			 : ctxprof_table_visit(known.table, NULL, NULL, err);
	if (!status && !ctxprof_array_push(&state->tables, known))
		status = ctxprof_fail_nomem(err);
	if (status)
		ctxprof_table_unref(known.table);
	else
		state->table_bytes += section->size;
	return status;
}

static enum ctxprof_status read_table(struct state *state,
				      struct ctxprof_profile *profile,
				      const struct ctxprof_raw_section *section,
				      struct ctxprof_error *err)
{
	const uint64_t digest = XXH3_64bits_withSeed(
		section->stored, section->stored_size, section->module);
	struct ctxprof_table *table = NULL;

	ctxprof_array_each(known, &state->tables)
		if (known->digest == digest)
			table = known->table;
	if (!table) {
		CTXPROF_TRY(learn_table(state, section, digest, err));
		table = state->tables.items[state->tables.count - 1].table;
	}
	return ctxprof_profile_add_table(profile, table)
		       ? CTXPROF_OK
		       : ctxprof_fail_nomem(err);
}

static enum ctxprof_status read_names(struct ctxprof_profile *profile,
				      struct ctxprof_span names,
				      struct ctxprof_error *err)
{
	size_t cursor = 0;
	const char *text;
	uint64_t guid;

	while (ctxprof_raw_name_next(&guid, &text, names.text, names.length,
				     &cursor)) {
		const struct ctxprof_span name = ctxprof_span_of(text);

		CTXPROF_TRY(ctxprof_check_limit("bytes in a name", name.length,
						CTXPROF_MAX_NAME, err));
		if (!ctxprof_names_set(&profile->names, guid, name))
			return ctxprof_fail_nomem(err);
	}
	if (cursor != names.length)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "expected a GUID and a name, found the end "
				    "of the names");
	return CTXPROF_OK;
}

static enum ctxprof_status read_extra(struct state *state,
				      struct ctxprof_profile *profile,
				      const struct ctxprof_raw_section *section,
				      struct ctxprof_error *err)
{
	struct ctxprof_raw_error raw;
	struct ctxprof_span text;

	CTXPROF_TRY(check_size(section, err));
	if (section->type == CTXPROF_RAW_TABLE)
		return read_table(state, profile, section, err);
	if (section->type != CTXPROF_RAW_NAMES &&
	    section->type != CTXPROF_RAW_BUILD_NAME)
		return CTXPROF_OK;
	ctxprof_buffer_clear(&state->scratch);
	if (!ctxprof_buffer_extend(&state->scratch, section->size + 1))
		return ctxprof_fail_nomem(err);
	if (ctxprof_raw_expand(state->scratch.data, section, state->zstd, &raw))
		return explain(&raw, err);
	text = (struct ctxprof_span){ (const char *)state->scratch.data,
				      section->size };
	return section->type == CTXPROF_RAW_NAMES
		       ? read_names(profile, text, err)
		       : ctxprof_series_set_build(&profile->series, text, err);
}

static enum ctxprof_status read_profile(struct state *state,
					struct ctxprof_profile *profile,
					const struct ctxprof_raw_view *view,
					struct ctxprof_error *err)
{
	struct ctxprof_raw_section section;

	CTXPROF_TRY(read_header(profile, view, err));
	CTXPROF_TRY(read_trees(state, profile, view, err));
	for (size_t at = 0; ctxprof_raw_next_extra(&section, view, &at);)
		CTXPROF_TRY(read_extra(state, profile, &section, err));
	if (state->scratch.capacity > SCRATCH_KEPT)
		release_scratch(state);
	return CTXPROF_OK;
}

/* The limit on decoded size holds for a bundle as a whole. */
static enum ctxprof_status read_bundle(struct ctxprof_reader *reader,
				       struct state *state,
				       struct ctxprof_bytes bytes,
				       struct ctxprof_error *err)
{
	struct ctxprof_raw_view view = { .header.more = bytes.size };
	size_t room = CTXPROF_MAX_DECODED_SIZE;

	while (view.header.more) {
		struct ctxprof_profile *profile = ctxprof_reader_blank(reader);
		struct ctxprof_raw_error raw;
		size_t used;

		if (!profile)
			return ctxprof_fail_nomem(err);
		if (ctxprof_raw_open(&view, bytes.data, bytes.size, view.end,
				     room, &raw))
			return explain(&raw, err);
		CTXPROF_TRY(read_profile(state, profile, &view, err));
		if (view.header.more) {
			used = ctxprof_profile_memory(profile);
			room -= used < room ? used : room;
		}
	}
	return CTXPROF_OK;
}

struct recovery {
	CTXPROF_ARRAY(void *) blocks;
};

static void *allocate(void *context, size_t size)
{
	struct recovery *recovery = context;
	void *block;

	if (!ctxprof_array_reserve(&recovery->blocks, 1) ||
	    !(block = calloc(1, size ?: 1)))
		return NULL;
	return recovery->blocks.items[recovery->blocks.count++] = block;
}

static enum ctxprof_status read_live(struct ctxprof_reader *reader,
				     struct state *state,
				     struct ctxprof_bytes bytes,
				     struct ctxprof_error *err)
{
	struct recovery recovery = { 0 };
	const struct ctxprof_raw_memory memory = { allocate, &recovery };
	ZSTD_CCtx *zstd = ZSTD_createCCtx();
	struct ctxprof_raw_error raw;
	enum ctxprof_status status;
	const void *recovered;
	size_t size;

	if (!zstd)
		return ctxprof_fail_nomem(err);
	if (ctxprof_raw_recover(&recovered, &size, bytes.data, bytes.size,
				&memory, zstd, &raw))
		status = explain(&raw, err);
	else
		status = read_bundle(reader, state,
				     (struct ctxprof_bytes){ recovered, size },
				     err);
	ctxprof_array_each(block, &recovery.blocks)
		free(*block);
	free((void *)recovery.blocks.items);
	ZSTD_freeCCtx(zstd);
	return status;
}

/* A file cut within its header is still ours to explain. */
static bool matches_ctxraw(struct ctxprof_bytes bytes)
{
	uint8_t start[CTXPROF_RAW_PEEK_SIZE] = { 0 };

	memcpy(start, bytes.data,
	       bytes.size < sizeof(start) ? bytes.size : sizeof(start));
	return ctxprof_raw_peek(start, sizeof(start), NULL) !=
	       CTXPROF_RAW_FORM_OTHER;
}

static enum ctxprof_status read_ctxraw(struct ctxprof_reader *reader,
				       void **opaque,
				       struct ctxprof_bytes bytes,
				       struct ctxprof_error *err)
{
	struct state *state = *opaque ?: calloc(1, sizeof(*state));

	*opaque = state;
	if (!state || (!state->zstd && !(state->zstd = ZSTD_createDCtx())))
		return ctxprof_fail_nomem(err);
	if (ctxprof_raw_peek(bytes.data, bytes.size, NULL) ==
	    CTXPROF_RAW_FORM_LIVE)
		return read_live(reader, state, bytes, err);
	return read_bundle(reader, state, bytes, err);
}

const struct ctxprof_format ctxprof_format_ctxraw = {
	.name = "ctxraw",
	.matches = matches_ctxraw,
	.read = read_ctxraw,
	.free_state = free_state,
};
