/*
 * Call-chain clustering, after Ottoni and Maher's C3: from the hottest function
 * down, the cluster of each is put behind that of its main caller. A profile
 * has no code sizes, so a function's number of counters stands in for its size.
 */
#include "base/cli/print.h"
#include "query/pgo/pgo.h"
#include "query/symbol.h"
#include "store/model/calls.h"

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

	struct routine *leader; /* a step towards the first of its cluster */
	struct routine *next;	/* in its cluster */

	/* For a leader, these are those of its whole cluster. */
	struct routine *last;
	double counts, size;
};

struct call {
	uint32_t callee, caller;
	double count;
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
	array_each(node, &profile->nodes)
		if (node_is_context(node))
			find(graph, node_guid(profile, node))->counts +=
				(double)counts_sum(node_cells(profile, node),
						   node_width(profile, node));
}

static int compare_calls(const void *left, const void *right)
{
	const struct call *a = left, *b = right;

	if (a->callee != b->callee)
		return COMPARE(a->callee, b->callee);
	return COMPARE(a->caller, b->caller);
}

static void choose_callers(struct graph *graph, struct call *calls,
			   size_t count)
{
	qsort(calls, count, sizeof(*calls), compare_calls);
	for (size_t i = 0; i < count; i++) {
		struct routine *callee = &graph->routines[calls[i].callee];

		if (i && !compare_calls(&calls[i - 1], &calls[i]))
			calls[i].count += calls[i - 1].count;
		if (calls[i].count > callee->calls) {
			callee->calls = calls[i].count;
			callee->caller = &graph->routines[calls[i].caller];
		}
	}
}

static bool add_calls(struct graph *graph, const struct profile *profile)
{
	const struct node *nodes = profile->nodes.items;
	struct call *calls = calloc(profile->nodes.count + 1, sizeof(*calls));
	uint64_t *counts = profile_calls(profile);
	const bool fine = calls && counts;
	size_t count = 0;

	for (size_t i = 0; fine && i < profile->nodes.count; i++) {
		const struct routine *callee, *caller;

		if (!counts[i])
			continue;
		callee = find(graph, node_guid(profile, &nodes[i]));
		caller = find(graph,
			      node_guid(profile, &nodes[nodes[i].parent]));
		if (callee && callee != caller)
			calls[count++] = (struct call){
				(uint32_t)(callee - graph->routines),
				(uint32_t)(caller - graph->routines),
				(double)counts[i],
			};
	}
	if (fine)
		choose_callers(graph, calls, count);
	free(counts);
	free(calls);
	return fine;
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

enum ctxprof_status pgo_order_write(const struct profile *profile,
				    const struct pgo_linked *linked, FILE *out,
				    struct ctxprof_error *err)
{
	const size_t most = profile->functions.count + 1;
	struct graph graph = {
		.routines = calloc(most, sizeof(struct routine)),
		.ranking = calloc(most, sizeof(struct routine *)),
	};
	struct order_list list = { .names = &profile->names, .linked = linked };
	const struct names *symbols = &list.symbols;
	enum ctxprof_status status = CTXPROF_OK;

	if (graph.routines && graph.ranking)
		add_routines(&graph, profile);
	if (!graph.routines || !graph.ranking || !add_calls(&graph, profile)) {
		status = fail_nomem(err);
		goto done;
	}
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
