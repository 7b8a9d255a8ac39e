#include "store/model/names.h"

#include <stdlib.h>

bool name_beats(uint64_t guid, struct span name, struct span known)
{
	const size_t common =
		name.length < known.length ? name.length : known.length;
	const int order = memcmp(name.text, known.text, common)
				  ?: COMPARE(name.length, known.length);
	const int truer =
		order ? (guid_of(name) == guid) - (guid_of(known) == guid) : 0;

	return truer ? truer > 0 : order < 0;
}

static uint64_t hash_name(const void *items, size_t position)
{
	return hash_mix(((const struct name *)items)[position].guid, 0);
}

struct name *names_find(const struct names *names, uint64_t guid)
{
	if (!names->index.slots)
		return NULL;
	index_probe(slot, &names->index, hash_mix(guid, 0))
		if (names->list.items[*slot].guid == guid)
			return &names->list.items[*slot];
	return NULL;
}

bool names_index(struct names *names)
{
	return index_update(&names->index, names->list.items, names->list.count,
			    hash_name);
}

bool names_reserve(struct names *names, size_t more)
{
	return array_reserve(&names->list, more) &&
	       index_reserve(&names->index, names->list.count + more) &&
	       names_index(names);
}

bool names_append(struct names *names, uint64_t guid, struct span name)
{
	const size_t offset = names->text.size;
	uint8_t *text = buffer_extend(&names->text, name.length + 1);

	names->proven = false;
	if (!text || !array_reserve(&names->list, 1))
		return false;
	if (name.length)
		memcpy(text, name.text, name.length);
	text[name.length] = '\0';
	names->list.items[names->list.count++] =
		(struct name){ guid, offset, name.length };
	return true;
}

bool names_set_at(struct names *names, uint64_t guid, struct span name,
		  uint32_t *place)
{
	const struct name *known = names_find_at(names, guid, *place);

	*place = (uint32_t)(known ? (size_t)(known - names->list.items)
				  : names->list.count);
	if (!known)
		return names_append(names, guid, name) && names_index(names);
	if (!name_beats(guid, name, name_text(names, known)))
		return true;
	if (!names_append(names, guid, name))
		return false;
	names->list.items[*place] = names->list.items[--names->list.count];
	return true;
}

bool names_set(struct names *names, uint64_t guid, struct span name)
{
	return names_set_at(names, guid, name, &(uint32_t){ NO_INDEX });
}

struct span names_get(const struct names *names, uint64_t guid)
{
	const struct name *name = names_find(names, guid);

	return name ? name_text(names, name) : (struct span){ 0 };
}

/* Makes an empty table a copy of `from` without hashing anything. */
static bool copy(struct names *names, const struct names *from)
{
	const size_t slots = (from->index.mask + 1) * sizeof(uint32_t);

	names_clear(names);
	names->index = from->index;
	names->index.slots = malloc(slots);
	buffer_put(&names->text, from->text.data, from->text.size);
	if (!names->index.slots || names->text.failed ||
	    !array_reserve(&names->list, from->list.count)) {
		names_clear(names);
		return false;
	}
	memcpy(names->index.slots, from->index.slots, slots);
	memcpy(names->list.items, from->list.items,
	       from->list.count * sizeof(*from->list.items));
	names->list.count = from->list.count;
	return true;
}

bool names_add_all(struct names *names, const struct names *from)
{
	const struct name *list = from->list.items;
	uint32_t place = 0;

	for (size_t i = 0; i < from->list.count; i++, place++) {
		if (i + INDEX_AHEAD < from->list.count)
			names_prefetch(names, list[i + INDEX_AHEAD].guid,
				       list[i + INDEX_AHEAD / 2].guid);
		if (!names_set_at(names, list[i].guid,
				  name_text(from, &list[i]), &place))
			return false;
	}
	return true;
}

bool names_merge(struct names *names, const struct names *from)
{
	return from->list.count && !names->list.count
		       ? copy(names, from)
		       : names_add_all(names, from);
}

void names_clear(struct names *names)
{
	names->list.count = 0;
	names->proven = false;
	buffer_clear(&names->text);
	index_release(&names->index);
}

void names_release(struct names *names)
{
	free(names->list.items);
	buffer_release(&names->text);
	index_release(&names->index);
	*names = (struct names){ 0 };
}
