#include "store/format/llvm/foreign.h"

#include "store/format/llvm/export.h"

#include <stdlib.h>

/* The key of a CTXPROF_FACT_FOREIGN_CALL. */
enum {
	CALLER,
	CALLEE,
	HASH,
	COUNTERS,
	SITE,
	KEY_WORDS
};

static int compare_calls(const void *a, const void *b)
{
	return CTXPROF_COMPARE(
		((const struct ctxprof_foreign_call *)a)->address,
		((const struct ctxprof_foreign_call *)b)->address);
}

/* The first record with an address names all calls to it. */
static void name_callees(struct ctxprof_foreign_call *calls, size_t count,
			 const struct ctxprof_segment *segment)
{
	for (size_t i = 0; i < segment->header[CTXPROF_PROFRAW_RECORDS]; i++) {
		const struct ctxprof_foreign_call wanted = {
			.address = ctxprof_segment_address(segment, i)
		};
		struct ctxprof_foreign_call *call =
			wanted.address ? bsearch(&wanted, calls, count,
						 sizeof(wanted), compare_calls)
				       : NULL;

		if (!call || call->guid)
			continue;
		while (call > calls && call[-1].address == wanted.address)
			call--;
		for (; call < calls + count && call->address == wanted.address;
		     call++)
			call->guid = ctxprof_segment_guid(segment, i);
	}
}

bool ctxprof_foreign_add(struct ctxprof_profile *profile,
			 struct ctxprof_foreign_call *calls, size_t count,
			 const struct ctxprof_segment *segments,
			 size_t segment_count)
{
	if (!count)
		return true;
	qsort(calls, count, sizeof(*calls), compare_calls);
	for (size_t i = 0; i < segment_count; i++)
		name_callees(calls, count, &segments[i]);
	for (size_t i = 0; i < count; i++) {
		const struct ctxprof_node *tally =
			&profile->nodes.items[calls[i].tally];
		const struct ctxprof_function *caller = ctxprof_node_function(
			profile, &profile->nodes.items[tally->parent]);
		const uint64_t key[KEY_WORDS] = {
			[CALLER] = caller->guid, [CALLEE] = calls[i].guid,
			[HASH] = caller->shape,	 [COUNTERS] = caller->counters,
			[SITE] = tally->site,
		};
		const struct ctxprof_fact fact = {
			CTXPROF_FACT_FOREIGN_CALL, key, KEY_WORDS,
			ctxprof_node_cells(profile, tally), 1
		};

		if (calls[i].guid && !ctxprof_annex_add(&profile->annex, &fact))
			return false;
	}
	return true;
}

static int compare_functions(const void *key, const void *item)
{
	const struct ctxprof_function *function = item;
	const uint64_t *words = key;

	return CTXPROF_COMPARE(words[CALLER], function->guid)
		       ?: CTXPROF_COMPARE(words[HASH], function->shape)
		       ?: CTXPROF_COMPARE(words[COUNTERS], function->counters)
		       ?: -(function->mark != CTXPROF_MARK_NONE);
}

/* Moves a fact's count from the target 0 to its callee. */
static bool resolve(struct ctxprof_profile *profile,
		    const struct ctxprof_fact *fact)
{
	const struct ctxprof_function *caller = bsearch(
		fact->key, profile->functions.items, profile->functions.count,
		sizeof(*caller), compare_functions);
	struct ctxprof_node node = { .kind = CTXPROF_NODE_FLAT,
				     .parent = CTXPROF_NONE };
	uint64_t count, *unnamed;
	uint32_t place;

	if (!caller)
		return true;
	node.target = (uint64_t)(caller - profile->functions.items);
	place = ctxprof_profile_intern_node(profile, &node);
	if (place == CTXPROF_NONE)
		return false;
	node = (struct ctxprof_node){ .kind = CTXPROF_NODE_VALUE_CALL,
				      .parent = place,
				      .site = (uint32_t)fact->key[SITE] };
	place = ctxprof_profile_intern_node(profile, &node);
	if (place == CTXPROF_NONE)
		return false;
	unnamed = ctxprof_node_cells(profile, &profile->nodes.items[place]);
	count = fact->values[0] < *unnamed ? fact->values[0] : *unnamed;
	*unnamed -= count;
	node.target = fact->key[CALLEE];
	return ctxprof_profile_count(profile, &node, &count) != CTXPROF_NONE;
}

enum ctxprof_status
ctxprof_profile_resolve_calls(struct ctxprof_profile *sorted,
			      struct ctxprof_error *err)
{
	struct ctxprof_fact fact;
	size_t at = 0;

	while (sorted->functions.count &&
	       ctxprof_annex_next(sorted->annex, CTXPROF_FACT_FOREIGN_CALL, &at,
				  &fact))
		if (!resolve(sorted, &fact))
			return ctxprof_fail_nomem(err);
	return ctxprof_profile_sort(sorted, err);
}
