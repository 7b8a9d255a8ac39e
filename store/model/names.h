/* Names by GUID: of functions, and of the vtables that value profiles cite. */
#ifndef STORE_MODEL_NAMES_H
#define STORE_MODEL_NAMES_H

#include "store/base/array.h"
#include "store/base/index.h"
#include "store/base/text.h"

struct ctxprof_name {
	uint64_t guid;
	size_t offset; /* in `text`, where a NUL follows the name */
	size_t length;
};

/* A zeroed table is empty. */
struct ctxprof_names {
	CTXPROF_ARRAY(struct ctxprof_name) list;
	struct ctxprof_buffer text;
	struct ctxprof_index index;
};

/* The first 8 bytes of the MD5 of a symbol, or of "path;symbol" if static. */
uint64_t ctxprof_guid(struct ctxprof_span name);

/*
 * Whether `name` should replace `known`. The name that hashes to the GUID wins,
 * and otherwise the first in byte order, so arrival order does not matter.
 */
bool ctxprof_name_beats(uint64_t guid, struct ctxprof_span name,
			struct ctxprof_span known);

/* Make room for `more` names. False when memory is out. */
bool ctxprof_names_reserve(struct ctxprof_names *names, size_t more);

/* Copies `name`, unless the GUID has a better one. False when memory is out. */
bool ctxprof_names_set(struct ctxprof_names *names, uint64_t guid,
		       struct ctxprof_span name);

/*
 * The same in two steps, for many GUIDs that are all new: the index is then
 * built in one pass, whose cache misses overlap. Do not search in between.
 */
bool ctxprof_names_append(struct ctxprof_names *names, uint64_t guid,
			  struct ctxprof_span name);
bool ctxprof_names_index(struct ctxprof_names *names);

/* Valid until the table changes; `text` is NULL for an unknown GUID. */
struct ctxprof_span ctxprof_names_get(const struct ctxprof_names *names,
				      uint64_t guid);

/* Its entry in `list`, or NULL. */
struct ctxprof_name *ctxprof_names_find(const struct ctxprof_names *names,
					uint64_t guid);

static inline struct ctxprof_span
ctxprof_name_text(const struct ctxprof_names *names,
		  const struct ctxprof_name *name)
{
	return (struct ctxprof_span){
		(const char *)names->text.data + name->offset, name->length
	};
}

bool ctxprof_names_merge(struct ctxprof_names *names,
			 const struct ctxprof_names *from);
void ctxprof_names_clear(struct ctxprof_names *names);
void ctxprof_names_release(struct ctxprof_names *names);

#endif
