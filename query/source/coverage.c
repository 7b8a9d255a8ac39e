#include "query/source/coverage.h"

#include "base/guid.h"

#include <stdlib.h>
#include <sys/param.h>

static bool is_wanted(const struct query_coverage *coverage, uint64_t guid)
{
	return !coverage->guids ||
	       key_map_get(coverage->guids, guid) != NO_INDEX;
}

static uint64_t line_key(uint32_t file, uint32_t line)
{
	return (uint64_t)file << 32 | line;
}

static uint64_t version_key(const char *path, uint32_t checksum)
{
	return hash_mix(guid_of(span_of(path)), checksum);
}

/* The coverage's number for a file of the unit at hand, or NO_INDEX. */
static uint32_t file_of(struct query_coverage *coverage, uint32_t file)
{
	const struct raw_source_unit *raw = &coverage->unit->raw;
	const struct query_file *found;
	struct query_file added;

	if (file == RAW_SOURCE_NONE)
		return NO_INDEX;
	if (coverage->unit_files.items[file] != NO_INDEX)
		return coverage->unit_files.items[file];
	added = (struct query_file){ raw->files[file].path, raw->directory,
				     raw->files[file].checksum, false };
	found = key_map_intern(&coverage->file_index,
			       version_key(added.path, added.checksum),
			       &coverage->files, added);
	if (!query_maps_expect(coverage->maps, found))
		return NO_INDEX;
	return coverage->unit_files.items[file] =
		       (uint32_t)(found - coverage->files.items);
}

static bool enter_unit(struct query_coverage *coverage,
		       const struct source_unit *unit)
{
	const size_t files = unit->raw.counts[RAW_SOURCE_FILES];

	if (coverage->unit == unit)
		return true;
	if (!array_reserve(&coverage->unit_files, files + 1))
		return false;
	memset(coverage->unit_files.items, 0xff, files * sizeof(uint32_t));
	coverage->unit = unit;
	return true;
}

/*
 * A line has run as often as its most frequent part, in each copy of its
 * function. NULL if the line is unknown or not wanted.
 */
static struct query_line *count_line(struct query_coverage *coverage,
				     uint32_t file, uint32_t number,
				     uint64_t count)
{
	struct query_line *line;

	if (coverage->without_lines || !number ||
	    (file = file_of(coverage, file)) == NO_INDEX)
		return NULL;
	line = key_map_intern(&coverage->line_index, line_key(file, number),
			      &coverage->lines,
			      (struct query_line){ .file = file,
						   .line = number,
						   .guid = coverage->guid,
						   .first_split = NO_INDEX });
	if (!query_maps_expect(coverage->maps, line))
		return NULL;
	if (line->copy != coverage->copies) {
		line->copy = coverage->copies;
		line->copy_count = line->copy_splits = 0;
	}
	line->entered |= coverage->entered;
	line->unsure |= count == QUERY_UNKNOWN;
	if (count != QUERY_UNKNOWN && count > line->copy_count) {
		line->count = count_add(line->count, count - line->copy_count);
		line->copy_count = count;
	}
	return line;
}

static bool count_split(struct query_coverage *coverage,
			struct query_line *line,
			const struct query_branch *branch)
{
	const struct query_flow *flow = &coverage->flow;
	const struct query_split added = { { (uint32_t)coverage->arms.count,
					     branch->arms.count },
					   line->copy_splits++,
					   NO_INDEX };
	const struct query_split *split;
	uint32_t *link = &line->first_split;

	if (!array_reserve(&coverage->splits, 1))
		return false;
	while (*link != NO_INDEX &&
	       (coverage->splits.items[*link].rank != added.rank ||
		coverage->splits.items[*link].arms.count != added.arms.count))
		link = &coverage->splits.items[*link].next;
	if (*link == NO_INDEX) {
		each_in_range(arm, branch->arms) if (
			!array_push(&coverage->arms,
				    (struct query_arm){
					    0, flow->code->arm_lines
						       [arm] })) return false;
		*link = (uint32_t)coverage->splits.count;
		coverage->splits.items[coverage->splits.count++] = added;
	}
	split = &coverage->splits.items[*link];
	for (uint32_t i = 0; i < branch->arms.count; i++)
		counts_add(&coverage->arms.items[split->arms.first + i].count,
			   &flow->arms.items[branch->arms.first + i], 1);
	return true;
}

/* Where an arm leads to code that may not have run, its count is in doubt too.
 */
static bool is_sure(const struct query_flow *flow,
		    const struct query_branch *branch)
{
	const struct query_code *code = flow->code;

	if (flow->spots.items[branch->spot] == QUERY_UNKNOWN)
		return false;
	if (code->spots[branch->spot].kind == RAW_SPOT_SELECT)
		return true;
	each_in_range(edge, query_code_edges(code, branch->block))
	{
		const uint64_t count =
			query_flow_count(flow, code->block_count + edge);

		if (count &&
		    count <= flow->doubts.items[code->block_count + edge])
			return false;
	}
	return true;
}

/* An inlined function was entered as often as its first code that ran. */
static bool count_entries(struct query_coverage *coverage)
{
	const struct query_code *code = coverage->flow.code;
	uint64_t *entries;

	if (!array_reserve(&coverage->entries, code->raw->frames.count))
		return false;
	entries = memset(coverage->entries.items, 0,
			 code->raw->frames.count * sizeof(*entries));
	for (uint32_t spot = 0; spot < code->spot_count; spot++)
		for (uint32_t frame = code->spots[spot].frame;
		     frame &&
		     (!entries[frame] || entries[frame] == QUERY_UNKNOWN);
		     frame = code->frames[frame].parent)
			entries[frame] = coverage->flow.spots.items[spot]
						 ?: entries[frame];
	entries[0] = coverage->flow.counters[0];
	return true;
}

/* The parts of a function's code, in `order` by the frames that they are in. */
enum part {
	PART_ENTRY,  /* of a frame */
	PART_INLINE, /* the call that a frame stands for */
	PART_SPOT,
	PART_BRANCH,
};

static bool list_part(struct query_coverage *coverage, uint32_t frame,
		      enum part part, uint32_t number)
{
	return !is_wanted(coverage,
			  query_frame_guid(coverage->flow.code, frame)) ||
	       array_push(
		       &coverage->order,
		       (struct keyed){ frame, (uint64_t)part << 32 | number });
}

static bool list_parts(struct query_coverage *coverage)
{
	const struct query_code *code = coverage->flow.code;
	bool fine = true;

	coverage->order.count = 0;
	for (uint32_t i = 0; fine && i < code->raw->frames.count; i++)
		fine = list_part(coverage, i, PART_ENTRY, i) &&
		       (!i || list_part(coverage, code->frames[i].parent,
					PART_INLINE, i));
	for (uint32_t i = 0; fine && i < code->spot_count; i++)
		fine = list_part(coverage, code->spots[i].frame, PART_SPOT, i);
	for (uint32_t i = 0;
	     fine && !coverage->without_lines && i < code->branch_count; i++)
		fine = list_part(coverage,
				 code->spots[code->branches[i].spot].frame,
				 PART_BRANCH, i);
	return fine &&
	       (code->raw->frames.count == 1 ||
		sort_keyed(coverage->order.items, coverage->order.count));
}

static struct query_source_function *
enter_frame(struct query_coverage *coverage, uint32_t frame)
{
	const struct query_code *code = coverage->flow.code;
	const struct raw_source_symbol *symbol =
		&code->unit->raw.symbols[code->frames[frame].symbol];
	const uint64_t entries = coverage->entries.items[frame];
	const struct query_source_function added = {
		.guid = query_frame_guid(code, frame),
		.name = code->unit->names[code->frames[frame].symbol],
		.file = file_of(coverage, symbol->file),
		.line = symbol->line,
	};
	struct query_source_function *function =
		key_map_intern(&coverage->function_index, added.guid,
			       &coverage->functions, added);

	if (!function)
		return NULL;
	coverage->copies++;
	coverage->guid = added.guid;
	coverage->entered = entries;
	count_line(coverage, symbol->file, symbol->line, entries);
	function->unsure |= entries == QUERY_UNKNOWN;
	if (entries == QUERY_UNKNOWN)
		return function;
	function->ran |= entries > 0;
	counts_add(frame ? &function->inlined_entries : &function->entries,
		   &entries, 1);
	return function;
}

static void count_spot(struct query_coverage *coverage,
		       struct query_source_function *function, uint32_t number)
{
	const struct raw_source_spot *spot =
		&coverage->flow.code->spots[number];
	const uint64_t count = coverage->flow.spots.items[number];
	const uint64_t cost =
		count == QUERY_UNKNOWN ? 0 : count_times(count, spot->cost);
	struct query_line *line =
		count_line(coverage, spot->file, spot->line, count);

	function->cost = count_add(function->cost, cost);
	function->ran |= count && count != QUERY_UNKNOWN;
	if (line)
		line->cost = count_add(line->cost, cost);
}

static bool count_branch(struct query_coverage *coverage, uint32_t number)
{
	const struct query_code *code = coverage->flow.code;
	const struct query_branch *branch = &code->branches[number];
	const struct raw_source_spot *spot = &code->spots[branch->spot];
	struct query_line *line =
		count_line(coverage, spot->file, spot->line, 0);

	if (!line || branch->arms.count < 2)
		return true;
	if (is_sure(&coverage->flow, branch))
		return count_split(coverage, line, branch);
	line->copy_splits++;
	return true;
}

void query_coverage_add(struct query_coverage *coverage,
			const struct query_evidence *evidence)
{
	const struct query_code *code = evidence->code;
	struct query_source_function *function = NULL;
	struct query_flow *flow = &coverage->flow;
	bool fine = query_flow_solve(flow, code, evidence->counters) &&
		    list_parts(coverage);

	if (fine && !coverage->order.count)
		return;
	fine = fine && enter_unit(coverage, code->unit) &&
	       query_flow_count_spots(flow, evidence->sites,
				      evidence->elsewhere) &&
	       query_flow_count_arms(flow) && count_entries(coverage);
	for (size_t i = 0; fine && i < coverage->order.count; i++) {
		const uint32_t number =
			(uint32_t)coverage->order.items[i].value;
		const enum part part = coverage->order.items[i].value >> 32;

		if (part == PART_ENTRY)
			fine = (function = enter_frame(coverage, number));
		else if (part == PART_INLINE)
			count_line(coverage, code->frames[number].file,
				   code->frames[number].line,
				   coverage->entries.items[number]);
		else if (part == PART_SPOT && function)
			count_spot(coverage, function, number);
		else
			fine = count_branch(coverage, number);
	}
	query_maps_expect(coverage->maps, fine);
}

struct idle_search {
	struct query_coverage *coverage;
	const struct query_module *module;
	const struct raw_source_unit *unit;
	ARRAY(uint64_t) zeros;
	struct key_map added;	/* by the address of its code */
	struct key_map owners;	/* by path: a module */
	struct key_map current; /* versions of files */
};

/* Modules come newest first, and the first to have a path has its version. */
static bool note_versions(struct idle_search *search,
			  const struct raw_source_unit *unit)
{
	const uint32_t module =
		(uint32_t)(search->module -
			   search->coverage->maps->modules.items);

	for (uint32_t i = 0;
	     unit != search->unit && i < unit->counts[RAW_SOURCE_FILES]; i++) {
		const struct raw_source_file *file = &unit->files[i];
		char whole[PATH_MAX];
		const uint64_t path = guid_of(span_of(
			query_whole_path(whole, unit->directory, file->path)));

		if (key_map_get(&search->owners, path) >= module &&
		    (!key_map_put(&search->owners, path, module) ||
		     !key_map_put(&search->current,
				  version_key(file->path, file->checksum), 0)))
			return false;
	}
	search->unit = unit;
	return true;
}

/* Only the copy of a function that the linker took can run. */
static bool add_idle(void *context, const struct query_code *code)
{
	struct idle_search *search = context;
	struct query_coverage *coverage = search->coverage;
	const size_t counters = code->raw->counters;

	if (!query_maps_expect(coverage->maps,
			       note_versions(search, &code->unit->raw)))
		return false;
	if (key_map_get(&search->added, (uintptr_t)code) != NO_INDEX ||
	    query_maps_code_in(coverage->maps, search->module, code->guid) !=
		    code)
		return true;
	if (!query_maps_expect(
		    coverage->maps,
		    array_reserve(&search->zeros, counters) &&
			    key_map_put(&search->added, (uintptr_t)code, 0)))
		return false;
	query_coverage_add(
		coverage,
		&(struct query_evidence){
			.code = code,
			.counters = memset(search->zeros.items, 0,
					   counters * sizeof(uint64_t)) });
	return true;
}

/*
 * Inlining leaves no code on some lines, such as that of a return. If only
 * other copies of the function ran, a copy that did not tells nothing about
 * those.
 */
static void drop_vanished_lines(struct query_coverage *coverage)
{
	size_t kept = 0;

	array_each(line, &coverage->lines)
		if (line->entered ||
		    !query_coverage_function(coverage, line->guid)->ran)
			coverage->lines.items[kept++] = *line;
	coverage->lines.count = kept;
	key_map_release(&coverage->line_index);
}

static int compare_lines(const void *left, const void *right, void *all_files)
{
	const struct query_line *a = left, *b = right;
	const struct query_file *files = all_files;

	if (a->file == b->file)
		return COMPARE(a->line, b->line);
	return strcmp(files[a->file].path, files[b->file].path)
		       ?: COMPARE(a->file, b->file);
}

enum ctxprof_status query_coverage_fill(struct query_coverage *coverage,
					const struct tape *tape,
					const uint8_t *chosen,
					struct ctxprof_error *err)
{
	struct query_maps *maps = coverage->maps;
	struct idle_search search = { .coverage = coverage };
	struct arena arena = { 0 };
	const struct query_evidence *all =
		query_gather_evidence(maps, tape, chosen, &arena);

	for (size_t i = 0; all && i < tape->profile.functions.count; i++)
		if (all[i].code &&
		    query_maps_expect(maps,
				      key_map_put(&search.added,
						  (uintptr_t)all[i].code, 0)))
			query_coverage_add(coverage, &all[i]);
	arena_release(&arena);
	array_each(module, &maps->modules) {
		search.module = module;
		query_maps_each_code(maps, module, coverage->guids, add_idle,
				     &search);
	}
	array_each(file, &coverage->files)
		file->outdated =
			key_map_get(&search.current,
				    version_key(file->path, file->checksum)) ==
			NO_INDEX;
	free(search.zeros.items);
	key_map_release(&search.added);
	key_map_release(&search.owners);
	key_map_release(&search.current);
	drop_vanished_lines(coverage);
	if (coverage->lines.count)
		qsort_r(coverage->lines.items, coverage->lines.count,
			sizeof(struct query_line), compare_lines,
			coverage->files.items);
	for (uint32_t i = 0; i < coverage->lines.count; i++) {
		const struct query_line *line = &coverage->lines.items[i];

		query_maps_expect(
			maps, key_map_put(&coverage->line_index,
					  line_key(line->file, line->line), i));
	}
	return query_maps_check(maps, err);
}

size_t query_coverage_file_end(const struct query_coverage *coverage,
			       size_t first)
{
	size_t end = first;

	while (end < coverage->lines.count &&
	       coverage->lines.items[end].file ==
		       coverage->lines.items[first].file)
		end++;
	return end;
}

struct query_line *query_coverage_line(const struct query_coverage *coverage,
				       uint32_t file, uint32_t line)
{
	const uint32_t position =
		key_map_get(&coverage->line_index, line_key(file, line));

	return position == NO_INDEX ? NULL : &coverage->lines.items[position];
}

struct query_source_function *
query_coverage_function(const struct query_coverage *coverage, uint64_t guid)
{
	const uint32_t position = key_map_get(&coverage->function_index, guid);

	return position == NO_INDEX ? NULL
				    : &coverage->functions.items[position];
}

void query_coverage_release(struct query_coverage *coverage)
{
	free(coverage->files.items);
	free(coverage->lines.items);
	free(coverage->splits.items);
	free(coverage->arms.items);
	free(coverage->functions.items);
	free(coverage->order.items);
	free(coverage->entries.items);
	free(coverage->unit_files.items);
	key_map_release(&coverage->file_index);
	key_map_release(&coverage->line_index);
	key_map_release(&coverage->function_index);
	query_flow_release(&coverage->flow);
}
