/* The sections of a raw profile, put together in a spill. */
#ifndef STORE_FORMAT_CTXRAW_SECTIONS_H
#define STORE_FORMAT_CTXRAW_SECTIONS_H

#include "base/spill.h"
#include "runtime/raw/encode.h"

#define CTXRAW_LIST_BATCH 1024

/* A packed list of any length. A zeroed one is empty. */
struct ctxraw_list {
	struct spill codes, values;
	uint64_t length;
	uint64_t unpacked[CTXRAW_LIST_BATCH]; /* those past a whole batch */
};

/* The part of ctxraw_list_add() that packs the first of `unpacked`. */
bool ctxraw_list_pack(struct ctxraw_list *list, size_t count);

/* False after a failure, which ctxraw_list_check() reports. */
static inline bool ctxraw_list_add(struct ctxraw_list *list,
				   const uint64_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		list->unpacked[list->length++ % CTXRAW_LIST_BATCH] = values[i];
		if (list->length % CTXRAW_LIST_BATCH == 0 &&
		    !ctxraw_list_pack(list, CTXRAW_LIST_BATCH))
			return false;
	}
	return true;
}

enum ctxprof_status ctxraw_list_check(const struct ctxraw_list *list,
				      struct ctxprof_error *err);
void ctxraw_list_release(struct ctxraw_list *list);

/* These append a section to `file`. A list takes no more values afterwards. */
enum ctxprof_status ctxraw_put_section(struct spill *file,
				       const struct raw_extra *section,
				       const struct raw_codec *codec,
				       struct ctxprof_error *err);
enum ctxprof_status ctxraw_put_list(struct spill *file, uint32_t type,
				    struct ctxraw_list *list,
				    const struct raw_codec *codec,
				    struct ctxprof_error *err);

/*
 * Write the profile whose sections those are. A failed write to `out` is left
 * for its owner to find.
 */
enum ctxprof_status ctxraw_seal(const struct raw_profile *profile,
				const struct spill *sections, FILE *out,
				struct ctxprof_error *err);

#endif
