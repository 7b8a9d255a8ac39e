#include "store/model/metadata.h"

#include "base/array.h"
#include "store/model/count.h"
#include "store/model/memprof.h"

#include <stdlib.h>
#include <xxhash.h>

/* In `words`, an entry is a head word, its key, and its values. */
#define COUNT_BITS 28
#define COUNT_MASK ((UINT64_C(1) << COUNT_BITS) - 1)

struct metadata {
	ARRAY(uint64_t) words;
	ARRAY(size_t) starts; /* of the entries in `words` */
	uint64_t traces_kept; /* 0 for TRACES_KEPT */
};

static struct metadata_entry unpack(const uint64_t *head)
{
	const size_t key_count = *head >> COUNT_BITS & COUNT_MASK;

	return (struct metadata_entry){
		.type = (enum metadata_type)(*head >> 2 * COUNT_BITS),
		.key = head + 1,
		.key_count = key_count,
		.values = head + 1 + key_count,
		.value_count = *head & COUNT_MASK,
	};
}

static size_t entry_count(const struct metadata *metadata)
{
	return metadata ? metadata->starts.count : 0;
}

/* Outside the metadata, gives an entry that sorts after all others. */
static struct metadata_entry entry_at(const struct metadata *metadata,
				      size_t position)
{
	if (!metadata || position >= metadata->starts.count)
		return (struct metadata_entry){ .type = METADATA_TYPES };
	return unpack(metadata->words.items + metadata->starts.items[position]);
}

static uint64_t *values_at(struct metadata *metadata, size_t position)
{
	return (uint64_t *)entry_at(metadata, position).values;
}

static int compare(const struct metadata_entry *a,
		   const struct metadata_entry *b)
{
	if (a->type != b->type)
		return COMPARE(a->type, b->type);
	for (size_t i = 0; i < a->key_count && i < b->key_count; i++)
		if (a->key[i] != b->key[i])
			return COMPARE(a->key[i], b->key[i]);
	return COMPARE(a->key_count, b->key_count);
}

/* The position of the first entry that does not sort before `wanted`. */
static size_t lower_bound(const struct metadata *metadata,
			  const struct metadata_entry *wanted)
{
	size_t low = 0, high = entry_count(metadata);

	while (low < high) {
		const size_t middle = low + (high - low) / 2;
		const struct metadata_entry entry = entry_at(metadata, middle);

		if (compare(&entry, wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static size_t type_start(const struct metadata *metadata,
			 enum metadata_type type)
{
	return lower_bound(metadata, &(struct metadata_entry){ .type = type });
}

size_t metadata_seek(const struct metadata *metadata, enum metadata_type type,
		     uint64_t word)
{
	return lower_bound(
		metadata, &(struct metadata_entry){
				  .type = type, .key = &word, .key_count = 1 });
}

size_t metadata_count(const struct metadata *metadata, enum metadata_type type)
{
	return type_start(metadata, type + 1) - type_start(metadata, type);
}

bool metadata_has_memprof(const struct metadata *metadata)
{
	return type_start(metadata, METADATA_ALLOCATION) <
	       entry_count(metadata);
}

bool metadata_next(const struct metadata *metadata, enum metadata_type type,
		   size_t *position, struct metadata_entry *entry)
{
	if (!*position)
		*position = type_start(metadata, type);
	*entry = entry_at(metadata, (*position)++);
	return entry->type == type;
}

static bool append(struct metadata *metadata,
		   const struct metadata_entry *entry)
{
	const size_t size = 1 + entry->key_count + entry->value_count;
	uint64_t *to;

	if (entry->key_count > COUNT_MASK || entry->value_count > COUNT_MASK ||
	    !array_reserve(&metadata->words, size) ||
	    !array_push(&metadata->starts, metadata->words.count))
		return false;
	to = metadata->words.items + metadata->words.count;
	metadata->words.count += size;
	*to++ = (uint64_t)entry->type << 2 * COUNT_BITS |
		(uint64_t)entry->key_count << COUNT_BITS | entry->value_count;
	for (size_t i = 0; i < entry->key_count; i++)
		*to++ = entry->key[i];
	for (size_t i = 0; i < entry->value_count; i++)
		*to++ = entry->values[i];
	return true;
}

static bool create(struct metadata **metadata)
{
	return *metadata || (*metadata = calloc(1, sizeof(**metadata)));
}

bool metadata_add(struct metadata **metadata,
		  const struct metadata_entry *entry)
{
	return create(metadata) && append(*metadata, entry);
}

bool metadata_keep_traces(struct metadata **metadata, uint64_t count)
{
	if (!create(metadata))
		return false;
	(*metadata)->traces_kept = count;
	return true;
}

uint64_t metadata_traces_kept(const struct metadata *metadata)
{
	return metadata && metadata->traces_kept ? metadata->traces_kept
						 : TRACES_KEPT;
}

uint64_t metadata_digest(struct bytes bytes)
{
	return XXH3_64bits(bytes.data, bytes.size);
}

bool metadata_add_bytes(struct metadata **metadata, enum metadata_type type,
			struct bytes bytes)
{
	const size_t count = 2 + (bytes.size + 7) / 8;
	uint64_t *key = calloc(count, sizeof(*key));
	bool added;

	if (!key)
		return false;
	key[0] = metadata_digest(bytes);
	key[1] = bytes.size;
	for (size_t i = 0; i < bytes.size; i++)
		key[2 + i / 8] |= (uint64_t)bytes.data[i] << i % 8 * 8;
	added = metadata_add(metadata,
			     &(struct metadata_entry){ .type = type,
						       .key = key,
						       .key_count = count });
	free(key);
	return added;
}

void metadata_entry_put_bytes(const struct metadata_entry *entry,
			      struct buffer *out)
{
	uint8_t *to = buffer_extend(out, entry->key[1]);

	for (size_t i = 0; to && i < entry->key[1]; i++)
		to[i] = (uint8_t)(entry->key[2 + i / 8] >> i % 8 * 8);
}

bool metadata_has_function(const struct metadata_entry *entry, size_t word)
{
	const size_t frame = sizeof(struct memprof_frame) / sizeof(uint64_t);

	if (word >= entry->key_count)
		return entry->type == METADATA_CALL_SITE;
	if (entry->type == METADATA_TRACE)
		return word > 0;
	if (entry->type == METADATA_FOREIGN_CALL)
		return word < 2;
	return (entry->type == METADATA_ALLOCATION ||
		entry->type == METADATA_CALL_SITE) &&
	       (!word || word % frame == 1);
}

bool metadata_each_guid(const struct metadata *metadata,
			bool (*take)(void *context, uint64_t guid),
			void *context)
{
	for (size_t at = 0; at < entry_count(metadata); at++) {
		const struct metadata_entry entry = entry_at(metadata, at);

		/* Here the values follow the key. */
		for (size_t i = 0; i < entry.key_count + entry.value_count; i++)
			if ((entry.type == METADATA_VTABLE ||
			     metadata_has_function(&entry, i)) &&
			    !take(context, entry.key[i]))
				return false;
	}
	return true;
}

static int compare_words(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Makes the values of the last entry the sorted union of its own and `more`. */
static bool unite(struct metadata *metadata, const struct metadata_entry *more)
{
	const size_t start = metadata->starts.items[metadata->starts.count - 1];
	const size_t first = start + 1 + more->key_count;
	size_t count = 0;
	uint64_t *values;

	for (size_t i = 0; i < more->value_count; i++)
		if (!array_push(&metadata->words, more->values[i]))
			return false;
	values = metadata->words.items + first;
	qsort(values, metadata->words.count - first, sizeof(*values),
	      compare_words);
	for (size_t i = 0; i < metadata->words.count - first; i++)
		if (!count || values[i] != values[count - 1])
			values[count++] = values[i];
	metadata->words.count = first + count;
	metadata->words.items[start] &= ~COUNT_MASK;
	metadata->words.items[start] |= count & COUNT_MASK;
	return count <= COUNT_MASK;
}

/* Combines `weight` times the values of `entry` with as many others. */
static void combine(uint64_t *values, const struct metadata_entry *entry,
		    uint64_t weight)
{
	const bool counts_traces = entry->type == METADATA_TRACE ||
				   entry->type == METADATA_TRACES_SEEN;

	if (entry->type == METADATA_ALLOCATION) {
		memprof_combine(values, entry->values, weight);
		return;
	}
	for (size_t i = 0; i < entry->value_count; i++)
		values[i] = count_add(
			values[i],
			count_times(entry->values[i],
				    counts_traces && !i ? 1 : weight));
}

/* Whether a new entry, to go before `position`, is one trace too many. */
static bool surplus(const struct metadata *metadata,
		    const struct metadata_entry *entry, size_t position)
{
	return entry->type == METADATA_TRACE &&
	       position - type_start(metadata, entry->type) >=
		       metadata_traces_kept(metadata);
}

/* Adds an entry that sorts at or after the last one of sealed metadata. */
static bool absorb(struct metadata *metadata,
		   const struct metadata_entry *entry, uint64_t weight)
{
	static const uint64_t zeros[1 + MEMPROF_FIELDS];
	const bool is_set = entry->type == METADATA_CALL_SITE;
	const struct metadata_entry last =
		entry_at(metadata, entry_count(metadata) - 1);
	const struct metadata_entry blank = { entry->type, entry->key,
					      entry->key_count, zeros,
					      is_set ? 0 : entry->value_count };

	if (!entry_count(metadata) || compare(&last, entry)) {
		if (surplus(metadata, entry, entry_count(metadata)))
			return true;
		if (!append(metadata, &blank))
			return false;
	}
	if (is_set)
		return unite(metadata, entry);
	combine(values_at(metadata, entry_count(metadata) - 1), entry, weight);
	return true;
}

static void release(struct metadata *metadata)
{
	free(metadata->words.items);
	free(metadata->starts.items);
}

/* Let `metadata` become `made` if that is whole, and drop the other. */
static bool replace(struct metadata *metadata, struct metadata *made,
		    bool whole)
{
	release(whole ? metadata : made);
	if (whole)
		*metadata = *made;
	return whole;
}

static int compare_starts(const void *a, const void *b, void *words)
{
	const uint64_t *all = words;
	const struct metadata_entry first = unpack(all + *(const size_t *)a);
	const struct metadata_entry second = unpack(all + *(const size_t *)b);

	return compare(&first, &second);
}

bool metadata_seal(struct metadata *metadata)
{
	struct metadata sealed = { 0 };
	bool whole = true;

	if (!entry_count(metadata))
		return true;
	sealed.traces_kept = metadata->traces_kept;
	qsort_r(metadata->starts.items, metadata->starts.count, sizeof(size_t),
		compare_starts, metadata->words.items);
	for (size_t i = 0; whole && i < entry_count(metadata); i++) {
		const struct metadata_entry entry = entry_at(metadata, i);

		whole = absorb(&sealed, &entry, 1);
	}
	return replace(metadata, &sealed, whole);
}

/*
 * Most files of a program bring no new entry, and then its metadata, which may
 * be large, need not be built again. False if `from` does bring one.
 */
static bool merge_in_place(struct metadata *metadata,
			   const struct metadata *from, uint64_t weight,
			   bool trial)
{
	for (size_t i = 0, at = 0; i < entry_count(from); i++, at++) {
		const struct metadata_entry entry = entry_at(from, i);
		struct metadata_entry known = entry_at(metadata, at);

		if (compare(&known, &entry)) {
			at = lower_bound(metadata, &entry);
			known = entry_at(metadata, at);
		}
		if (compare(&known, &entry)) {
			if (!surplus(metadata, &entry, at))
				return false;
		} else if (entry.type == METADATA_CALL_SITE) {
			if (entry.value_count)
				return false;
		} else if (!trial) {
			combine(values_at(metadata, at), &entry, weight);
		}
	}
	return true;
}

enum ctxprof_status metadata_merge(struct metadata **metadata,
				   const struct metadata *from, uint64_t weight,
				   struct ctxprof_error *err)
{
	struct metadata sum = { 0 };
	size_t i = 0, j = 0;
	bool whole = true;

	if (!entry_count(from))
		return CTXPROF_OK;
	if (!create(metadata))
		return fail_nomem(err);
	sum.traces_kept = (*metadata)->traces_kept;
	if (merge_in_place(*metadata, from, weight, true)) {
		merge_in_place(*metadata, from, weight, false);
		return CTXPROF_OK;
	}
	while (whole && (i < entry_count(*metadata) || j < entry_count(from))) {
		const struct metadata_entry ours = entry_at(*metadata, i),
					    theirs = entry_at(from, j);

		if (compare(&ours, &theirs) <= 0) {
			whole = absorb(&sum, &ours, 1);
			i++;
		} else {
			whole = absorb(&sum, &theirs, weight);
			j++;
		}
	}
	return replace(*metadata, &sum, whole) ? CTXPROF_OK : fail_nomem(err);
}

void metadata_encode(const struct metadata *metadata, struct buffer *out)
{
	if (!metadata)
		return;
	array_each(word, &metadata->words)
		buffer_put64(out, *word);
}

/* Whether an entry has the form that its type's users rely on. */
static bool well_formed(const struct metadata_entry *entry)
{
	const size_t frame = sizeof(struct memprof_frame) / sizeof(uint64_t);
	const size_t keys = entry->key_count, values = entry->value_count;

	switch (entry->type) {
	case METADATA_VERSIONS:
	case METADATA_DATA_COLD:
		return keys == 2 && !values;
	case METADATA_BINARY_ID:
	case METADATA_DATA_NAME:
		return keys > 2 && (entry->key[1] - 1) / 8 == keys - 3 &&
		       !values;
	case METADATA_VTABLE:
		return keys == 1 && !values;
	case METADATA_TRACES_SEEN:
		return !keys && values == 1;
	case METADATA_TRACE:
		return keys > 1 && values == 2;
	case METADATA_FOREIGN_CALL:
		return keys == 5 && values == 1;
	case METADATA_ALLOCATION:
		return keys % frame == 1 && values == 1 + MEMPROF_FIELDS;
	case METADATA_CALL_SITE:
		return keys % frame == 1;
	case METADATA_DATA_ACCESS:
		return keys == 2 && values == 1;
	case METADATA_DATA_PLACE:
		return keys == 4 && !values;
	default:
		return false;
	}
}

static enum ctxprof_status find_entries(struct metadata *metadata,
					struct ctxprof_error *err)
{
	struct metadata_entry last = { 0 };

	for (size_t at = 0; at < metadata->words.count;) {
		const uint64_t head = metadata->words.items[at];
		const size_t size = 1 + (head >> COUNT_BITS & COUNT_MASK) +
				    (head & COUNT_MASK);
		struct metadata_entry entry = { .type = METADATA_TYPES };

		if (size <= metadata->words.count - at)
			entry = unpack(metadata->words.items + at);
		if (!well_formed(&entry) || compare(&last, &entry) >= 0)
			return fail(err, CTXPROF_CORRUPT,
				    "metadata: word %zu starts no entry", at);
		if (!array_push(&metadata->starts, at))
			return fail_nomem(err);
		last = entry;
		at += size;
	}
	return CTXPROF_OK;
}

enum ctxprof_status metadata_decode(struct metadata **out, struct bytes bytes,
				    struct ctxprof_error *err)
{
	struct metadata *metadata;
	enum ctxprof_status status;

	if (bytes.size % 8)
		return fail(err, CTXPROF_CORRUPT,
			    "metadata: %zu bytes are not whole words",
			    bytes.size);
	metadata = calloc(1, sizeof(*metadata));
	if (!metadata || !array_reserve(&metadata->words, bytes.size / 8)) {
		status = fail_nomem(err);
		goto done;
	}
	for (size_t at = 0; at < bytes.size; at += 8)
		metadata->words.items[metadata->words.count++] =
			load64(bytes.data + at);
	status = find_entries(metadata, err);
	if (!status) {
		*out = metadata;
		metadata = NULL;
	}
done:
	metadata_free(metadata);
	return status;
}

void metadata_free(struct metadata *metadata)
{
	if (metadata)
		release(metadata);
	free(metadata);
}
