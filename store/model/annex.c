#include "store/model/annex.h"

#include "store/base/array.h"
#include "store/model/annex_memprof.h"
#include "store/model/count.h"

#include <stdlib.h>
#include <xxhash.h>

/* In `words`, a fact is a head word, its key, and its values. */
#define COUNT_BITS 28
#define COUNT_MASK ((UINT64_C(1) << COUNT_BITS) - 1)

struct ctxprof_annex {
	CTXPROF_ARRAY(uint64_t) words;
	CTXPROF_ARRAY(size_t) starts; /* of the facts in `words` */
};

static struct ctxprof_fact unpack(const uint64_t *head)
{
	const size_t key_count = *head >> COUNT_BITS & COUNT_MASK;

	return (struct ctxprof_fact){
		.topic = (enum ctxprof_topic)(*head >> 2 * COUNT_BITS),
		.key = head + 1,
		.key_count = key_count,
		.values = head + 1 + key_count,
		.value_count = *head & COUNT_MASK,
	};
}

static size_t fact_count(const struct ctxprof_annex *annex)
{
	return annex ? annex->starts.count : 0;
}

/* Outside the annex, gives a fact that sorts after all others. */
static struct ctxprof_fact fact_at(const struct ctxprof_annex *annex,
				   size_t position)
{
	if (!annex || position >= annex->starts.count)
		return (struct ctxprof_fact){ .topic = CTXPROF_TOPICS };
	return unpack(annex->words.items + annex->starts.items[position]);
}

static uint64_t *values_at(struct ctxprof_annex *annex, size_t position)
{
	return (uint64_t *)fact_at(annex, position).values;
}

static int compare(const struct ctxprof_fact *a, const struct ctxprof_fact *b)
{
	if (a->topic != b->topic)
		return CTXPROF_COMPARE(a->topic, b->topic);
	for (size_t i = 0; i < a->key_count && i < b->key_count; i++)
		if (a->key[i] != b->key[i])
			return CTXPROF_COMPARE(a->key[i], b->key[i]);
	return CTXPROF_COMPARE(a->key_count, b->key_count);
}

/* The position of the first fact that does not sort before `wanted`. */
static size_t lower_bound(const struct ctxprof_annex *annex,
			  const struct ctxprof_fact *wanted)
{
	size_t low = 0, high = fact_count(annex);

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct ctxprof_fact fact = fact_at(annex, middle);

		if (compare(&fact, wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static size_t topic_start(const struct ctxprof_annex *annex,
			  enum ctxprof_topic topic)
{
	return lower_bound(annex, &(struct ctxprof_fact){ .topic = topic });
}

size_t ctxprof_annex_seek(const struct ctxprof_annex *annex,
			  enum ctxprof_topic topic, uint64_t word)
{
	return lower_bound(annex, &(struct ctxprof_fact){ .topic = topic,
							  .key = &word,
							  .key_count = 1 });
}

size_t ctxprof_annex_count(const struct ctxprof_annex *annex,
			   enum ctxprof_topic topic)
{
	return topic_start(annex, topic + 1) - topic_start(annex, topic);
}

bool ctxprof_annex_has_memprof(const struct ctxprof_annex *annex)
{
	return topic_start(annex, CTXPROF_FACT_ALLOCATION) < fact_count(annex);
}

bool ctxprof_annex_next(const struct ctxprof_annex *annex,
			enum ctxprof_topic topic, size_t *position,
			struct ctxprof_fact *fact)
{
	if (!*position)
		*position = topic_start(annex, topic);
	*fact = fact_at(annex, (*position)++);
	return fact->topic == topic;
}

static bool append(struct ctxprof_annex *annex, const struct ctxprof_fact *fact)
{
	const size_t size = 1 + fact->key_count + fact->value_count;
	uint64_t *to;

	if (fact->key_count > COUNT_MASK || fact->value_count > COUNT_MASK ||
	    !ctxprof_array_reserve(&annex->words, size) ||
	    !ctxprof_array_push(&annex->starts, annex->words.count))
		return false;
	to = annex->words.items + annex->words.count;
	annex->words.count += size;
	*to++ = (uint64_t)fact->topic << 2 * COUNT_BITS |
		(uint64_t)fact->key_count << COUNT_BITS | fact->value_count;
	for (size_t i = 0; i < fact->key_count; i++)
		*to++ = fact->key[i];
	for (size_t i = 0; i < fact->value_count; i++)
		*to++ = fact->values[i];
	return true;
}

bool ctxprof_annex_add(struct ctxprof_annex **annex,
		       const struct ctxprof_fact *fact)
{
	if (!*annex && !(*annex = calloc(1, sizeof(**annex))))
		return false;
	return append(*annex, fact);
}

uint64_t ctxprof_annex_digest(struct ctxprof_bytes bytes)
{
	return XXH3_64bits(bytes.data, bytes.size);
}

bool ctxprof_annex_add_bytes(struct ctxprof_annex **annex,
			     enum ctxprof_topic topic,
			     struct ctxprof_bytes bytes)
{
	const size_t count = 2 + (bytes.size + 7) / 8;
	uint64_t *key = calloc(count, sizeof(*key));
	bool added;

	if (!key)
		return false;
	key[0] = ctxprof_annex_digest(bytes);
	key[1] = bytes.size;
	for (size_t i = 0; i < bytes.size; i++)
		key[2 + i / 8] |= (uint64_t)bytes.data[i] << i % 8 * 8;
	added = ctxprof_annex_add(annex,
				  &(struct ctxprof_fact){ .topic = topic,
							  .key = key,
							  .key_count = count });
	free(key);
	return added;
}

void ctxprof_fact_put_bytes(const struct ctxprof_fact *fact,
			    struct ctxprof_buffer *out)
{
	uint8_t *to = ctxprof_buffer_extend(out, fact->key[1]);

	for (size_t i = 0; to && i < fact->key[1]; i++)
		to[i] = (uint8_t)(fact->key[2 + i / 8] >> i % 8 * 8);
}

bool ctxprof_fact_has_function(const struct ctxprof_fact *fact, size_t word)
{
	const size_t frame = sizeof(struct ctxprof_frame) / sizeof(uint64_t);

	if (word >= fact->key_count)
		return fact->topic == CTXPROF_FACT_CALL_SITE;
	if (fact->topic == CTXPROF_FACT_TRACE)
		return word > 0;
	if (fact->topic == CTXPROF_FACT_FOREIGN_CALL)
		return word < 2;
	return (fact->topic == CTXPROF_FACT_ALLOCATION ||
		fact->topic == CTXPROF_FACT_CALL_SITE) &&
	       (!word || word % frame == 1);
}

bool ctxprof_annex_each_guid(const struct ctxprof_annex *annex,
			     bool (*take)(void *context, uint64_t guid),
			     void *context)
{
	for (size_t at = 0; at < fact_count(annex); at++) {
		const struct ctxprof_fact fact = fact_at(annex, at);

		/* Here the values follow the key. */
		for (size_t i = 0; i < fact.key_count + fact.value_count; i++)
			if ((fact.topic == CTXPROF_FACT_VTABLE ||
			     ctxprof_fact_has_function(&fact, i)) &&
			    !take(context, fact.key[i]))
				return false;
	}
	return true;
}

static int compare_words(const void *a, const void *b)
{
	return CTXPROF_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Makes the values of the last fact the sorted union of its own and `more`. */
static bool unite(struct ctxprof_annex *annex, const struct ctxprof_fact *more)
{
	const size_t start = annex->starts.items[annex->starts.count - 1];
	const size_t first = start + 1 + more->key_count;
	size_t count = 0;
	uint64_t *values;

	for (size_t i = 0; i < more->value_count; i++)
		if (!ctxprof_array_push(&annex->words, more->values[i]))
			return false;
	values = annex->words.items + first;
	qsort(values, annex->words.count - first, sizeof(*values),
	      compare_words);
	for (size_t i = 0; i < annex->words.count - first; i++)
		if (!count || values[i] != values[count - 1])
			values[count++] = values[i];
	annex->words.count = first + count;
	annex->words.items[start] &= ~COUNT_MASK;
	annex->words.items[start] |= count & COUNT_MASK;
	return count <= COUNT_MASK;
}

/* Combines `weight` times the values of `fact` with as many others. */
static void combine(uint64_t *values, const struct ctxprof_fact *fact,
		    uint64_t weight)
{
	const bool counts_traces = fact->topic == CTXPROF_FACT_TRACE ||
				   fact->topic == CTXPROF_FACT_TRACES_SEEN;

	if (fact->topic == CTXPROF_FACT_ALLOCATION) {
		ctxprof_memprof_combine(values, fact->values, weight);
		return;
	}
	for (size_t i = 0; i < fact->value_count; i++)
		values[i] = ctxprof_count_add(
			values[i],
			ctxprof_count_times(fact->values[i],
					    counts_traces && !i ? 1 : weight));
}

/* Whether a new fact, to go before `position`, is one trace too many. */
static bool surplus(const struct ctxprof_annex *annex,
		    const struct ctxprof_fact *fact, size_t position)
{
	return fact->topic == CTXPROF_FACT_TRACE &&
	       position - topic_start(annex, fact->topic) >=
		       CTXPROF_TRACES_KEPT;
}

/* Adds a fact that sorts at or after the last one of a sealed annex. */
static bool absorb(struct ctxprof_annex *annex, const struct ctxprof_fact *fact,
		   uint64_t weight)
{
	static const uint64_t zeros[1 + CTXPROF_MEMPROF_FIELDS];
	const bool is_set = fact->topic == CTXPROF_FACT_CALL_SITE;
	const struct ctxprof_fact last = fact_at(annex, fact_count(annex) - 1);
	const struct ctxprof_fact blank = { fact->topic, fact->key,
					    fact->key_count, zeros,
					    is_set ? 0 : fact->value_count };

	if (!fact_count(annex) || compare(&last, fact)) {
		if (surplus(annex, fact, fact_count(annex)))
			return true;
		if (!append(annex, &blank))
			return false;
	}
	if (is_set)
		return unite(annex, fact);
	combine(values_at(annex, fact_count(annex) - 1), fact, weight);
	return true;
}

static void release(struct ctxprof_annex *annex)
{
	free(annex->words.items);
	free(annex->starts.items);
}

/* Let `annex` become `made` if that is whole, and drop the other. */
static bool replace(struct ctxprof_annex *annex, struct ctxprof_annex *made,
		    bool whole)
{
	release(whole ? annex : made);
	if (whole)
		*annex = *made;
	return whole;
}

static int compare_starts(const void *a, const void *b, void *words)
{
	const uint64_t *all = words;
	const struct ctxprof_fact first = unpack(all + *(const size_t *)a);
	const struct ctxprof_fact second = unpack(all + *(const size_t *)b);

	return compare(&first, &second);
}

bool ctxprof_annex_seal(struct ctxprof_annex *annex)
{
	struct ctxprof_annex sealed = { 0 };
	bool whole = true;

	if (!fact_count(annex))
		return true;
	qsort_r(annex->starts.items, annex->starts.count, sizeof(size_t),
		compare_starts, annex->words.items);
	for (size_t i = 0; whole && i < fact_count(annex); i++) {
		const struct ctxprof_fact fact = fact_at(annex, i);

		whole = absorb(&sealed, &fact, 1);
	}
	return replace(annex, &sealed, whole);
}

/*
 * Most files of a program bring no new fact, and then its annex, which may be
 * large, need not be built again. False if `from` does bring one.
 */
static bool merge_in_place(struct ctxprof_annex *annex,
			   const struct ctxprof_annex *from, uint64_t weight,
			   bool trial)
{
	for (size_t i = 0, at = 0; i < fact_count(from); i++, at++) {
		const struct ctxprof_fact fact = fact_at(from, i);
		struct ctxprof_fact known = fact_at(annex, at);

		if (compare(&known, &fact)) {
			at = lower_bound(annex, &fact);
			known = fact_at(annex, at);
		}
		if (compare(&known, &fact)) {
			if (!surplus(annex, &fact, at))
				return false;
		} else if (fact.topic == CTXPROF_FACT_CALL_SITE) {
			if (fact.value_count)
				return false;
		} else if (!trial) {
			combine(values_at(annex, at), &fact, weight);
		}
	}
	return true;
}

enum ctxprof_status ctxprof_annex_merge(struct ctxprof_annex **annex,
					const struct ctxprof_annex *from,
					uint64_t weight,
					struct ctxprof_error *err)
{
	struct ctxprof_annex sum = { 0 };
	size_t i = 0, j = 0;
	bool whole = true;

	if (!fact_count(from))
		return CTXPROF_OK;
	if (!*annex && !(*annex = calloc(1, sizeof(**annex))))
		return ctxprof_fail_nomem(err);
	if (merge_in_place(*annex, from, weight, true)) {
		merge_in_place(*annex, from, weight, false);
		return CTXPROF_OK;
	}
	while (whole && (i < fact_count(*annex) || j < fact_count(from))) {
		const struct ctxprof_fact ours = fact_at(*annex, i),
					  theirs = fact_at(from, j);

		if (compare(&ours, &theirs) <= 0) {
			whole = absorb(&sum, &ours, 1);
			i++;
		} else {
			whole = absorb(&sum, &theirs, weight);
			j++;
		}
	}
	return replace(*annex, &sum, whole) ? CTXPROF_OK
					    : ctxprof_fail_nomem(err);
}

void ctxprof_annex_encode(const struct ctxprof_annex *annex,
			  struct ctxprof_buffer *out)
{
	if (!annex)
		return;
	ctxprof_array_each(word, &annex->words)
		ctxprof_put64(out, *word);
}

/* Whether a fact has the form that its topic's users rely on. */
static bool well_formed(const struct ctxprof_fact *fact)
{
	const size_t frame = sizeof(struct ctxprof_frame) / sizeof(uint64_t);
	const size_t keys = fact->key_count, values = fact->value_count;

	switch (fact->topic) {
	case CTXPROF_FACT_VERSIONS:
	case CTXPROF_FACT_DATA_COLD:
		return keys == 2 && !values;
	case CTXPROF_FACT_BINARY_ID:
	case CTXPROF_FACT_DATA_NAME:
		return keys > 2 && (fact->key[1] - 1) / 8 == keys - 3 &&
		       !values;
	case CTXPROF_FACT_VTABLE:
		return keys == 1 && !values;
	case CTXPROF_FACT_TRACES_SEEN:
		return !keys && values == 1;
	case CTXPROF_FACT_TRACE:
		return keys > 1 && values == 2;
	case CTXPROF_FACT_FOREIGN_CALL:
		return keys == 5 && values == 1;
	case CTXPROF_FACT_ALLOCATION:
		return keys % frame == 1 &&
		       values == 1 + CTXPROF_MEMPROF_FIELDS;
	case CTXPROF_FACT_CALL_SITE:
		return keys % frame == 1;
	case CTXPROF_FACT_DATA_ACCESS:
		return keys == 2 && values == 1;
	case CTXPROF_FACT_DATA_PLACE:
		return keys == 4 && !values;
	default:
		return false;
	}
}

static enum ctxprof_status find_facts(struct ctxprof_annex *annex,
				      struct ctxprof_error *err)
{
	struct ctxprof_fact last = { 0 };

	for (size_t at = 0; at < annex->words.count;) {
		const uint64_t head = annex->words.items[at];
		const size_t size = 1 + (head >> COUNT_BITS & COUNT_MASK) +
				    (head & COUNT_MASK);
		struct ctxprof_fact fact = { .topic = CTXPROF_TOPICS };

		if (size <= annex->words.count - at)
			fact = unpack(annex->words.items + at);
		if (!well_formed(&fact) || compare(&last, &fact) >= 0)
			return ctxprof_fail(err, CTXPROF_CORRUPT,
					    "annex: word %zu starts no fact",
					    at);
		if (!ctxprof_array_push(&annex->starts, at))
			return ctxprof_fail_nomem(err);
		last = fact;
		at += size;
	}
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_annex_decode(struct ctxprof_annex **out,
					 struct ctxprof_bytes bytes,
					 struct ctxprof_error *err)
{
	struct ctxprof_annex *annex;
	enum ctxprof_status status;

	if (bytes.size % 8)
		return ctxprof_fail(err, CTXPROF_CORRUPT,
				    "annex: %zu bytes are not whole words",
				    bytes.size);
	annex = calloc(1, sizeof(*annex));
	if (!annex || !ctxprof_array_reserve(&annex->words, bytes.size / 8)) {
		status = ctxprof_fail_nomem(err);
		goto done;
	}
	for (size_t at = 0; at < bytes.size; at += 8)
		annex->words.items[annex->words.count++] =
			ctxprof_load64(bytes.data + at);
	status = find_facts(annex, err);
	if (!status) {
		*out = annex;
		annex = NULL;
	}
done:
	ctxprof_annex_free(annex);
	return status;
}

void ctxprof_annex_free(struct ctxprof_annex *annex)
{
	if (annex)
		release(annex);
	free(annex);
}
