/*
 * The parts of an ordinary profile that are not counters: binary ids, the LLVM
 * releases that wrote it, vtable lists, temporal traces and memory profiles.
 *
 * An annex is a sorted set of facts. A fact has a topic, a key and values, all
 * made of 64-bit words; facts with one topic and key combine their values by
 * the topic's rule. NULL is an empty annex.
 */
#ifndef STORE_MODEL_ANNEX_H
#define STORE_MODEL_ANNEX_H

#include "store/base/bytes.h"
#include "store/base/error.h"

/* Stores keep these numbers. Values are added up unless a topic says more. */
enum ctxprof_topic {
	/* Key: the first and last LLVM release that may have made an input. */
	CTXPROF_FACT_RELEASES,
	/* Key: the id's size, then its bytes, zero-padded and little-endian. */
	CTXPROF_FACT_BINARY_ID,
	/* Key: the GUID of a vtable. */
	CTXPROF_FACT_VTABLE,
	/* Value: how many temporal traces there were, kept or not. */
	CTXPROF_FACT_TRACES_SEEN,
	/* Key: a digest, a weight, then GUIDs. Value: how often it was seen. */
	CTXPROF_FACT_TRACE,
	/* Memory profiles: see annex_memprof.h. */
	CTXPROF_FACT_ALLOCATION,
	CTXPROF_FACT_CALL_SITE,
	CTXPROF_FACT_DATA_SYMBOL,
	CTXPROF_FACT_COLD_DATA,
	CTXPROF_TOPICS
};

/* The traces with the lowest digests are kept, which is a fair sample. */
#define CTXPROF_TRACES_KEPT 100

struct ctxprof_fact {
	enum ctxprof_topic topic;
	const uint64_t *key;
	size_t key_count;
	const uint64_t *values;
	size_t value_count;
};

struct ctxprof_annex;

/*
 * Copy a fact into `*annex`, which is allocated when needed. Seal the annex
 * before any other use. Both return false when memory is out.
 */
bool ctxprof_annex_add(struct ctxprof_annex **annex,
		       const struct ctxprof_fact *fact);
bool ctxprof_annex_seal(struct ctxprof_annex *annex);

/*
 * Step through the facts of one topic in the order of their keys, starting
 * with `*position` at 0. They last until the annex changes.
 */
bool ctxprof_annex_next(const struct ctxprof_annex *annex,
			enum ctxprof_topic topic, size_t *position,
			struct ctxprof_fact *fact);

/* The position of the topic's first fact whose key starts at or above `word`.
 */
size_t ctxprof_annex_seek(const struct ctxprof_annex *annex,
			  enum ctxprof_topic topic, uint64_t word);

size_t ctxprof_annex_count(const struct ctxprof_annex *annex,
			   enum ctxprof_topic topic);

/*
 * Combine `from` into `*annex`, which is allocated when needed. The result does
 * not depend on order or grouping. Fails only when memory is out.
 */
enum ctxprof_status ctxprof_annex_merge(struct ctxprof_annex **annex,
					const struct ctxprof_annex *from,
					uint64_t weight,
					struct ctxprof_error *err);

/* Append the bytes that a store keeps. Equal annexes give equal bytes. */
void ctxprof_annex_encode(const struct ctxprof_annex *annex,
			  struct ctxprof_buffer *out);

enum ctxprof_status ctxprof_annex_decode(struct ctxprof_annex **out,
					 struct ctxprof_bytes bytes,
					 struct ctxprof_error *err);

void ctxprof_annex_free(struct ctxprof_annex *annex);

#endif
