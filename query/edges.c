#include "query/edges.h"

#include "query/csir.h"
#include "query/source/evidence.h"
#include "query/source/match.h"
#include "store/model/calls.h"

#include <stdlib.h>
#include <sys/param.h>

/* The function's contexts with all below them, and what follows from those. */
struct slice {
	struct profile profile;
	struct query_weight *weights;
	uint64_t *calls;
	bool *outermost;
};

static void slice_release(struct slice *slice)
{
	profile_release(&slice->profile);
	free(slice->weights);
	free(slice->calls);
	free(slice->outermost);
}

static enum ctxprof_status load(struct query_edges *edges, struct slice *slice,
				unsigned flags, struct ctxprof_error *err)
{
	struct scope *scope = edges->maps->scope;
	uint64_t entries[2] = { 0 }; /* of plain and of CSIR records */
	const struct db_total *totals;
	size_t count;

	TRY(db_view_lookup(scope->view, edges->guid, &totals, &count, err));
	for (size_t i = 0; i < count; i++)
		counts_add(&entries[query_function_is_csir(&totals[i].function,
							   scope->kind)],
			   totals[i].counters, 1);
	edges->entries = entries[0] ?: entries[1];
	return db_view_load_function(scope->view, edges->guid,
				     flags | DB_LOAD_SUBTREES | DB_LOAD_HASHES,
				     &slice->profile, err);
}

static enum ctxprof_status weigh(struct query_edges *edges, struct slice *slice,
				 struct ctxprof_error *err)
{
	struct profile *profile = &slice->profile;

	TRY(query_match_builds(edges->maps, profile, err));
	TRY(query_weigh(edges->maps, profile, &slice->weights, err));
	slice->calls = profile_calls(profile);
	slice->outermost = query_outermost(profile);
	if (!slice->calls || !slice->outermost)
		return fail_nomem(err);
	for (size_t i = 0; i < profile->nodes.count; i++)
		if (slice->outermost[i] &&
		    node_guid(profile, &profile->nodes.items[i]) == edges->guid)
			counts_add(&edges->weight,
				   &slice->weights[i].all[edges->measure], 1);
	return CTXPROF_OK;
}

static uint64_t caller_of(const struct profile *profile,
			  const struct node *node)
{
	return node_guid(profile, &profile->nodes.items[node->parent]);
}

static bool add_edge(struct query_edges *edges, const struct slice *slice,
		     size_t position, uint64_t other, uint64_t weight)
{
	const struct node *node = &slice->profile.nodes.items[position];
	const struct query_site *site =
		node_is_call(node)
			? query_matched_site(edges->maps,
					     caller_of(&slice->profile, node),
					     node->site)
			: NULL;
	struct query_edge edge = {
		.other = other,
		.site = node->site,
		.calls = slice->calls[position],
		.weight = weight,
		.indirect = node->kind == NODE_VALUE_CALL ||
			    (site && site->indirect),
	};

	if (site)
		edge.location = site->location;
	if (node_is_call(node) && !node_is_context(node))
		edge.linked = edge.calls;
	return (!edge.calls && !weight) || array_push(&edges->list, edge);
}

static int compare_edges(const void *left, const void *right)
{
	const struct query_edge *a = left, *b = right;

	return COMPARE(a->site, b->site) ?: COMPARE(a->other, b->other) ?: COMPARE(a->location.line, b->location.line);
}

/* Sorts the list, and adds up the edges of different contexts. */
static void combine(struct query_edges *edges)
{
	struct query_edge *last = edges->list.items;

	if (!edges->list.count)
		return;
	qsort(last, edges->list.count, sizeof(*last), compare_edges);
	for (size_t i = 1; i < edges->list.count; i++) {
		const struct query_edge *next = &edges->list.items[i];

		if (compare_edges(last, next)) {
			*++last = *next;
			continue;
		}
		last->calls = count_add(last->calls, next->calls);
		last->linked = count_add(last->linked, next->linked);
		last->weight = count_add(last->weight, next->weight);
	}
	edges->list.count = (size_t)(last - edges->list.items) + 1;
}

/* Whether it is a link whose calls were counted as entries of a root. */
static bool enters_root(const struct profile *profile, const struct node *link)
{
	const uint32_t ancestor = link_ancestor(profile, link);

	return link->kind == NODE_LINK_ROOT ||
	       (ancestor != NO_INDEX &&
		profile->nodes.items[ancestor].kind == NODE_ROOT);
}

static enum ctxprof_status list_callers(struct query_edges *edges,
					const struct slice *slice,
					struct ctxprof_error *err)
{
	const struct profile *profile = &slice->profile;
	struct query_edge *as_root = &edges->as_root;
	uint64_t root_links = 0, known = 0;

	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];
		const uint64_t weight =
			slice->outermost[i]
				? slice->weights[i].all[edges->measure]
				: 0;

		if (node_guid(profile, node) != edges->guid)
			continue;
		if (enters_root(profile, node))
			root_links = count_add(root_links, slice->calls[i]);
		if (node->kind == NODE_ROOT) {
			counts_add(&as_root->calls, node_cells(profile, node),
				   1);
			as_root->weight = count_add(as_root->weight, weight);
		} else if (node->kind != NODE_CALL && !node_is_edge(node)) {
			counts_add(&edges->unknown.weight, &weight, 1);
		} else if (add_edge(edges, slice, i, caller_of(profile, node),
				    weight)) {
			known = count_add(known, slice->calls[i]);
		} else {
			return fail_nomem(err);
		}
	}
	as_root->calls -= MIN(as_root->calls, root_links);
	known = count_add(known, as_root->calls);
	if (!kind_has_entries(profile->series.kind) || known > edges->entries)
		edges->entries = known;
	edges->unknown.calls = edges->entries - known;
	combine(edges);
	return CTXPROF_OK;
}

enum ctxprof_status query_find_callers(struct query_edges *edges,
				       struct ctxprof_error *err)
{
	struct slice slice = { 0 };
	const enum ctxprof_status status = load(edges, &slice, DB_LOAD_EDGES, err)
		?: weigh(edges, &slice, err) ?: list_callers(edges, &slice, err);

	slice_release(&slice);
	return status;
}

/* Adds an edge for each call of a shape that ran, as if none left a node. */
static bool add_sites(struct query_edges *edges,
		      const struct function *function,
		      const struct query_flow *flow)
{
	const struct query_code *code = flow->code;

	for (uint32_t spot = 0, site = 0; spot < code->spot_count; spot++) {
		const uint32_t kind = code->spots[spot].kind;
		struct query_edge edge = { .site = NO_INDEX,
					   .calls = flow->spots.items[spot],
					   .uncounted = true };

		if (kind != RAW_SPOT_CALL && kind != RAW_SPOT_COPY)
			continue;
		edge.other = query_spot_callee(code, spot);
		edge.location = query_spot_location(code, spot);
		edge.indirect = !edge.other;
		if (kind == RAW_SPOT_CALL) {
			const struct query_site *common;

			edge.site =
				query_match_site(edges->maps, function, site++);
			common = query_matched_site(edges->maps, code->guid,
						    edge.site);
			edge.location =
				common ? common->location : edge.location;
		}
		if (edge.calls && edge.calls != QUERY_UNKNOWN &&
		    !array_push(&edges->list, edge))
			return false;
	}
	return true;
}

/* A call into code that is not instrumented has the count of its block. */
static enum ctxprof_status list_sites(struct query_edges *edges,
				      const struct profile *profile,
				      struct ctxprof_error *err)
{
	struct arena arena = { 0 };
	struct query_flow flow = { 0 };
	const struct tape loaded = tape_over(profile);
	const struct query_evidence *all =
		query_gather_evidence(edges->maps, &loaded, NULL, &arena);

	for (size_t i = 0; all && i < profile->functions.count; i++)
		if (all[i].code && all[i].code->guid == edges->guid)
			query_maps_expect(
				edges->maps,
				query_flow_solve(&flow, all[i].code,
						 all[i].counters) &&
					query_flow_count_spots(
						&flow, all[i].sites,
						all[i].elsewhere) &&
					add_sites(edges,
						  &profile->functions.items[i],
						  &flow));
	query_flow_release(&flow);
	arena_release(&arena);
	combine(edges);
	return query_maps_check(edges->maps, err);
}

/* Leaves of each of the first `sites` edges the calls that no node explains. */
static void subtract_counted(struct query_edges *edges, size_t sites)
{
	struct query_edge *list = edges->list.items;
	size_t kept = 0;

	for (size_t i = sites; i < edges->list.count; i++) {
		struct query_edge key = list[i], *site;

		key.other = key.indirect ? 0 : key.other;
		site = bsearch(&key, list, sites, sizeof(key), compare_edges);
		if (site)
			site->calls -= key.indirect
					       ? MIN(site->calls, key.calls)
					       : site->calls;
	}
	for (size_t i = 0; i < edges->list.count; i++)
		if (list[i].calls || list[i].weight)
			list[kept++] = list[i];
	edges->list.count = kept;
}

struct table_search {
	struct query_edges *edges;
	bool found;
};

static enum ctxprof_status mark_indirect(void *context,
					 const struct definition *definition,
					 struct ctxprof_error *err)
{
	struct table_search *search = context;

	(void)err;
	if (definition->guid != search->edges->guid || search->found)
		return CTXPROF_OK;
	search->found = true;
	for (size_t i = 0; i < definition->raw->indirect_sites; i++)
		array_each(edge, &search->edges->list)
			edge->indirect |=
				edge->site ==
				load32(definition->raw->indirect + 4 * i);
	return CTXPROF_OK;
}

/* Without a source map the table tells, and without that only several targets.
 */
static enum ctxprof_status find_indirect(struct query_edges *edges,
					 struct ctxprof_error *err)
{
	struct table_search search = { .edges = edges };
	struct query_edge *list = edges->list.items;

	if (query_maps_uses(edges->maps, edges->guid) & SOURCE_DEFINED)
		return CTXPROF_OK;
	TRY(scope_each_definition(edges->maps->scope, mark_indirect, &search,
				  err));
	/* In another build, the number may be another callsite's. */
	if (search.found || scope_builds(edges->maps->scope) > 1)
		return CTXPROF_OK;
	for (size_t i = 1; i < edges->list.count; i++)
		if (list[i].site == list[i - 1].site)
			list[i].indirect = list[i - 1].indirect = true;
	return CTXPROF_OK;
}

static enum ctxprof_status list_callees(struct query_edges *edges,
					const struct slice *slice,
					struct ctxprof_error *err)
{
	const struct profile *profile = &slice->profile;
	const size_t sites = edges->list.count;

	for (size_t i = 0; i < profile->nodes.count; i++) {
		const struct node *node = &profile->nodes.items[i];

		if ((node->kind == NODE_CALL || node_is_edge(node)) &&
		    caller_of(profile, node) == edges->guid &&
		    !add_edge(edges, slice, i, node_guid(profile, node),
			      slice->outermost[node->parent]
				      ? slice->weights[i].all[edges->measure]
				      : 0))
			return fail_nomem(err);
	}
	if (sites)
		subtract_counted(edges, sites);
	combine(edges);
	return find_indirect(edges, err);
}

enum ctxprof_status query_find_callees(struct query_edges *edges,
				       struct ctxprof_error *err)
{
	const bool mapped = query_maps_list(edges->maps);
	struct slice slice = { 0 };
	enum ctxprof_status status =
		load(edges, &slice, mapped ? DB_LOAD_LINKED : 0, err);

	if (!status && mapped)
		status = list_sites(edges, &slice.profile, err);
	status = status ?: weigh(edges, &slice, err) ?: list_callees(edges, &slice, err);
	slice_release(&slice);
	return status;
}
