#include "query/source/evidence.h"

#include "base/guid.h"
#include "store/model/calls.h"

#include <stdlib.h>
#include <sys/param.h>

struct inquiry {
	struct query_maps *maps;
	const struct profile *profile;
	struct query_flow flow;

	/* By node: at most so many calls to it did not return. */
	uint64_t *unreturned;
	uint64_t *running; /* by context: how often it seems to be unfinished */
	ARRAY(bool) called; /* by callsite of the context at hand */
};

enum exit_habit {
	RETURNS,
	MAY_NOT_RETURN, /* or returns in two processes */
	RETURNS_AGAIN,	/* after each longjmp() */
};

/* The compiler knows of the functions that never return, but not of these. */
static enum exit_habit habit_of(const char *name)
{
	static const char *const unsure[] = {
		"error", "error_at_line", "execl",	"execle",  "execlp",
		"execv", "execve",	  "execvp",	"execvpe", "fexecve",
		"fork",	 "vfork",	  "daemon",	"raise",   "kill",
		"pause", "swapcontext",	  "setcontext",
	};

	name += strspn(name, "_");
	if (!strcmp(name, "setjmp") || !strcmp(name, "sigsetjmp"))
		return RETURNS_AGAIN;
	for (size_t i = 0; i < ARRAY_LENGTH(unsure); i++)
		if (*name == *unsure[i] && !strcmp(name, unsure[i]))
			return MAY_NOT_RETURN;
	return RETURNS;
}

static const struct raw_source_symbol *callee_of(const struct query_code *code,
						 uint32_t site)
{
	const uint32_t symbol = code->spots[code->callsites[site].spot].operand;

	return symbol == RAW_SOURCE_NONE ? NULL
					 : &code->unit->raw.symbols[symbol];
}

static enum exit_habit habit_at(const struct query_code *code, uint32_t site)
{
	const struct raw_source_symbol *callee = callee_of(code, site);

	return callee && callee->file == RAW_SOURCE_NONE
		       ? habit_of(callee->name)
		       : RETURNS;
}

/*
 * Whether a call from there always leaves a node. A C++ function may be a copy
 * for inlining, whose calls go to a library that is not instrumented.
 */
static bool leaves_node(struct inquiry *inquiry, const struct query_code *code,
			uint32_t site)
{
	const struct raw_source_symbol *callee = callee_of(code, site);

	return callee &&
	       (callee->scope != RAW_SCOPE_GLOBAL ||
		(strncmp(callee->name, "_Z", 2) != 0 &&
		 query_maps_uses(
			 inquiry->maps,
			 query_spot_callee(code, code->callsites[site].spot)) &
			 SOURCE_DEFINED));
}

/* Notes how often a context itself was left other than by a return. */
static bool examine(struct inquiry *inquiry, uint32_t position,
		    const struct query_code *code)
{
	const struct profile *profile = inquiry->profile;
	const struct node *node = &profile->nodes.items[position];
	const bool in_tree = node->kind == NODE_ROOT || node->kind == NODE_CALL;
	uint64_t left = 0;

	inquiry->called.count = 0;
	if (!query_flow_solve(&inquiry->flow, code,
			      node_cells(profile, node)) ||
	    !array_reserve(&inquiry->called, (size_t)code->callsite_count + 1))
		return false;
	memset(inquiry->called.items, 0, code->callsite_count);
	each_child(child, profile, position)
		if (node_is_call(&profile->nodes.items[child]) &&
		    profile->nodes.items[child].site < code->callsite_count)
			inquiry->called
				.items[profile->nodes.items[child].site] = true;
	for (uint32_t site = 0; site < code->callsite_count; site++) {
		const uint64_t count = query_flow_count(
			&inquiry->flow, code->callsites[site].block);

		if (!count || inquiry->called.items[site])
			continue;
		if (habit_at(code, site) == MAY_NOT_RETURN)
			left = count_add(left, count);
		else if (in_tree && leaves_node(inquiry, code, site))
			inquiry->running[position] =
				MAX(inquiry->running[position], count);
	}
	for (uint32_t block = 0; block < code->block_count; block++) {
		const struct raw_source_range spots =
			query_code_spots(code, block);

		if (spots.count &&
		    code->spots[spots.first + spots.count - 1].kind ==
			    RAW_SPOT_ESCAPE)
			left = count_add(
				left, query_flow_count(&inquiry->flow, block));
	}
	inquiry->unreturned[position] =
		count_add(left, inquiry->running[position]);
	return true;
}

/*
 * With more profiles than processes, some were written while main() ran. It was
 * then in the last call that it had made, and so on down.
 */
static void note_unfinished(struct inquiry *inquiry)
{
	const struct profile *profile = inquiry->profile;
	const uint64_t main_guid = guid_of(span_of("main"));
	uint64_t processes = 0;

	each_child(top, profile, NO_INDEX)
		if (node_guid(profile, &profile->nodes.items[top]) == main_guid)
			counts_add(
				&processes,
				node_cells(profile, &profile->nodes.items[top]),
				1);
	each_child(top, profile, NO_INDEX) {
		uint32_t at = top;

		if (processes >= profile->stats.profiles ||
		    node_guid(profile, &profile->nodes.items[top]) != main_guid)
			continue;
		while (at != NO_INDEX) {
			uint32_t last = NO_INDEX;

			inquiry->running[at] =
				MIN(processes,
				    *node_cells(profile,
						&profile->nodes.items[at]));
			each_child(child, profile, at)
				if (profile->nodes.items[child].kind ==
				    NODE_CALL)
					last = child;
			at = last;
		}
	}
}

/* Gives each context the doubts below it, as far as it was called so often. */
static void pass_upwards(const struct profile *profile, uint64_t *unreturned)
{
	for (size_t i = profile->nodes.count; i--;) {
		const struct node *node = &profile->nodes.items[i];

		if (*node_cells(profile, node))
			unreturned[i] =
				MIN(unreturned[i], *node_cells(profile, node));
		if (node->parent != NO_INDEX)
			counts_add(&unreturned[node->parent], &unreturned[i],
				   1);
	}
}

/* One exit() ends any depth of recursion, so all calls by a link are in doubt.
 */
static bool follow_links(struct inquiry *inquiry, struct arena *arena)
{
	const struct profile *profile = inquiry->profile;
	uint64_t *below = arena_new(arena, uint64_t, profile->nodes.count);
	struct key_map doubtful = {
		0
	}; /* the GUIDs of roots and flat contexts */
	bool fine = below;

	if (fine)
		pass_upwards(profile,
			     memcpy(below, inquiry->unreturned,
				    profile->nodes.count * sizeof(*below)));
	each_child(top, profile, NO_INDEX)
		if (fine && below[top])
			fine = key_map_put(
				&doubtful,
				node_guid(profile, &profile->nodes.items[top]),
				0);
	for (size_t i = 0; fine && i < profile->nodes.count; i++) {
		const struct node *link = &profile->nodes.items[i];
		const uint32_t ancestor = link_ancestor(profile, link);

		if (ancestor != NO_INDEX
			    ? below[ancestor] != 0
			    : node_is_edge(link) &&
				      key_map_get(&doubtful, link->target) !=
					      NO_INDEX)
			inquiry->unreturned[i] = *node_cells(profile, link);
	}
	key_map_release(&doubtful);
	return fine;
}

static bool add_context(struct inquiry *inquiry, uint32_t position,
			struct query_evidence *to)
{
	const struct profile *profile = inquiry->profile;
	const struct node *node = &profile->nodes.items[position];
	const struct query_code *code = to->code;
	uint64_t below = 0;

	counts_add(to->counters, node_cells(profile, node),
		   code->raw->counters);
	to->elsewhere = MAX(to->elsewhere, inquiry->running[position]);
	each_child(child, profile, position) {
		const struct node *call = &profile->nodes.items[child];
		const uint64_t *unreturned = &inquiry->unreturned[child];

		below = count_add(below, *unreturned);
		if (node_is_call(call) && call->site < code->callsite_count) {
			counts_add(&to->sites[call->site].unreturned,
				   unreturned, 1);
			to->sites[call->site].called |=
				*node_cells(profile, call) > 0;
		} else {
			counts_add(&to->elsewhere, unreturned, 1);
		}
	}
	if (!inquiry->unreturned[position])
		return true;
	if (!query_flow_solve(&inquiry->flow, code, node_cells(profile, node)))
		return false;
	for (uint32_t site = 0; site < code->callsite_count; site++) {
		const uint64_t count = query_flow_count(
			&inquiry->flow, code->callsites[site].block);
		const enum exit_habit habit =
			count ? habit_at(code, site) : RETURNS;

		if (habit != RETURNS)
			counts_add(&to->sites[site].unreturned,
				   habit == RETURNS_AGAIN ? &below : &count, 1);
	}
	return true;
}

static const struct query_code *code_of(const struct inquiry *inquiry,
					uint32_t position)
{
	const struct profile *profile = inquiry->profile;
	const struct node *node = &profile->nodes.items[position];

	return node_is_context(node) && counts_sum(node_cells(profile, node),
						   node_width(profile, node))
		       ? query_maps_code(inquiry->maps,
					 node_function(profile, node))
		       : NULL;
}

struct query_evidence *query_gather_evidence(struct query_maps *maps,
					     const struct profile *profile,
					     const bool *chosen,
					     struct arena *arena)
{
	struct inquiry inquiry = {
		.maps = maps,
		.profile = profile,
		.unreturned = arena_new(arena, uint64_t, profile->nodes.count),
		.running = arena_new(arena, uint64_t, profile->nodes.count),
	};
	struct query_evidence *all = arena_new(arena, struct query_evidence,
					       profile->functions.count);
	bool fine = all && inquiry.unreturned && inquiry.running;

	if (fine)
		note_unfinished(&inquiry);
	for (uint32_t i = 0; fine && i < profile->nodes.count; i++) {
		const struct query_code *code = code_of(&inquiry, i);

		fine = !code || examine(&inquiry, i, code);
	}
	fine = fine && follow_links(&inquiry, arena);
	if (fine)
		pass_upwards(profile, inquiry.unreturned);
	for (uint32_t i = 0; fine && i < profile->nodes.count; i++) {
		const struct query_code *code =
			!chosen || chosen[i] ? code_of(&inquiry, i) : NULL;
		struct query_evidence *its;

		if (!code)
			continue;
		its = &all[profile->nodes.items[i].target];
		if (!its->code)
			*its = (struct query_evidence){
				.code = code,
				.counters = arena_new(arena, uint64_t,
						      code->raw->counters),
				.sites = arena_new(arena,
						   struct query_site_evidence,
						   code->callsite_count),
			};
		fine = its->counters && its->sites &&
		       add_context(&inquiry, i, its);
	}
	query_flow_release(&inquiry.flow);
	free(inquiry.called.items);
	return query_maps_expect(maps, fine) && !maps->error.status ? all
								    : NULL;
}
