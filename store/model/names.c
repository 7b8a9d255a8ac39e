#include "store/model/names.h"

#include <md5.h>
#include <stdlib.h>

uint64_t ctxprof_guid(struct ctxprof_span name)
{
	uint8_t digest[MD5_DIGEST_LENGTH];
	MD5_CTX state;

	MD5Init(&state);
	MD5Update(&state, (const uint8_t *)name.text, name.length);
	MD5Final(digest, &state);
	return ctxprof_load64(digest);
}

bool ctxprof_name_beats(uint64_t guid, struct ctxprof_span name,
			struct ctxprof_span known)
{
	const size_t common =
		name.length < known.length ? name.length : known.length;
	const int order = memcmp(name.text, known.text, common)
				  ?: CTXPROF_COMPARE(name.length, known.length);
	const int truer = order ? (ctxprof_guid(name) == guid) -
					  (ctxprof_guid(known) == guid)
				: 0;

	return truer ? truer > 0 : order < 0;
}

static uint64_t hash_name(const void *items, size_t position)
{
	return ctxprof_mix(((const struct ctxprof_name *)items)[position].guid,
			   0);
}

struct ctxprof_name *ctxprof_names_find(const struct ctxprof_names *names,
					uint64_t guid)
{
	if (!names->index.slots)
		return NULL;
	ctxprof_index_probe(slot, &names->index, ctxprof_mix(guid, 0))
		if (names->list.items[*slot].guid == guid)
			return &names->list.items[*slot];
	return NULL;
}

bool ctxprof_names_index(struct ctxprof_names *names)
{
	return ctxprof_index_update(&names->index, names->list.items,
				    names->list.count, hash_name);
}

bool ctxprof_names_reserve(struct ctxprof_names *names, size_t more)
{
	return ctxprof_array_reserve(&names->list, more) &&
	       ctxprof_index_reserve(&names->index, names->list.count + more) &&
	       ctxprof_names_index(names);
}

bool ctxprof_names_append(struct ctxprof_names *names, uint64_t guid,
			  struct ctxprof_span name)
{
	const struct ctxprof_name entry = { guid, names->text.size,
					    name.length };

	ctxprof_put(&names->text, name.text, name.length);
	ctxprof_put(&names->text, "", 1);
	return !names->text.failed && ctxprof_array_push(&names->list, entry);
}

bool ctxprof_names_set(struct ctxprof_names *names, uint64_t guid,
		       struct ctxprof_span name)
{
	const struct ctxprof_name *known = ctxprof_names_find(names, guid);
	const size_t place = known ? (size_t)(known - names->list.items) : 0;

	if (!known)
		return ctxprof_names_append(names, guid, name) &&
		       ctxprof_names_index(names);
	if (!ctxprof_name_beats(guid, name, ctxprof_name_text(names, known)))
		return true;
	if (!ctxprof_names_append(names, guid, name))
		return false;
	names->list.items[place] = names->list.items[--names->list.count];
	return true;
}

struct ctxprof_span ctxprof_names_get(const struct ctxprof_names *names,
				      uint64_t guid)
{
	const struct ctxprof_name *name = ctxprof_names_find(names, guid);

	return name ? ctxprof_name_text(names, name)
		    : (struct ctxprof_span){ 0 };
}

/* Makes an empty table a copy of `from` without hashing anything. */
static bool copy(struct ctxprof_names *names, const struct ctxprof_names *from)
{
	const size_t slots = (from->index.mask + 1) * sizeof(uint32_t);

	ctxprof_names_clear(names);
	names->index = from->index;
	names->index.slots = malloc(slots);
	ctxprof_put(&names->text, from->text.data, from->text.size);
	if (!names->index.slots || names->text.failed ||
	    !ctxprof_array_reserve(&names->list, from->list.count)) {
		ctxprof_names_clear(names);
		return false;
	}
	memcpy(names->index.slots, from->index.slots, slots);
	memcpy(names->list.items, from->list.items,
	       from->list.count * sizeof(*from->list.items));
	names->list.count = from->list.count;
	return true;
}

bool ctxprof_names_merge(struct ctxprof_names *names,
			 const struct ctxprof_names *from)
{
	if (from->list.count && !names->list.count)
		return copy(names, from);
	ctxprof_array_each(name, &from->list)
		if (!ctxprof_names_set(names, name->guid,
				       ctxprof_name_text(from, name)))
			return false;
	return true;
}

void ctxprof_names_clear(struct ctxprof_names *names)
{
	names->list.count = 0;
	ctxprof_buffer_clear(&names->text);
	ctxprof_index_release(&names->index);
}

void ctxprof_names_release(struct ctxprof_names *names)
{
	free(names->list.items);
	ctxprof_buffer_release(&names->text);
	ctxprof_index_release(&names->index);
	*names = (struct ctxprof_names){ 0 };
}
