/*
 * The parts of an ordinary profile that are not counters: binary ids, the
 * formats that its compilers write, vtable lists, temporal traces and memory
 * profiles.
 *
 * Metadata is a sorted set of entries. An entry has a type, a key and values,
 * all made of 64-bit words; entries with one type and key combine their values
 * by the type's rule. NULL is empty metadata.
 */
#ifndef STORE_MODEL_METADATA_H
#define STORE_MODEL_METADATA_H

#include "base/bytes.h"
#include "base/error.h"

/* Stores keep these numbers. Values add up, unless a type says otherwise. */
enum metadata_type {
	/* Key: the first and last indexed version that a compiler may write. */
	METADATA_VERSIONS,
	/* Key: bytes, as metadata_add_bytes() leaves them. */
	METADATA_BINARY_ID,
	/* Key: the GUID of a vtable, whose name is among the profile's. */
	METADATA_VTABLE,
	/* Value: how many temporal traces there were, kept or not. */
	METADATA_TRACES_SEEN,
	/* Key: a digest, then GUIDs. Values: its copies, and their weight. */
	METADATA_TRACE,
	/*
	 * Key: a caller, its callee in another module, and the caller's hash,
	 * number of counters and value site. Value: the calls.
	 */
	METADATA_FOREIGN_CALL,

	/* The rest make a memory profile; see memprof.h for these two. */
	METADATA_ALLOCATION,
	METADATA_CALL_SITE,

	/*
	 * A datum is two words: 1 and the hash of a string literal, or 0 and
	 * the digest of a symbol's name. Key: a datum. Value: its accesses.
	 */
	METADATA_DATA_ACCESS,
	/* Key: a datum, the digest of a file name, and a line. */
	METADATA_DATA_PLACE,
	/* Key: a datum that is known to be cold. */
	METADATA_DATA_COLD,
	/* Key: the bytes of a name whose digest those three use. */
	METADATA_DATA_NAME,
	METADATA_TYPES
};

/* The traces with the lowest digests are kept, which is a fair sample. */
#define TRACES_KEPT 100

struct metadata_entry {
	enum metadata_type type;
	const uint64_t *key;
	size_t key_count;
	const uint64_t *values;
	size_t value_count;
};

struct metadata;

/*
 * Copy an entry into `*metadata`, which is allocated when needed. Seal the
 * metadata before any other use. Both return false when memory is out.
 */
bool metadata_add(struct metadata **metadata,
		  const struct metadata_entry *entry);
bool metadata_seal(struct metadata *metadata);

/* Keep so many traces from now on, or given 0 TRACES_KEPT. Never stored. */
bool metadata_keep_traces(struct metadata **metadata, uint64_t count);
uint64_t metadata_traces_kept(const struct metadata *metadata);

/* Add an entry whose key is a digest of `bytes`, their size and themselves. */
bool metadata_add_bytes(struct metadata **metadata, enum metadata_type type,
			struct bytes bytes);
uint64_t metadata_digest(struct bytes bytes);

/* Append the bytes of such an entry. */
void metadata_entry_put_bytes(const struct metadata_entry *entry,
			      struct buffer *out);

/*
 * Step through the entries of one type in the order of their keys, starting
 * with `*position` at 0. They last until the metadata changes.
 */
bool metadata_next(const struct metadata *metadata, enum metadata_type type,
		   size_t *position, struct metadata_entry *entry);

/* The position of a type's first entry whose key starts at `word` or more. */
size_t metadata_seek(const struct metadata *metadata, enum metadata_type type,
		     uint64_t word);

size_t metadata_count(const struct metadata *metadata, enum metadata_type type);

/* Whether a word, counting through key and values, is a function's GUID. */
bool metadata_has_function(const struct metadata_entry *entry, size_t word);

/* Pass on each GUID of a function or vtable, until `take` returns false. */
bool metadata_each_guid(const struct metadata *metadata,
			bool (*take)(void *context, uint64_t guid),
			void *context);

bool metadata_has_memprof(const struct metadata *metadata);

/*
 * Combine `from` into `*metadata`, which is allocated when needed. The result
 * does not depend on order or grouping. Fails only when memory is out.
 */
enum ctxprof_status metadata_merge(struct metadata **metadata,
				   const struct metadata *from, uint64_t weight,
				   struct ctxprof_error *err);

/* Append the bytes that a store keeps. Equal metadata give equal bytes. */
void metadata_encode(const struct metadata *metadata, struct buffer *out);

enum ctxprof_status metadata_decode(struct metadata **out, struct bytes bytes,
				    struct ctxprof_error *err);

void metadata_free(struct metadata *metadata);

#endif
