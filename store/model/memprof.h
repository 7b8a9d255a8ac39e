/* Memory profiles, as entries of metadata. */
#ifndef STORE_MODEL_MEMPROF_H
#define STORE_MODEL_MEMPROF_H

#include "store/model/metadata.h"

/* What LLVM measures at an allocation site, in the order of its schema. */
#define MEMPROF_FIELDS 27

enum memprof_rule {
	MEMPROF_SUM,
	MEMPROF_MIN,
	MEMPROF_MAX,
};

struct memprof_field {
	const char *name; /* as LLVM spells it, such as "AllocCount" */
	uint8_t size;	  /* in a file, in bytes */
	enum memprof_rule rule;
};

extern const struct memprof_field memprof_fields[MEMPROF_FIELDS];

/* Inside an entry's key, and so made of whole words. */
struct memprof_frame {
	uint64_t function; /* its GUID */
	uint64_t line;	   /* counted from the function's first */
	uint64_t column;
	uint64_t inlined; /* 0 or 1 */
};

/*
 * The key of a METADATA_ALLOCATION or METADATA_CALL_SITE is the GUID of
 * its function and then the frames. The values of an allocation are `present`
 * and then the fields; those of a call site are the set of its callees.
 */
struct memprof_site {
	uint64_t function;
	const struct memprof_frame *frames; /* the innermost first */
	size_t frame_count;

	/* Of an allocation: `fields[i]` was measured if bit `i` is set. */
	uint64_t present;
	const uint64_t *fields;

	/* Of a call site: the GUIDs that it is known to call. */
	const uint64_t *callees;
	size_t callee_count;
};

/*
 * To list the sites of one function:
 *
 *	size_t at = metadata_seek(metadata, type, guid);
 *
 *	while (memprof_next(metadata, type, &at, &site) &&
 *	       site.function == guid)
 */
bool memprof_next(const struct metadata *metadata, enum metadata_type type,
		  size_t *position, struct memprof_site *site);

/* Combine `weight` times the values of an allocation with `values`. */
void memprof_combine(uint64_t *values, const uint64_t *from, uint64_t weight);

#endif
