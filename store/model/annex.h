/*
 * The parts of an ordinary profile that are not counters: binary ids, the
 * formats that its compilers write, vtable lists, temporal traces and memory
 * profiles.
 *
 * An annex is a sorted set of facts. A fact has a topic, a key and values, all
 * made of 64-bit words; facts with one topic and key combine their values by
 * the topic's rule. NULL is an empty annex.
 */
#ifndef STORE_MODEL_ANNEX_H
#define STORE_MODEL_ANNEX_H

#include "store/base/bytes.h"
#include "store/base/error.h"

/* Stores keep these numbers. Values add up, unless a topic says otherwise. */
enum ctxprof_topic {
	/* Key: the first and last indexed version that a compiler may write. */
	CTXPROF_FACT_VERSIONS,
	/* Key: bytes, as ctxprof_annex_add_bytes() leaves them. */
	CTXPROF_FACT_BINARY_ID,
	/* Key: the GUID of a vtable, whose name is among the profile's. */
	CTXPROF_FACT_VTABLE,
	/* Value: how many temporal traces there were, kept or not. */
	CTXPROF_FACT_TRACES_SEEN,
	/* Key: a digest, then GUIDs. Values: its copies, and their weight. */
	CTXPROF_FACT_TRACE,
	/*
	 * Key: a caller, its callee in another module, and the caller's hash,
	 * number of counters and value site. Value: the calls.
	 */
	CTXPROF_FACT_FOREIGN_CALL,

	/* The rest make a memory profile; see annex_memprof.h for these two. */
	CTXPROF_FACT_ALLOCATION,
	CTXPROF_FACT_CALL_SITE,

	/*
	 * A datum is two words: 1 and the hash of a string literal, or 0 and
	 * the digest of a symbol's name. Key: a datum. Value: its accesses.
	 */
	CTXPROF_FACT_DATA_ACCESS,
	/* Key: a datum, the digest of a file name, and a line. */
	CTXPROF_FACT_DATA_PLACE,
	/* Key: a datum that is known to be cold. */
	CTXPROF_FACT_DATA_COLD,
	/* Key: the bytes of a name whose digest those three use. */
	CTXPROF_FACT_DATA_NAME,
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

/* Add a fact whose key is a digest of `bytes`, their size and themselves. */
bool ctxprof_annex_add_bytes(struct ctxprof_annex **annex,
			     enum ctxprof_topic topic,
			     struct ctxprof_bytes bytes);
uint64_t ctxprof_annex_digest(struct ctxprof_bytes bytes);

/* Append the bytes of such a fact. */
void ctxprof_fact_put_bytes(const struct ctxprof_fact *fact,
			    struct ctxprof_buffer *out);

/*
 * Step through the facts of one topic in the order of their keys, starting
 * with `*position` at 0. They last until the annex changes.
 */
bool ctxprof_annex_next(const struct ctxprof_annex *annex,
			enum ctxprof_topic topic, size_t *position,
			struct ctxprof_fact *fact);

/* The position of a topic's first fact whose key starts at `word` or more. */
size_t ctxprof_annex_seek(const struct ctxprof_annex *annex,
			  enum ctxprof_topic topic, uint64_t word);

size_t ctxprof_annex_count(const struct ctxprof_annex *annex,
			   enum ctxprof_topic topic);

/* Whether a word, counting through key and values, is a function's GUID. */
bool ctxprof_fact_has_function(const struct ctxprof_fact *fact, size_t word);

/* Pass on each GUID of a function or vtable, until `take` returns false. */
bool ctxprof_annex_each_guid(const struct ctxprof_annex *annex,
			     bool (*take)(void *context, uint64_t guid),
			     void *context);

bool ctxprof_annex_has_memprof(const struct ctxprof_annex *annex);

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
