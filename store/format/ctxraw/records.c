/* The records of an ordinary profile, as a section of a roll-up. */
#include "runtime/raw/packed.h"
#include "store/format/ctxraw/ctxraw.h"

#include <stdlib.h>

/* The words that start a function, and those of one of its tallies. */
enum {
	WORD_GUID,
	WORD_HASH,
	WORD_COUNTERS,
	WORD_MARK,
	WORD_SITES,
	WORD_BITMAP = WORD_SITES + VALUE_KINDS,
	WORD_TALLIES,
	FUNCTION_WORDS,
	TALLY_WORDS = 4,
};

typedef ARRAY(uint64_t) word_array;

static bool put_words(word_array *words, const uint64_t *from, size_t count)
{
	if (!array_reserve(words, count))
		return false;
	memcpy(words->items + words->count, from, count * sizeof(*from));
	words->count += count;
	return true;
}

static bool put_record(word_array *words, const struct profile *profile,
		       uint32_t flat)
{
	const struct node *node = &profile->nodes.items[flat];
	const struct function *function = node_function(profile, node);
	const uint32_t *sites = function->value_sites;
	const uint64_t head[FUNCTION_WORDS] = {
		function->guid,
		function->shape,
		function->counters,
		function->mark,
		sites[0],
		sites[1],
		sites[2],
		function->bitmap_bytes,
		profile->ends[flat] - flat - 1,
	};
	bool done =
		put_words(words, head, FUNCTION_WORDS) &&
		put_words(words, node_cells(profile, node), function->counters);

	each_child(child, profile, flat) {
		const struct node *tally = &profile->nodes.items[child];
		const uint64_t fields[TALLY_WORDS] = {
			tally->kind - NODE_VALUE_CALL, tally->site,
			tally->target, *node_cells(profile, tally)
		};

		done = done && put_words(words, fields, TALLY_WORDS);
	}
	return done;
}

bool ctxraw_records_encode(const struct profile *sorted, struct buffer *out)
{
	word_array words = { 0 };
	bool done = array_push(&words, sorted->series.kind);
	uint8_t *list = NULL;

	each_child(flat, sorted, NO_INDEX)
		done = done && put_record(&words, sorted, flat);
	buffer_put64(out, words.count);
	if (done)
		list = buffer_extend(out, raw_packed_max(words.count) +
						  RAW_PACKED_SLACK);
	if (list) {
		struct raw_packer packer = raw_packer_start(list, words.count);

		raw_packer_put(&packer, words.items, words.count);
		out->size = (size_t)(packer.values - out->data);
	}
	free(words.items);
	return list && !out->failed;
}

static enum ctxprof_status expected(const char *what, struct ctxprof_error *err)
{
	return fail(err, CTXPROF_CORRUPT, "ordinary records: expected %s",
		    what);
}

static enum ctxprof_status take_function(struct function *function,
					 const uint64_t *head,
					 struct ctxprof_error *err)
{
	TRY(check_limit("counters in one function", head[WORD_COUNTERS],
			MAX_COUNTERS, err));
	TRY(check_limit("bytes in a bitmap", head[WORD_BITMAP], MAX_COUNTERS,
			err));
	if (!head[WORD_COUNTERS] || head[WORD_MARK] > MARK_HOT)
		return expected("a function with counters and a known mark",
				err);
	*function = (struct function){
		.guid = head[WORD_GUID],
		.shape = head[WORD_HASH],
		.counters = (uint32_t)head[WORD_COUNTERS],
		.mark = (uint32_t)head[WORD_MARK],
		.bitmap_bytes = (uint32_t)head[WORD_BITMAP],
	};
	for (int kind = 0; kind < VALUE_KINDS; kind++) {
		const uint64_t sites = head[WORD_SITES + kind];

		TRY(check_limit("value sites", sites, MAX_SITES, err));
		function->value_sites[kind] = (uint32_t)sites;
	}
	return CTXPROF_OK;
}

static enum ctxprof_status take_tally(struct profile *profile,
				      const struct function *function,
				      uint32_t flat, const uint64_t *fields,
				      struct ctxprof_error *err)
{
	const uint64_t kind = fields[0], site = fields[1], target = fields[2];
	const struct node tally = { .target = target,
				    .parent = flat,
				    .site = (uint32_t)site,
				    .kind = NODE_VALUE_CALL + (uint32_t)kind };

	_Static_assert(NODE_VALUE_CALL + VALUE_KINDS == NODE_BIT,
		       "bits follow the values");
	if (kind < VALUE_KINDS ? site >= function->value_sites[kind]
			       : kind > VALUE_KINDS || site ||
					 target / 8 >= function->bitmap_bytes)
		return expected("a value site or bit that its function has",
				err);
	return profile_append(profile, &tally, &fields[3], 1) == NO_INDEX
		       ? fail_nomem(err)
		       : CTXPROF_OK;
}

static enum ctxprof_status take_record(struct profile *profile,
				       const uint64_t **at, const uint64_t *end,
				       struct ctxprof_error *err)
{
	const struct node node = { .target = profile->functions.count,
				   .parent = NO_INDEX,
				   .kind = NODE_FLAT };
	const uint64_t *head = *at;
	size_t left = (size_t)(end - head);
	struct function function;
	uint32_t flat;

	if (left < FUNCTION_WORDS)
		return expected("a whole function", err);
	left -= FUNCTION_WORDS;
	TRY(take_function(&function, head, err));
	if (function.counters > left ||
	    head[WORD_TALLIES] > (left - function.counters) / TALLY_WORDS)
		return expected("all of a function's counts", err);
	if (!array_push(&profile->functions, function))
		return fail_nomem(err);
	flat = profile_append(profile, &node, head + FUNCTION_WORDS,
			      function.counters);
	if (flat == NO_INDEX)
		return fail_nomem(err);
	*at += FUNCTION_WORDS + function.counters;
	for (uint64_t i = 0; i < head[WORD_TALLIES]; i++, *at += TALLY_WORDS)
		TRY(take_tally(profile, &function, flat, *at, err));
	return check_limit("functions", profile->functions.count, MAX_FUNCTIONS,
			   err);
}

enum ctxprof_status ctxraw_records_decode(struct profile *profile,
					  struct bytes bytes,
					  struct ctxprof_error *err)
{
	struct cursor from = { .bytes = bytes };
	const uint64_t count = cursor_take64(&from);
	const uint8_t *list = bytes.data + from.offset;
	enum ctxprof_status status = CTXPROF_OK;
	word_array words = { 0 };
	struct raw_packed packed;

	if (!profile_is_rollup(profile) || profile->functions.count ||
	    profile->nodes.count)
		return expected("them once, in a roll-up without trees", err);
	TRY(check_limit("values in the records", count, MAX_CELLS, err));
	if (!count || raw_packed_min(count) > cursor_left(&from) ||
	    raw_packed_size(list, count) != cursor_left(&from))
		return expected("as many bytes as their codes call for", err);
	if (!array_reserve(&words, count))
		return fail_nomem(err);
	packed = raw_packed_start(list, count);
	raw_packed_get(words.items, &packed, count);
	profile->series.kind = (uint32_t)words.items[0];
	if (words.items[0] >= UINT64_C(2) * KIND_TEMPORAL)
		status = expected("the kind of an ordinary profile", err);
	for (const uint64_t *at = words.items + 1;
	     !status && at < words.items + count;)
		status = take_record(profile, &at, words.items + count, err);
	free(words.items);
	return status;
}
