/* Names by GUID: of functions, and of the vtables that value profiles cite. */
#ifndef STORE_MODEL_NAMES_H
#define STORE_MODEL_NAMES_H

#include "base/array.h"
#include "base/guid.h"
#include "base/index.h"
#include "base/text.h"

struct name {
	uint64_t guid;
	size_t offset; /* in `text`, where a NUL follows the name */
	size_t length;
};

/* A zeroed table is empty. */
struct names {
	ARRAY(struct name) list;
	struct buffer text;
	struct hash_index index;
	bool proven; /* a reader has hashed each name; any change clears it */
};

/*
 * Whether `name` should replace `known`. The name that hashes to the GUID wins,
 * and otherwise the first in byte order, so arrival order does not matter.
 */
bool name_beats(uint64_t guid, struct span name, struct span known);

/* Make room for `more` names. False when memory is out. */
bool names_reserve(struct names *names, size_t more);

/* Copies `name`, unless the GUID has a better one. False when memory is out. */
bool names_set(struct names *names, uint64_t guid, struct span name);

/* The same with a guess at its position, which is then set to the truth. */
bool names_set_at(struct names *names, uint64_t guid, struct span name,
		  uint32_t *place);

/*
 * The same in two steps, for many GUIDs that are all new: the index is then
 * built in one pass, whose cache misses overlap. Do not search in between.
 */
bool names_append(struct names *names, uint64_t guid, struct span name);
bool names_index(struct names *names);

/*
 * Ask for the memory of searches to come: the slot of a `far` one, and the
 * entry of a `near` one whose slot was asked for earlier.
 */
PREFETCHER names_prefetch(const struct names *names, uint64_t far,
			  uint64_t near)
{
	const uint32_t place = index_first(&names->index, hash_mix(near, 0));

	index_prefetch(&names->index, hash_mix(far, 0));
	if (place != NO_INDEX)
		__builtin_prefetch(&names->list.items[place]);
}

/* Valid until the table changes; `text` is NULL for an unknown GUID. */
struct span names_get(const struct names *names, uint64_t guid);

/* Its entry in `list`, or NULL. */
struct name *names_find(const struct names *names, uint64_t guid);

/* The same, with a guess at its position. */
static inline struct name *names_find_at(const struct names *names,
					 uint64_t guid, size_t guess)
{
	if (guess < names->list.count && names->list.items[guess].guid == guid)
		return &names->list.items[guess];
	return names_find(names, guid);
}

static inline struct span name_text(const struct names *names,
				    const struct name *name)
{
	return (struct span){ (const char *)names->text.data + name->offset,
			      name->length };
}

/* Both set each name of `from`. Only the first needs that to be indexed. */
bool names_merge(struct names *names, const struct names *from);
bool names_add_all(struct names *names, const struct names *from);

void names_clear(struct names *names);
void names_release(struct names *names);

#endif
