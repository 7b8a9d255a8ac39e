/* Memory profiles, as facts of an annex. */
#ifndef STORE_MODEL_ANNEX_MEMPROF_H
#define STORE_MODEL_ANNEX_MEMPROF_H

#include "store/model/annex.h"

/* What LLVM measures at an allocation site, in the order of its schema. */
#define CTXPROF_MEMPROF_FIELDS 27

enum ctxprof_memprof_rule {
	CTXPROF_MEMPROF_SUM,
	CTXPROF_MEMPROF_MIN,
	CTXPROF_MEMPROF_MAX,
};

struct ctxprof_memprof_field {
	const char *name; /* as LLVM spells it, such as "AllocCount" */
	uint8_t size;	  /* in a file, in bytes */
	enum ctxprof_memprof_rule rule;
};

extern const struct ctxprof_memprof_field
	ctxprof_memprof_fields[CTXPROF_MEMPROF_FIELDS];

/* Inside a fact's key, and so made of whole words. */
struct ctxprof_frame {
	uint64_t function; /* its GUID */
	uint64_t line;	   /* counted from the function's first */
	uint64_t column;
	uint64_t inlined; /* 0 or 1 */
};

/*
 * The key of a CTXPROF_FACT_ALLOCATION or CTXPROF_FACT_CALL_SITE is the GUID of
 * its function and then the frames. The values of an allocation are `present`
 * and then the fields; those of a call site are the set of its callees.
 */
struct ctxprof_memprof_site {
	uint64_t function;
	const struct ctxprof_frame *frames; /* the innermost first */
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
 *	size_t at = ctxprof_annex_seek(annex, topic, guid);
 *
 *	while (ctxprof_memprof_next(annex, topic, &at, &site) &&
 *	       site.function == guid)
 */
bool ctxprof_memprof_next(const struct ctxprof_annex *annex,
			  enum ctxprof_topic topic, size_t *position,
			  struct ctxprof_memprof_site *site);

/* Combine `weight` times the values of an allocation with `values`. */
void ctxprof_memprof_combine(uint64_t *values, const uint64_t *from,
			     uint64_t weight);

#endif
