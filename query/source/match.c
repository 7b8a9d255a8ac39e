#include "query/source/match.h"

#include <stdlib.h>

/* `maps->site_index` has each site under all of these keys. */
enum site_key {
	BY_CALLEE, /* and rank */
	BY_NUMBER,
	BY_CODE, /* and its own number there */
};

static uint64_t site_key(enum site_key kind, uint64_t a, uint64_t b)
{
	return hash_mix(hash_mix(hash_mix(a, kind), b), 0);
}

static const struct query_site *find_site(const struct query_maps *maps,
					  uint64_t key)
{
	const uint32_t position = key_map_get(&maps->site_index, key);

	return position == NO_INDEX ? NULL : &maps->sites.items[position];
}

static bool add_sites(struct query_maps *maps, const struct query_code *code,
		      uint32_t *next_number)
{
	struct key_map *index = &maps->site_index, ranks = { 0 };
	bool fine = true;

	for (uint32_t i = 0; fine && i < code->callsite_count; i++) {
		const uint32_t spot = code->callsites[i].spot;
		const uint64_t callee = query_spot_callee(code, spot);
		const uint32_t rank = key_map_get(&ranks, callee) + 1;
		const struct query_site added = {
			*next_number, query_spot_location(code, spot), !callee
		};
		const struct query_site *site = key_map_intern(
			index,
			site_key(BY_CALLEE, code->guid, hash_mix(callee, rank)),
			&maps->sites, added);
		const uint32_t position =
			site ? (uint32_t)(site - maps->sites.items) : 0;

		fine = site && key_map_put(&ranks, callee, rank) &&
		       key_map_put(
			       index,
			       site_key(BY_NUMBER, code->guid, site->number),
			       position) &&
		       key_map_put(index, site_key(BY_CODE, (uintptr_t)code, i),
				   position);
		*next_number += fine && site->number == *next_number;
	}
	key_map_release(&ranks);
	return fine;
}

/* Numbers the callsites that a function has in any build, once. */
static void number_sites(struct query_maps *maps, uint64_t guid)
{
	uint32_t next = 0;

	if (find_site(maps, site_key(BY_NUMBER, guid, 0)) ||
	    !query_maps_list(maps))
		return;
	array_each(module, &maps->modules) {
		const struct query_code *code =
			query_maps_code_in(maps, module, guid);

		query_maps_expect(maps, !code || add_sites(maps, code, &next));
	}
}

uint32_t query_match_site(struct query_maps *maps,
			  const struct function *caller, uint32_t site)
{
	const struct query_code *code;
	const struct query_site *common;

	if (query_maps_list(maps) < 2 ||
	    !(code = query_maps_code(maps, caller)))
		return site;
	number_sites(maps, caller->guid);
	common = find_site(maps, site_key(BY_CODE, (uintptr_t)code, site));
	return common ? common->number : site;
}

const struct query_site *query_matched_site(struct query_maps *maps,
					    uint64_t caller, uint32_t number)
{
	number_sites(maps, caller);
	return find_site(maps, site_key(BY_NUMBER, caller, number));
}

static const struct function *caller_of(const struct profile *profile,
					const struct node *call)
{
	return node_function(profile, &profile->nodes.items[call->parent]);
}

enum ctxprof_status query_match_builds(struct query_maps *maps,
				       struct profile *profile,
				       struct ctxprof_error *err)
{
	bool moved = false;

	if (!(profile->series.kind & KIND_CONTEXTUAL))
		return CTXPROF_OK;
	if (query_maps_list(maps) > 1)
		array_each(node, &profile->nodes) {
			const uint32_t site = node->site;

			if (node_is_call(node))
				node->site = query_match_site(
					maps, caller_of(profile, node), site);
			moved |= node->site != site;
		}
	TRY(query_maps_check(maps, err));
	if (moved)
		TRY(profile_sort(profile, err));
	return profile_unify(profile, err);
}

/* A callsite at which a caller was seen to call a callee. */
struct seen_call {
	uint64_t caller, callee, module;
	uint32_t site, common;
};

struct seen_calls {
	struct seen_call *items;
	size_t count;
};

static int compare_pairs(const struct seen_call *a, const struct seen_call *b)
{
	return COMPARE(a->caller, b->caller) ?: COMPARE(a->callee, b->callee);
}

static int compare_calls(const void *left, const void *right)
{
	const struct seen_call *a = left, *b = right;

	return compare_pairs(a, b) ?: COMPARE(a->module, b->module) ?: COMPARE(a->site, b->site);
}

static struct seen_call seen_call_of(const struct profile *profile,
				     const struct node *node)
{
	const struct function *caller = caller_of(profile, node);

	return (struct seen_call){ caller->guid, node_guid(profile, node),
				   caller->shape, node->site, node->site };
}

/* In order, and each once. `items` is NULL when memory is out. */
static struct seen_calls list_calls(const struct profile *profile)
{
	struct seen_calls calls = {
		calloc(profile->nodes.count + 1, sizeof(*calls.items)), 0
	};
	size_t all = 0;

	if (!calls.items)
		return calls;
	array_each(node, &profile->nodes)
		if (node_is_call(node))
			calls.items[all++] = seen_call_of(profile, node);
	qsort(calls.items, all, sizeof(*calls.items), compare_calls);
	for (size_t i = 0; i < all; i++)
		if (!calls.count || compare_calls(&calls.items[calls.count - 1],
						  &calls.items[i]))
			calls.items[calls.count++] = calls.items[i];
	return calls;
}

/* How many calls from `first` on are between the same two functions. */
static size_t run_length(struct seen_calls calls, size_t first,
			 const struct seen_call *pair)
{
	size_t end = first;

	while (end < calls.count && !compare_pairs(&calls.items[end], pair))
		end++;
	return end - first;
}

static void pair_calls(struct seen_calls own, struct seen_calls model)
{
	for (size_t i = 0, j = 0, run; i < own.count; i += run) {
		run = run_length(own, i, &own.items[i]);
		while (j < model.count &&
		       compare_pairs(&model.items[j], &own.items[i]) < 0)
			j++;
		if (run_length(model, j, &own.items[i]) != run)
			continue;
		for (size_t k = 0; k < run; k++)
			if (own.items[i + k].module !=
			    model.items[j + k].module)
				own.items[i + k].common =
					model.items[j + k].site;
	}
}

enum ctxprof_status query_match_by_calls(struct profile *profile,
					 const struct profile *model,
					 struct ctxprof_error *err)
{
	const struct seen_calls own = list_calls(profile),
				others = list_calls(model);
	const bool fine = own.items && others.items;

	if (fine) {
		pair_calls(own, others);
		array_each(node, &profile->nodes) {
			struct seen_call call;
			const struct seen_call *found;

			if (!node_is_call(node))
				continue;
			call = seen_call_of(profile, node);
			found = bsearch(&call, own.items, own.count,
					sizeof(call), compare_calls);
			node->site = found ? found->common : node->site;
		}
	}
	free(own.items);
	free(others.items);
	return fine ? profile_sort(profile, err) : fail_nomem(err);
}
