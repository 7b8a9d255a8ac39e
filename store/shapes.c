/* Telling the shapes of a function apart, and adding those that are alike. */
#include "store/scope.h"

#include <inttypes.h>
#include <stdio.h>

/* Replaces the view's totals with the scope's own, which have their hashes. */
static enum ctxprof_status add_alike(struct scope *scope,
				     const struct db_total *totals,
				     size_t count, struct ctxprof_error *err)
{
	scope->totals.count = scope->sums.count = 0;
	if (!array_reserve(&scope->totals, count))
		return fail_nomem(err);
	if (count > 1) {
		size_t cells = 0;

		for (size_t i = 0; i < count; i++)
			cells += totals[i].function.counters;
		if (!array_reserve(&scope->sums, cells))
			return fail_nomem(err);
	}
	for (size_t i = 0; i < count; i++) {
		struct db_total *to = scope->totals.items;
		struct db_total *next = &to[scope->totals.count];
		const size_t length = totals[i].function.counters;
		uint64_t *sum;

		*next = totals[i];
		if (scope->kind & KIND_CONTEXTUAL)
			TRY(db_snapshot_hash(scope->snapshot, &next->function,
					     err));
		while (!function_alike(&to->function, &next->function))
			to++;
		if (to == next) {
			scope->totals.count++;
			continue;
		}
		sum = &scope->sums.items[scope->sums.count];
		scope->sums.count += length;
		memcpy(sum, to->counters, length * sizeof(*sum));
		counts_add(sum, next->counters, length);
		to->counters = sum;
	}
	return CTXPROF_OK;
}

static enum ctxprof_status mismatch(const struct scope *scope, uint64_t guid,
				    uint64_t wanted, struct ctxprof_error *err)
{
	const char *separator = "";

	error_set(err, CTXPROF_MISMATCH,
		  "hash mismatch: function 0x%016" PRIx64
		  " has no hash 0x%016" PRIx64 "; it has ",
		  guid, wanted);
	array_each(total, &scope->totals) {
		const size_t used = strlen(err->message);
		char text[32] = "an unknown hash";
		uint64_t hash;

		if (function_hash(&total->function, scope->kind, &hash))
			snprintf(text, sizeof(text), "0x%016" PRIx64, hash);
		snprintf(err->message + used, sizeof(err->message) - used,
			 "%s%s", separator, text);
		separator = ", ";
	}
	return CTXPROF_MISMATCH;
}

static bool has_hash(const struct scope *scope, const struct db_total *total,
		     const uint64_t *wanted)
{
	uint64_t hash;

	return !wanted ||
	       (function_hash(&total->function, scope->kind, &hash) &&
		hash == *wanted);
}

enum ctxprof_status scope_lookup(struct scope *scope, uint64_t guid,
				 const uint64_t *hash,
				 const struct db_total **totals, size_t *count,
				 struct ctxprof_error *err)
{
	TRY(db_view_lookup(scope->view, guid, totals, count, err));
	if (!*count)
		return fail(err, CTXPROF_NOT_FOUND,
			    "unknown function: no profile has GUID "
			    "0x%016" PRIx64,
			    guid);
	if (*count == 1 && !(scope->kind & KIND_CONTEXTUAL) &&
	    has_hash(scope, *totals, hash))
		return CTXPROF_OK;

	TRY(add_alike(scope, *totals, *count, err));
	*totals = scope->totals.items;
	*count = 0;
	array_each(total, &scope->totals)
		if (has_hash(scope, total, hash))
			scope->totals.items[(*count)++] = *total;
	return *count || !hash ? CTXPROF_OK : mismatch(scope, guid, *hash, err);
}

enum ctxprof_status profile_unify(struct profile *profile,
				  struct ctxprof_error *err)
{
	struct profile distinct = { 0 };
	size_t hashed = 0;
	bool repeats, failed = false;

	array_each(function, &profile->functions) {
		struct function code = *function;

		if (!function->hashed)
			continue;
		hashed++;
		code.shape = code.hash;
		failed |= profile_intern_function(&distinct, &code) == NO_INDEX;
	}
	repeats = distinct.functions.count < hashed;
	profile_release(&distinct);
	if (failed)
		return fail_nomem(err);
	if (!repeats)
		return CTXPROF_OK;
	array_each(function, &profile->functions)
		if (function->hashed)
			function->shape = function->hash;
	return profile_sort(profile, err);
}
