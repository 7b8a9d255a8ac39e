/*
 * Call-chain clustering, after Ottoni and Maher's C3: from the hottest function
 * down, the cluster of each is put behind that of its main caller. A profile
 * has no code sizes, so a function's number of counters stands in for its size.
 */
#include "base/cli/print.h"
#include "query/call_graph.h"
#include "query/pgo/pgo.h"
#include "query/symbol.h"

#include <stdlib.h>
#include <sys/param.h>

/* Roughly 1 MiB of code. Beyond that, being neighbours gains nothing. */
#define MAX_CLUSTER_SIZE 32768
/* Never thin out a caller's cluster by more than this factor. */
#define MAX_DILUTION 8

struct routine {
	uint64_t guid;
	struct routine *caller; /* the main one */
	double calls;		/* from it */

	/* The caller whose calls are being added up, and their sum so far. */
	const struct routine *rival;
	double rival_calls;

	struct routine *leader; /* a step towards the first of its cluster */
	struct routine *next;	/* in its cluster */

	/* For a leader, these are those of its whole cluster. */
	struct routine *last;
	double counts, size;
};

struct graph {
	struct routine *routines; /* by GUID */
	size_t count;
	struct routine **ranking;
};

static int compare_guid(const void *guid, const void *routine)
{
	return COMPARE(*(const uint64_t *)guid,
		       ((const struct routine *)routine)->guid);
}

static struct routine *find(const struct graph *graph, uint64_t guid)
{
	return bsearch(&guid, graph->routines, graph->count,
		       sizeof(*graph->routines), compare_guid);
}

static void add_routines(struct graph *graph, const struct profile *profile)
{
	array_each(function, &profile->functions) {
		struct routine *routine = &graph->routines[graph->count];

		if (graph->count && routine[-1].guid == function->guid)
			continue;
		*routine = (struct routine){ .guid = function->guid,
					     .leader = routine,
					     .last = routine,
					     .size = function->counters };
		graph->ranking[graph->count++] = routine;
	}
}

static void add_call(struct routine *caller, struct routine *callee,
		     double count)
{
	if (!callee || callee == caller)
		return;
	callee->rival_calls =
		count + (callee->rival == caller ? callee->rival_calls : 0);
	callee->rival = caller;
	if (callee->rival_calls > callee->calls) {
		callee->calls = callee->rival_calls;
		callee->caller = caller;
	}
}

/* Gives each routine its counts and its main caller. */
static enum ctxprof_status add_counts(struct graph *graph,
				      const struct tape *tape,
				      struct ctxprof_error *err)
{
	struct query_call_graph calls = { 0 };
	enum ctxprof_status status =
		query_call_graph_init(&calls, tape, NULL, err);
	const struct profile *nodes = &calls.tape.profile;
	struct routine *caller = NULL, **routines = NULL; /* by function */
	struct walk walk;

	if (status)
		goto done;
	routines = (struct routine **)calloc(nodes->functions.count + 1,
					     sizeof(*routines));
	for (size_t i = 0; routines && i < nodes->functions.count; i++)
		routines[i] = find(graph, nodes->functions.items[i].guid);
	walk_start(&walk, &calls.tape, 0, 0);
	while (routines && walk_next(&walk)) {
		struct routine *routine = routines[walk.node->target];

		if (!walk.depth) {
			caller = routine;
			caller->counts += (double)walk_sum(&walk);
		} else if (walk.node->site != NO_INDEX) {
			add_call(caller, routine,
				 (double)walk_cells(&walk)[QUERY_CALL_COUNT]);
		}
	}
	status = walk_end(&walk, routines, err);
done:
	free((void *)routines);
	query_call_graph_release(&calls);
	return status;
}

static int compare_density(const void *left, const void *right)
{
	const struct routine *a = *(struct routine *const *)left;
	const struct routine *b = *(struct routine *const *)right;
	const int order = COMPARE(b->counts / b->size, a->counts / a->size);

	return order ? order : COMPARE(a->guid, b->guid);
}

static void rank(struct graph *graph)
{
	qsort(graph->ranking, graph->count, sizeof(struct routine *),
	      compare_density);
}

static struct routine *leader_of(struct routine *routine)
{
	while (routine->leader != routine)
		routine = routine->leader = routine->leader->leader;
	return routine;
}

/* `callee` still leads a cluster, since only this call makes it follow. */
static void join_caller(struct routine *callee)
{
	struct routine *head = leader_of(callee->caller);
	const double counts = head->counts + callee->counts;
	const double size = head->size + callee->size;

	if (head == callee || size > MAX_CLUSTER_SIZE ||
	    counts / size * MAX_DILUTION < head->counts / head->size)
		return;
	callee->leader = head;
	head->last->next = callee;
	head->last = callee->last;
	head->counts = counts;
	head->size = size;
}

struct order_list {
	const struct names *names;
	const struct pgo_linked *linked;

	/* Statics of two files may share a symbol, which lld wants to see once.
	 */
	struct names symbols;
};

static bool list_symbol(struct order_list *list, struct span symbol)
{
	/* An order file has no escapes. */
	return !cli_is_printable(symbol) ||
	       names_set(&list->symbols, guid_of(symbol), symbol);
}

static bool list_function(struct order_list *list, uint64_t guid)
{
	const keyed_array *final_of = &list->linked->final_of;
	struct span name = names_get(list->names, guid);
	const struct keyed *final;

	if (!name.text)
		return true;
	name = query_symbol_of(name);
	guid = guid_of(name);
	final = keys_find(final_of, guid);
	if (!final) /* so an optimised binary has it inlined */
		return list->linked->optimised || list_symbol(list, name);
	for (; final < final_of->items + final_of->count && final->key == guid;
	     final++)
		if (!list_symbol(list,
				 names_get(&list->linked->final, final->value)))
			return false;
	return true;
}

/* How early the traces need a function; see list_traced(). */
struct first_use {
	uint64_t guid;
	double lead;
};

static int compare_guids(const void *left, const void *right)
{
	return COMPARE(((const struct first_use *)left)->guid,
		       ((const struct first_use *)right)->guid);
}

static int compare_leads(const void *left, const void *right)
{
	const struct first_use *a = left, *b = right;

	return COMPARE(b->lead, a->lead) ?: compare_guids(a, b);
}

/*
 * By weighted mean position, where a trace that lacks a function has it after
 * the end of the longest. What all runs need early thus comes first.
 */
static bool list_traced(struct order_list *list,
			const struct metadata *metadata)
{
	ARRAY(struct first_use) uses = { 0 };
	struct metadata_entry trace;
	size_t at = 0, end = 0, kept = 0;
	bool fine = true;

	while (metadata_next(metadata, METADATA_TRACE, &at, &trace))
		end = MAX(end, trace.key_count);
	for (at = 0; metadata_next(metadata, METADATA_TRACE, &at, &trace);)
		for (size_t i = 1; fine && i < trace.key_count; i++)
			fine = array_push(&uses,
					  (struct first_use){
						  trace.key[i],
						  (double)trace.values[1] *
							  (double)(end - i) });
	if (!uses.count)
		return fine;
	qsort(uses.items, uses.count, sizeof(*uses.items), compare_guids);
	array_each(use, &uses)
		if (kept && uses.items[kept - 1].guid == use->guid)
			uses.items[kept - 1].lead += use->lead;
		else
			uses.items[kept++] = *use;
	qsort(uses.items, kept, sizeof(*uses.items), compare_leads);
	for (size_t i = 0; fine && i < kept; i++)
		fine = list_function(list, uses.items[i].guid);
	free(uses.items);
	return fine;
}

static bool list_clusters(struct order_list *list, const struct graph *graph)
{
	for (size_t i = 0; i < graph->count; i++) {
		const struct routine *routine = graph->ranking[i];

		if (routine->leader != routine || !(routine->counts > 0))
			continue;
		for (; routine; routine = routine->next)
			if (!list_function(list, routine->guid))
				return false;
	}
	return true;
}

enum ctxprof_status pgo_order_write(const struct tape *tape,
				    const struct pgo_linked *linked, FILE *out,
				    struct ctxprof_error *err)
{
	const struct profile *profile = &tape->profile;
	const size_t most = profile->functions.count + 1;
	struct graph graph = {
		.routines = calloc(most, sizeof(struct routine)),
		.ranking = calloc(most, sizeof(struct routine *)),
	};
	struct order_list list = { .names = &profile->names, .linked = linked };
	const struct names *symbols = &list.symbols;
	enum ctxprof_status status = CTXPROF_OK;

	if (!graph.routines || !graph.ranking) {
		status = fail_nomem(err);
		goto done;
	}
	add_routines(&graph, profile);
	status = add_counts(&graph, tape, err);
	if (status)
		goto done;
	rank(&graph);
	for (size_t i = 0; i < graph.count; i++)
		if (graph.ranking[i]->caller)
			join_caller(graph.ranking[i]);
	rank(&graph);

	if (!list_traced(&list, profile->metadata) ||
	    !list_clusters(&list, &graph))
		status = fail_nomem(err);
	else if (!symbols->list.count && linked->optimised)
		status = fail(
			err, CTXPROF_NOT_FOUND,
			"no function that ran has a symbol in that binary");
	else if (!symbols->list.count)
		status = fail(err, CTXPROF_NOT_FOUND,
			      "no function that ran has a name; run "
			      "'ctxprof-ingest symbols BINARY'");
	for (size_t i = 0; !status && i < symbols->list.count; i++)
		fprintf(out, "%s\n",
			name_text(symbols, &symbols->list.items[i]).text);
done:
	names_release(&list.symbols);
	free(graph.ranking);
	free(graph.routines);
	return status;
}
