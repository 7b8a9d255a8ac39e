#include "store/format/instrprof/foreign.h"

#include "store/format/instrprof/export.h"

#include <stdlib.h>

/* The key of a METADATA_FOREIGN_CALL. */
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
	return COMPARE(((const struct instrprof_foreign_call *)a)->address,
		       ((const struct instrprof_foreign_call *)b)->address);
}

/* The first record with an address names all calls to it. */
static void name_callees(struct instrprof_foreign_call *calls, size_t count,
			 const struct instrprof_segment *segment)
{
	for (size_t i = 0; i < segment->header[PROFRAW_RECORDS]; i++) {
		const struct instrprof_foreign_call wanted = {
			.address = instrprof_segment_address(segment, i)
		};
		struct instrprof_foreign_call *call =
			wanted.address ? bsearch(&wanted, calls, count,
						 sizeof(wanted), compare_calls)
				       : NULL;

		if (!call || call->guid)
			continue;
		while (call > calls && call[-1].address == wanted.address)
			call--;
		for (; call < calls + count && call->address == wanted.address;
		     call++)
			call->guid = instrprof_segment_guid(segment, i);
	}
}

bool instrprof_foreign_add(struct profile *profile,
			   struct instrprof_foreign_call *calls, size_t count,
			   const struct instrprof_segment *segments,
			   size_t segment_count)
{
	if (!count)
		return true;
	qsort(calls, count, sizeof(*calls), compare_calls);
	for (size_t i = 0; i < segment_count; i++)
		name_callees(calls, count, &segments[i]);
	for (size_t i = 0; i < count; i++) {
		const struct node *tally =
			&profile->nodes.items[calls[i].tally];
		const struct function *caller = node_function(
			profile, &profile->nodes.items[tally->parent]);
		const uint64_t key[KEY_WORDS] = {
			[CALLER] = caller->guid, [CALLEE] = calls[i].guid,
			[HASH] = caller->shape,	 [COUNTERS] = caller->counters,
			[SITE] = tally->site,
		};
		const struct metadata_entry entry = {
			METADATA_FOREIGN_CALL, key, KEY_WORDS,
			node_cells(profile, tally), 1
		};

		if (calls[i].guid && !metadata_add(&profile->metadata, &entry))
			return false;
	}
	return true;
}

static int compare_functions(const void *key, const void *item)
{
	const struct function *function = item;
	const uint64_t *words = key;

	return COMPARE(words[CALLER], function->guid)
		       ?: COMPARE(words[HASH], function->shape)
		       ?: COMPARE(words[COUNTERS], function->counters)
		       ?: -(function->mark != MARK_NONE);
}

/* Moves an entry's count from the target 0 to its callee. */
static bool resolve(struct profile *profile, const struct metadata_entry *entry)
{
	const struct function *caller = bsearch(
		entry->key, profile->functions.items, profile->functions.count,
		sizeof(*caller), compare_functions);
	struct node node = { .kind = NODE_FLAT, .parent = NO_INDEX };
	uint64_t count, *unnamed;
	uint32_t place;

	if (!caller)
		return true;
	node.target = (uint64_t)(caller - profile->functions.items);
	place = profile_intern_node(profile, &node);
	if (place == NO_INDEX)
		return false;
	node = (struct node){ .kind = NODE_VALUE_CALL,
			      .parent = place,
			      .site = (uint32_t)entry->key[SITE] };
	place = profile_intern_node(profile, &node);
	if (place == NO_INDEX)
		return false;
	unnamed = node_cells(profile, &profile->nodes.items[place]);
	count = entry->values[0] < *unnamed ? entry->values[0] : *unnamed;
	*unnamed -= count;
	node.target = entry->key[CALLEE];
	return profile_count(profile, &node, &count) != NO_INDEX;
}

enum ctxprof_status instrprof_resolve_calls(struct profile *sorted,
					    struct ctxprof_error *err)
{
	struct metadata_entry entry;
	size_t at = 0;

	while (sorted->functions.count &&
	       metadata_next(sorted->metadata, METADATA_FOREIGN_CALL, &at,
			     &entry))
		if (!resolve(sorted, &entry))
			return fail_nomem(err);
	return profile_sort(sorted, err);
}
