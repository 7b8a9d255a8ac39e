/* Reading raw profiles, bundles of them, and dead processes' live files. */
#include "base/clock.h"
#include "runtime/raw/packed.h"
#include "runtime/raw/spool.h"
#include "store/format/ctxraw/ctxraw.h"
#include "store/format/format.h"
#include "store/model/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <xxhash.h>

/* The tables kept for later files. Past either bound, all are forgotten. */
#define TABLES_KEPT 256
#define TABLE_BYTES_KEPT ((size_t)128 << 20)

/* More working memory than this is given back before a profile is merged. */
#define SCRATCH_KEPT ((size_t)16 << 20)

/* A slice of a roll-up ends once its profiles take this much, decoded or not.
 */
#define SLICE_MEMORY ((size_t)8 << 20)

/* But not before a last profile as small as the link of a forwarded one. */
#define SLICE_TAIL 1024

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

struct ctxraw_state {
	struct raw_codec *codec;
	struct buffer scratch;
	ARRAY(struct raw_function) functions;
	ARRAY(struct raw_node) nodes;
	ARRAY(struct targets) targets;
	ARRAY(struct known_table) tables;
	size_t table_bytes;
	uint64_t base; /* where in the input the decoder's offsets start */
};

static void forget_tables(struct ctxraw_state *state)
{
	array_each(known, &state->tables)
		table_unref(known->table);
	state->tables.count = state->table_bytes = 0;
}

static void release_scratch(struct ctxraw_state *state)
{
	free(state->nodes.items);
	state->nodes.items = NULL;
	state->nodes.capacity = 0;
	buffer_release(&state->scratch);
}

static void free_state(void *opaque)
{
	struct ctxraw_state *state = opaque;

	forget_tables(state);
	free(state->tables.items);
	free(state->targets.items);
	free(state->functions.items);
	release_scratch(state);
	raw_codec_free(state->codec);
	free(state);
}

static enum ctxprof_status explain(const struct ctxraw_state *state,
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
		    state->base + raw->offset, cause, raw->expected,
		    raw->found);
}

/* A size that cannot be true is refused before memory is set aside for it. */
static enum ctxprof_status check_size(const struct ctxraw_state *state,
				      const struct raw_section *section,
				      struct ctxprof_error *err)
{
	const struct raw_error raw = { RAW_CORRUPT, section->offset,
				       "a size to which the section can expand",
				       section->size };

	return section->size / MAX_EXPANSION > section->stored_size
		       ? explain(state, &raw, err)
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

static enum ctxprof_status read_trees(struct ctxraw_state *state,
				      struct profile *profile,
				      const struct raw_view *view,
				      struct ctxprof_error *err)
{
	const size_t functions = view->function_count, nodes = view->node_count;
	struct raw_trees trees;
	struct raw_error raw;

	TRY(check_size(state, &view->functions, err));
	TRY(check_size(state, &view->nodes, err));
	TRY(check_size(state, &view->counters, err));
	buffer_clear(&state->scratch);
	if (!buffer_extend(&state->scratch, view->scratch_size) ||
	    !array_reserve(&state->functions, functions) ||
	    !array_reserve(&state->targets, functions) ||
	    !array_reserve(&state->nodes, nodes) ||
	    !array_reserve(&profile->functions, functions) ||
	    !array_reserve(&profile->nodes, nodes) ||
	    !array_reserve(&profile->cells, view->counter_count))
		return fail_nomem(err);
	trees = (struct raw_trees){ .functions = state->functions.items,
				    .nodes = state->nodes.items,
				    .counters = profile->cells.items };
	if (raw_decode(&trees, view, state->scratch.data, state->codec, &raw))
		return explain(state, &raw, err);
	TRY(take_functions(profile, &trees, state->targets.items, err));
	return take_nodes(profile, trees, state->targets.items, err);
}

/* Expands and checks a table, and puts it last among those kept. */
static enum ctxprof_status learn_table(struct ctxraw_state *state,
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
	if (state->tables.count == TABLES_KEPT ||
	    state->table_bytes > TABLE_BYTES_KEPT)
		forget_tables(state);
	status = raw_expand(known.table->data, section, state->codec, &raw)
			 ? explain(state, &raw, err)
			 : table_visit(known.table, NULL, NULL, err);
	if (!status && !array_push(&state->tables, known))
		status = fail_nomem(err);
	if (status)
		table_unref(known.table);
	else
		state->table_bytes += section->size;
	return status;
}

static enum ctxprof_status read_table(struct ctxraw_state *state,
				      struct profile *profile,
				      const struct raw_section *section,
				      struct ctxprof_error *err)
{
	const uint64_t digest =
		XXH3_64bits_withSeed(section->stored, section->stored_size,
				     section->module + section->type);
	struct function_table *table = NULL;

	array_each(known, &state->tables)
		if (known->digest == digest)
			table = known->table;
	if (!table) {
		TRY(learn_table(state, section, digest, err));
		table = state->tables.items[state->tables.count - 1].table;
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

static enum ctxprof_status read_extra(struct ctxraw_state *state,
				      struct profile *profile,
				      const struct raw_section *section,
				      struct ctxprof_error *err)
{
	struct raw_error raw;
	struct bytes bytes;
	struct span text;

	TRY(check_size(state, section, err));
	if (section->type == RAW_TABLE || section->type == RAW_SOURCE)
		return read_table(state, profile, section, err);
	if (section->type < RAW_NAMES || section->type > RAW_NOTICE)
		return CTXPROF_OK;
	buffer_clear(&state->scratch);
	if (!buffer_extend(&state->scratch, section->size + RAW_PACKED_SLACK))
		return fail_nomem(err);
	if (raw_expand(state->scratch.data, section, state->codec, &raw))
		return explain(state, &raw, err);
	bytes = (struct bytes){ state->scratch.data, section->size };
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

static enum ctxprof_status read_profile(struct ctxraw_state *state,
					struct profile *profile,
					const struct raw_view *view,
					struct ctxprof_error *err)
{
	struct raw_section section;

	TRY(read_header(profile, view, err));
	TRY(read_trees(state, profile, view, err));
	for (size_t at = 0; raw_next_extra(&section, view, &at);)
		TRY(read_extra(state, profile, &section, err));
	if (state->scratch.capacity > SCRATCH_KEPT)
		release_scratch(state);
	return CTXPROF_OK;
}

/* Where a unit of a roll-up belongs. */
struct unit_place {
	uint64_t source; /* a hash of its series' names and of its store */
	uint64_t start;
};

static struct unit_place place_of(const struct raw_header *header)
{
	uint64_t hash = XXH3_64bits(header->origin + RAW_ORIGIN_STORE,
				    RAW_ID_SIZE - RAW_ORIGIN_STORE);

	hash = XXH3_64bits_withSeed(header->service, strlen(header->service),
				    hash);
	hash = XXH3_64bits_withSeed(header->labels, strlen(header->labels),
				    hash);
	hash = XXH3_64bits_withSeed(header->build, header->build_size, hash);
	return (struct unit_place){ hash, header->window_start };
}

/* A store may need a window's units together, and more rarely a day's. */
static bool ends_slice(struct unit_place last, struct unit_place next,
		       size_t used)
{
	const uint64_t span = used < 3 * SLICE_MEMORY ? DAY / SECOND : 1;

	return used >= SLICE_MEMORY && (last.source != next.source ||
					last.start / span != next.start / span);
}

/* One more byte than the profile shows whether anything follows the last. */
static enum ctxprof_status fetch_profile(struct format_reader *reader,
					 uint64_t offset,
					 struct ctxprof_error *err)
{
	const struct format_slice *slice = format_reader_slice(reader);
	struct raw_outline outline;
	size_t at;

	TRY(format_reader_fetch(reader, offset, SLICE_TAIL, err));
	at = offset - slice->base;
	if (!raw_outline(&outline, slice->bytes.data + at,
			 slice->bytes.size - at))
		return CTXPROF_OK;
	if (outline.size > MAX_FILE_SIZE)
		return fail(err, CTXPROF_CORRUPT,
			    "offset %" PRIu64 ": expected a profile of at most "
			    "%" PRIu64 " bytes, found %" PRIu64,
			    offset, MAX_FILE_SIZE, outline.size);
	return format_reader_fetch(reader, offset, outline.size + 1, err);
}

/* The limit on decoded size holds for a bundle, or for each slice of it. */
static enum ctxprof_status read_bundle(struct format_reader *reader,
				       struct ctxraw_state *state,
				       struct bytes bytes, bool live,
				       struct ctxprof_error *err)
{
	struct format_slice *slice = format_reader_slice(reader);
	struct raw_view view = { .header.more = bytes.size };
	bool sliced = format_reader_options(reader)->slices && !live;
	struct unit_place last = { 0 };
	size_t used = 0;

	for (uint64_t offset = slice->offset; view.header.more;
	     offset = state->base + view.end) {
		struct profile *profile;
		struct raw_error raw;
		size_t size;

		if (slice->streamed) {
			TRY(fetch_profile(reader, offset, err));
			bytes = slice->bytes;
			state->base = slice->base;
		}
		if (raw_open(&view, bytes.data, bytes.size,
			     offset - state->base,
			     MAX_DECODED_SIZE - MIN(used, MAX_DECODED_SIZE),
			     &raw))
			return explain(state, &raw, err);
		size = state->base + view.end - offset;
		sliced &= view.header.window_length &&
			  (load64(view.header.origin) ||
			   load64(view.header.origin + 8));
		if (!sliced && (slice->offset || slice->streamed))
			return fail(err, CTXPROF_CORRUPT,
				    "offset %" PRIu64
				    ": expected more of a roll-up, found a "
				    "profile without an origin",
				    offset);
		if (sliced) {
			const struct unit_place next = place_of(&view.header);

			if (ends_slice(last, next, used) &&
			    (view.header.more || size > SLICE_TAIL)) {
				slice->offset = offset;
				return CTXPROF_OK;
			}
			last = next;
		}
		profile = format_reader_blank(reader);
		if (!profile)
			return fail_nomem(err);
		TRY(read_profile(state, profile, &view, err));
		/* What may follow it is a dump that was about to go out. */
		if (live)
			profile->form = PROFILE_LIVE;
		live = false;
		used += MAX(profile_memory(profile), size);
	}
	slice->offset = 0;
	return CTXPROF_OK;
}

struct ctxraw_recovery {
	ARRAY(void *) blocks;
};

static void *allocate(void *context, size_t size)
{
	struct ctxraw_recovery *recovery = context;
	void *block;

	if (!array_reserve(&recovery->blocks, 1) ||
	    !(block = calloc(1, size ?: 1)))
		return NULL;
	return recovery->blocks.items[recovery->blocks.count++] = block;
}

static enum ctxprof_status read_live(struct format_reader *reader,
				     struct ctxraw_state *state,
				     struct bytes bytes,
				     struct ctxprof_error *err)
{
	struct ctxraw_recovery recovery = { 0 };
	const struct raw_memory memory = { allocate, &recovery };
	struct raw_error raw;
	enum ctxprof_status status;
	const void *recovered;
	size_t size;

	if (raw_recover(&recovered, &size, bytes.data, bytes.size, &memory,
			state->codec, &raw))
		status = explain(state, &raw, err);
	else
		status = read_bundle(reader, state,
				     (struct bytes){ recovered, size }, true,
				     err);
	array_each(block, &recovery.blocks)
		free(*block);
	free((void *)recovery.blocks.items);
	return status;
}

/* A file cut within its header is still ours to explain. */
static bool matches_ctxraw(struct bytes bytes)
{
	uint8_t start[RAW_PEEK_SIZE] = { 0 };

	memcpy(start, bytes.data,
	       bytes.size < sizeof(start) ? bytes.size : sizeof(start));
	return raw_peek(start, sizeof(start), NULL) != RAW_FORM_OTHER;
}

static enum ctxprof_status read_ctxraw(struct format_reader *reader,
				       void **opaque, struct bytes bytes,
				       struct ctxprof_error *err)
{
	struct ctxraw_state *state = *opaque ?: calloc(1, sizeof(*state));

	*opaque = state;
	if (!state || (!state->codec && !(state->codec = raw_codec_new())))
		return fail_nomem(err);
	state->base = 0;
	if (!format_reader_slice(reader)->offset &&
	    raw_peek(bytes.data, bytes.size, NULL) == RAW_FORM_LIVE)
		return read_live(reader, state, bytes, err);
	return read_bundle(reader, state, bytes, false, err);
}

const struct format format_ctxraw = {
	.name = "ctxraw",
	.matches = matches_ctxraw,
	.read = read_ctxraw,
	.free_state = free_state,
};
