#include "query/source/evidence.h"

#include "base/guid.h"
#include "store/model/calls.h"

#include <stdlib.h>
#include <sys/param.h>

/* What one walk leaves for the next to know about a node. */
enum finding {
	ON_LAST_PATH = 1 << 0, /* see find_last_paths() */
	IN_DOUBT = 1 << 1,     /* a call at or below it may not have returned */
};

struct inquiry {
	struct query_maps *maps;
	struct query_flow flow;
	struct walk walk;

	uint8_t *findings;	 /* by the number of a node */
	uint64_t processes;	 /* that may have been in main() */
	struct key_map doubtful; /* the GUIDs of such roots and flat contexts */
	ARRAY(bool) called;	 /* by callsite, for each context of the path */
};

/* The walk's note on a node. */
struct witness {
	const struct query_code *code;
	struct query_evidence *evidence; /* that it adds to, or NULL */
	size_t first_called;
	uint64_t running;   /* how often it seems to be unfinished */
	uint64_t elsewhere; /* the part of `below` from no known callsite */
	uint64_t below;	    /* at most so many of its calls did not return */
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

static struct witness *witness_at(const struct inquiry *inquiry, uint32_t depth)
{
	return walk_note(&inquiry->walk, depth);
}

static uint8_t *findings_at(const struct inquiry *inquiry, uint32_t depth)
{
	return &inquiry->findings[inquiry->walk.levels.items[depth].number];
}

/* How often the context being left was itself left other than by a return. */
static uint64_t examine(struct inquiry *inquiry)
{
	const struct walk *walk = &inquiry->walk;
	struct witness *witness = witness_at(inquiry, walk->depth);
	const struct query_code *code = witness->code;
	const bool in_tree =
		walk->node->kind == NODE_ROOT || walk->node->kind == NODE_CALL;
	uint64_t left = 0;

	if (!query_maps_expect(
		    inquiry->maps,
		    query_flow_solve(&inquiry->flow, code, walk_cells(walk))))
		return 0;
	if (*findings_at(inquiry, walk->depth) & ON_LAST_PATH)
		witness->running = MIN(inquiry->processes, *walk_cells(walk));
	for (uint32_t site = 0; site < code->callsite_count; site++) {
		const uint64_t count = query_flow_count(
			&inquiry->flow, code->callsites[site].block);

		if (!count ||
		    inquiry->called.items[witness->first_called + site])
			continue;
		if (habit_at(code, site) == MAY_NOT_RETURN)
			left = count_add(left, count);
		else if (in_tree && leaves_node(inquiry, code, site))
			witness->running = MAX(witness->running, count);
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
	return count_add(left, witness->running);
}

/*
 * With more profiles than processes, some were written while main() ran. It was
 * then in the last call that it had made, and so on down.
 */
static void find_last_paths(struct inquiry *inquiry, const struct tape *tape)
{
	const uint64_t main_guid = guid_of(span_of("main"));
	struct walk *walk = &inquiry->walk;
	ARRAY(size_t) last = { 0 }; /* numbers of nodes, by depth */
	bool fine = true;

	walk_start(walk, tape, WALK_LEAVE, 0);
	while (fine && walk_next(walk)) {
		const uint32_t depth = walk->depth;

		if (walk->leaving) {
			while (!depth && last.count)
				inquiry->findings[last.items[--last.count]] =
					ON_LAST_PATH;
			continue;
		}
		if (depth ? walk->node->kind != NODE_CALL ||
				    last.count < depth ||
				    last.items[depth - 1] !=
					    walk_level(walk)[-1].number
			  : node_guid(&walk->path, walk->node) != main_guid)
			continue;
		if (!depth)
			counts_add(&inquiry->processes, walk_cells(walk), 1);
		last.count = depth;
		fine = array_push(&last, walk_level(walk)->number);
	}
	free(last.items);
	(void)walk_end(walk, fine, &inquiry->maps->error);
	if (inquiry->processes >= tape->profile.stats.profiles)
		inquiry->processes = 0;
}

/* Whether the node at hand is a call from a callsite that its caller has. */
static bool has_callsite(const struct inquiry *inquiry)
{
	const struct walk *walk = &inquiry->walk;
	const struct query_code *code =
		walk->depth ? witness_at(inquiry, walk->depth - 1)->code : NULL;

	return code && node_is_call(walk->node) &&
	       walk->node->site < code->callsite_count;
}

static bool enter(struct inquiry *inquiry)
{
	const struct walk *walk = &inquiry->walk;
	struct witness *witness = witness_at(inquiry, walk->depth);
	const struct node *node = walk->node;
	size_t sites;

	if (has_callsite(inquiry))
		inquiry->called.items[witness[-1].first_called + node->site] =
			true;
	if (node_is_context(node) && walk_sum(walk))
		witness->code = query_maps_code(
			inquiry->maps, node_function(&walk->path, node));
	witness->first_called = inquiry->called.count;
	sites = witness->code ? witness->code->callsite_count : 0;
	if (!array_reserve(&inquiry->called, sites))
		return false;
	memset(inquiry->called.items + inquiry->called.count, 0, sites);
	inquiry->called.count += sites;
	return true;
}

/*
 * At most how many calls to the node being left did not return: its own doubts
 * and those below it, as far as it was called so often.
 */
static uint64_t leave(struct inquiry *inquiry, uint64_t own)
{
	const struct walk *walk = &inquiry->walk;
	struct witness *witness = witness_at(inquiry, walk->depth);
	uint64_t unreturned = count_add(own, witness->below);

	if (*walk_cells(walk))
		unreturned = MIN(unreturned, *walk_cells(walk));
	if (walk->depth)
		witness[-1].below = count_add(witness[-1].below, unreturned);
	inquiry->called.count = witness->first_called;
	return unreturned;
}

static void find_doubts(struct inquiry *inquiry, const struct tape *tape)
{
	struct walk *walk = &inquiry->walk;
	bool fine = true;

	walk_start(walk, tape, WALK_LEAVE, sizeof(struct witness));
	while (fine && walk_next(walk)) {
		if (!walk->leaving) {
			fine = enter(inquiry);
		} else if (leave(inquiry, witness_at(inquiry, walk->depth)->code
						  ? examine(inquiry)
						  : 0)) {
			*findings_at(inquiry, walk->depth) |= IN_DOUBT;
			fine = walk->depth ||
			       key_map_put(&inquiry->doubtful,
					   node_guid(&walk->path, walk->node),
					   0);
		}
	}
	(void)walk_end(walk, fine, &inquiry->maps->error);
}

/* One exit() ends any depth of recursion, so all calls by a link are in doubt.
 */
static uint64_t own_doubts(struct inquiry *inquiry)
{
	const struct walk *walk = &inquiry->walk;
	const struct node *node = walk->node;
	const uint32_t ancestor = link_ancestor(&walk->path, node);

	if (witness_at(inquiry, walk->depth)->code)
		return *findings_at(inquiry, walk->depth) & IN_DOUBT
			       ? examine(inquiry)
			       : 0;
	if (ancestor != NO_INDEX
		    ? *findings_at(inquiry, ancestor) & IN_DOUBT
		    : node_is_edge(node) &&
			      key_map_get(&inquiry->doubtful, node->target) !=
				      NO_INDEX)
		return *walk_cells(walk);
	return 0;
}

/* Adds the node being left to the evidence on its caller. */
static void add_call(const struct inquiry *inquiry, uint64_t unreturned,
		     struct witness *caller)
{
	const struct walk *walk = &inquiry->walk;

	if (has_callsite(inquiry)) {
		struct query_site_evidence *site =
			&caller->evidence->sites[walk->node->site];

		site->unreturned = count_add(site->unreturned, unreturned);
		site->called |= *walk_cells(walk) > 0;
	} else {
		caller->elsewhere = count_add(caller->elsewhere, unreturned);
	}
}

static bool add_context(struct inquiry *inquiry, uint64_t unreturned)
{
	const struct walk *walk = &inquiry->walk;
	const struct witness *witness = witness_at(inquiry, walk->depth);
	const struct query_code *code = witness->code;
	struct query_evidence *to = witness->evidence;

	counts_add(to->counters, walk_cells(walk), code->raw->counters);
	to->elsewhere = count_add(MAX(to->elsewhere, witness->running),
				  witness->elsewhere);
	if (!unreturned)
		return true;
	if (!query_flow_solve(&inquiry->flow, code, walk_cells(walk)))
		return false;
	for (uint32_t site = 0; site < code->callsite_count; site++) {
		const uint64_t count = query_flow_count(
			&inquiry->flow, code->callsites[site].block);
		const enum exit_habit habit =
			count ? habit_at(code, site) : RETURNS;

		if (habit != RETURNS)
			counts_add(&to->sites[site].unreturned,
				   habit == RETURNS_AGAIN ? &witness->below
							  : &count,
				   1);
	}
	return true;
}

static bool open_evidence(struct witness *witness, struct query_evidence *its,
			  struct arena *arena)
{
	const struct query_code *code = witness->code;

	if (!its->code)
		*its = (struct query_evidence){
			.code = code,
			.counters =
				arena_new(arena, uint64_t, code->raw->counters),
			.sites = arena_new(arena, struct query_site_evidence,
					   code->callsite_count),
		};
	witness->evidence = its;
	return its->counters && its->sites;
}

static void gather(struct inquiry *inquiry, const struct tape *tape,
		   const uint8_t *chosen, struct query_evidence *all,
		   struct arena *arena)
{
	struct walk *walk = &inquiry->walk;
	bool fine = true;

	walk_start(walk, tape, WALK_LEAVE, sizeof(struct witness));
	while (fine && walk_next(walk)) {
		struct witness *witness = witness_at(inquiry, walk->depth);
		uint64_t unreturned;

		if (!walk->leaving) {
			fine = enter(inquiry);
			if (fine && witness->code &&
			    (!chosen || chosen[walk_level(walk)->number]))
				fine = open_evidence(witness,
						     &all[walk->node->target],
						     arena);
			continue;
		}
		unreturned = leave(inquiry, own_doubts(inquiry));
		if (walk->depth && witness[-1].evidence)
			add_call(inquiry, unreturned, witness - 1);
		if (witness->evidence)
			fine = add_context(inquiry, unreturned);
	}
	(void)walk_end(walk, fine, &inquiry->maps->error);
}

struct query_evidence *query_gather_evidence(struct query_maps *maps,
					     const struct tape *tape,
					     const uint8_t *chosen,
					     struct arena *arena)
{
	struct inquiry inquiry = {
		.maps = maps,
		.findings = arena_new(arena, uint8_t, tape_length(tape)),
	};
	struct query_evidence *all = arena_new(arena, struct query_evidence,
					       tape->profile.functions.count);

	if (query_maps_expect(maps, all && inquiry.findings)) {
		find_last_paths(&inquiry, tape);
		find_doubts(&inquiry, tape);
		if (!maps->error.status)
			gather(&inquiry, tape, chosen, all, arena);
	}
	query_flow_release(&inquiry.flow);
	key_map_release(&inquiry.doubtful);
	free(inquiry.called.items);
	return maps->error.status ? NULL : all;
}
