#include "query/source/code.h"

#include "base/sort.h"

#include <stdio.h>
#include <stdlib.h>

const char *query_whole_path(char whole[PATH_MAX], const char *directory,
			     const char *path)
{
	const bool alone = *path == '/' || !*directory;

	while (!strncmp(path, "./", 2))
		path += 2;
	snprintf(whole, PATH_MAX, "%s%s%s", alone ? "" : directory,
		 alone ? "" : "/", path);
	return whole;
}

struct query_location query_unit_location(const struct source_unit *unit,
					  uint32_t file, uint32_t line)
{
	if (file == RAW_SOURCE_NONE || !line)
		return (struct query_location){ 0 };
	return (struct query_location){ unit->raw.files[file].path,
					unit->raw.directory, line };
}

static void link_edges(struct query_code *code)
{
	for (uint32_t edge = 0; edge < code->edge_count; edge++)
		code->first_in[code->targets[edge] + 2]++;
	for (uint32_t block = 0; block < code->block_count; block++)
		code->first_in[block + 2] += code->first_in[block + 1];
	for (uint32_t block = 0; block < code->block_count; block++)
		each_in_range(edge, query_code_edges(code, block))
		{
			code->sources[edge] = block;
			code->inward[code->first_in[code->targets[edge] +
						    1]++] = edge;
		}
}

/*
 * LLVM counts enough blocks for all else to follow: as many executions enter a
 * block as leave it. The order of deduction is the same for any counts.
 */
struct planner {
	struct query_code *code;
	bool *known;	      /* by block and edge */
	uint32_t *open[2];    /* by side and block: its unknown edges */
	ARRAY(uint32_t) todo; /* blocks */
};

static bool deduce(struct planner *planner, struct query_flow_step step)
{
	struct query_code *code = planner->code;
	const uint32_t edge = step.unknown - code->block_count;

	planner->known[step.unknown] = true;
	code->steps[code->step_count++] = step;
	if (step.unknown < code->block_count)
		return array_push(&planner->todo, step.block);
	planner->open[false][code->sources[edge]]--;
	planner->open[true][code->targets[edge]]--;
	return array_push(&planner->todo, code->sources[edge]) &&
	       array_push(&planner->todo, code->targets[edge]);
}

static bool examine(struct planner *planner, uint32_t block, bool inward)
{
	const struct query_code *code = planner->code;
	const struct raw_source_range edges =
		inward ? (struct raw_source_range){ code->first_in[block],
						    code->first_in[block + 1] -
							    code->first_in
								    [block] }
		       : query_code_edges(code, block);
	struct query_flow_step step = { block, block, inward };

	/* Calls enter the first block, and returns leave the last ones. */
	if (inward ? !block : !edges.count)
		return true;
	if (planner->open[inward][block] != planner->known[block])
		return true;
	each_in_range(i, edges)
	{
		const uint32_t edge =
			code->block_count + (inward ? code->inward[i] : i);

		if (!planner->known[edge])
			step.unknown = edge;
	}
	return deduce(planner, step);
}

static bool plan_flow(struct query_code *code)
{
	const uint32_t blocks = code->block_count;
	struct arena scratch = { 0 };
	struct planner planner = {
		.code = code,
		.known = arena_new(&scratch, bool, blocks + code->edge_count),
		.open = { arena_new(&scratch, uint32_t, blocks),
			  arena_new(&scratch, uint32_t, blocks) },
	};
	bool fine = planner.known && planner.open[0] && planner.open[1];

	for (uint32_t block = 0; fine && block < blocks; block++) {
		planner.known[block] =
			code->blocks[block].counter != RAW_SOURCE_NONE;
		planner.open[false][block] = code->blocks[block].edges.count;
		planner.open[true][block] =
			code->first_in[block + 1] - code->first_in[block];
		fine = array_push(&planner.todo, blocks - 1 - block);
	}
	while (fine && planner.todo.count) {
		const uint32_t block = planner.todo.items[--planner.todo.count];

		fine = examine(&planner, block, true) &&
		       examine(&planner, block, false);
	}
	free(planner.todo.items);
	arena_release(&scratch);
	return fine;
}

/* Where an edge leads, past a block that LLVM added to hold its counter. */
static uint32_t destination(const struct query_code *code, uint32_t edge,
			    const struct raw_source_spot *branch)
{
	const uint32_t block = code->targets[edge];
	const struct raw_source_range edges = query_code_edges(code, block);
	const struct raw_source_range spots = query_code_spots(code, block);
	const struct raw_source_spot *only = &code->spots[spots.first];

	if (edges.count == 1 &&
	    (!spots.count || (spots.count == 1 && only->kind == RAW_SPOT_CODE &&
			      only->line == branch->line && !only->cost)))
		return code->targets[edges.first];
	return block;
}

/* The first line of a block in the function that `branch` is in, or 0. */
static uint32_t first_line(const struct query_code *code, uint32_t block,
			   const struct raw_source_spot *branch)
{
	each_in_range(i, query_code_spots(code, block))
	{
		uint32_t frame = code->spots[i].frame;
		uint32_t file = code->spots[i].file, line = code->spots[i].line;

		for (; frame > branch->frame;
		     frame = code->frames[frame].parent) {
			file = code->frames[frame].file;
			line = code->frames[frame].line;
		}
		if (line)
			return frame == branch->frame && file == branch->file
				       ? line
				       : 0;
	}
	return 0;
}

/* Edges with one destination are one arm, and arms go in the blocks' order. */
static bool add_arms(struct query_code *code, struct query_branch *branch)
{
	const struct raw_source_spot *spot = &code->spots[branch->spot];
	const struct raw_source_range edges =
		query_code_edges(code, branch->block);
	struct keyed *order = calloc(edges.count + 1, sizeof(*order));
	bool fine = order;

	for (uint32_t i = 0; fine && i < edges.count; i++)
		order[i] = (struct keyed){ destination(code, edges.first + i,
						       spot),
					   edges.first + i };
	fine = fine && sort_keyed(order, edges.count);
	for (uint32_t i = 0; fine && i < edges.count; i++) {
		if (!i || order[i].key != order[i - 1].key)
			code->arm_lines[code->arm_count +
					branch->arms.count++] =
				first_line(code, (uint32_t)order[i].key, spot);
		code->arms[order[i].value] =
			code->arm_count + branch->arms.count - 1;
	}
	free(order);
	return fine;
}

static bool survey_block(struct query_code *code, uint32_t block)
{
	const struct raw_source_range spots = query_code_spots(code, block);

	each_in_range(spot, spots)
	{
		const uint32_t kind = code->spots[spot].kind;
		struct query_branch branch = { block,
					       spot,
					       { code->arm_count, 0 } };

		code->weights[block] += code->spots[spot].cost;
		if (kind == RAW_SPOT_CALL)
			code->callsites[code->callsite_count++] =
				(struct query_callsite){ block, spot };
		if (kind == RAW_SPOT_SELECT)
			branch.arms.count = 2;
		else if (kind == RAW_SPOT_BRANCH && spot + 1 == spot_end &&
			 !add_arms(code, &branch))
			return false;
		if (branch.arms.count)
			code->branches[code->branch_count++] = branch;
		code->arm_count += branch.arms.count;
	}
	return true;
}

struct query_code *query_code_new(const struct source_unit *unit,
				  uint32_t function, struct arena *arena)
{
	const struct raw_source_function *raw = &unit->raw.functions[function];
	const struct raw_source_block *first =
		&unit->raw.blocks[raw->blocks.first];
	const struct raw_source_block *last = first + raw->blocks.count - 1;
	const uint32_t blocks = raw->blocks.count;
	const uint32_t edges =
		last->edges.first + last->edges.count - first->edges.first;
	const uint32_t spots =
		last->spots.first + last->spots.count - first->spots.first;
	struct query_code *code = arena_new(arena, struct query_code, 1);
	bool fine;

	if (!code)
		return NULL;
	*code = (struct query_code){
		.unit = unit,
		.raw = raw,
		.guid = unit->guids[unit->raw.frames[raw->frames.first].symbol],
		.frames = &unit->raw.frames[raw->frames.first],
		.blocks = first,
		.spots = &unit->raw.spots[first->spots.first],
		.targets = &unit->raw.edges[first->edges.first],
		.block_count = blocks,
		.edge_count = edges,
		.spot_count = spots,
		.first_in = arena_new(arena, uint32_t, blocks + 2),
		.inward = arena_new(arena, uint32_t, edges),
		.sources = arena_new(arena, uint32_t, edges),
		.steps = arena_new(arena, struct query_flow_step,
				   blocks + edges),
		.weights = arena_new(arena, uint64_t, blocks),
		.callsites = arena_new(arena, struct query_callsite, spots),
		.branches = arena_new(arena, struct query_branch, spots),
		.arms = arena_new(arena, uint32_t, edges),
		.arm_lines =
			arena_new(arena, uint32_t, edges + 2 * (size_t)spots),
	};
	fine = code->first_in && code->inward && code->sources && code->steps &&
	       code->weights && code->callsites && code->branches &&
	       code->arms && code->arm_lines;
	if (fine)
		link_edges(code);
	for (uint32_t block = 0; fine && block < blocks; block++)
		fine = survey_block(code, block);
	return fine && plan_flow(code) ? code : NULL;
}
