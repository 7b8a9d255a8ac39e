/* Reading and adding to a profile store; see ctxprof-store(3). */
#ifndef CTXPROF_STORE_H
#define CTXPROF_STORE_H

#include "ctxprof-error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/*
 * A call that fails fills `err`, which must not be NULL. Option structs begin
 * with their size, so that they can grow: zero one and set `size`, or pass NULL
 * for the defaults. Times are nanoseconds since 1970 UTC.
 */

/* Any thread may use it, but not after a fork. */
struct ctxprof_store;

enum ctxprof_store_mode {
	CTXPROF_STORE_READ,
	CTXPROF_STORE_WRITE,
	CTXPROF_STORE_CREATE, /* write, and create the store if there is none */
};

/* A NULL `path` means $CTXPROF_DB, or else "ctxprof.db". */
enum ctxprof_status ctxprof_store_open(struct ctxprof_store **out,
				       const char *path,
				       enum ctxprof_store_mode mode,
				       struct ctxprof_error *err);

/* Close its readers first. Accepts NULL. */
void ctxprof_store_close(struct ctxprof_store *store);

struct ctxprof_store_add_options {
	size_t size;
	const char *service, *build, *labels; /* override the profile's own */
	const char *name;		      /* for the record of a reject */

	/* Makes retrying safe for a profile that has no id of its own. */
	const char *key;
	uint64_t weight; /* 0 means 1 */
	uint64_t time;	 /* if the profile has none; 0 means now */
};

/*
 * Merge a profile of any known format, wholly or not at all; on success it is
 * on disk. A profile that was merged before succeeds and changes nothing, and
 * then `*merged` is false. `merged` may be NULL.
 */
enum ctxprof_status
ctxprof_store_add(struct ctxprof_store *store, const void *data, size_t size,
		  const struct ctxprof_store_add_options *options, bool *merged,
		  struct ctxprof_error *err);
enum ctxprof_status
ctxprof_store_add_file(struct ctxprof_store *store, const char *path,
		       const struct ctxprof_store_add_options *options,
		       bool *merged, struct ctxprof_error *err);

/*
 * The sum of some series in one committed state. It never waits for a writer,
 * but keeps the store from reusing space, so do not hold it for hours. One
 * thread at a time may use it.
 */
struct ctxprof_store_reader;

/* NULL and 0 select all, as ctxprof-query's options do when left out. */
struct ctxprof_store_selector {
	size_t size;
	const char *service, *build, *labels, *kind;
	uint64_t since, until;
};

/*
 * Fails with CTXPROF_NOT_FOUND if nothing is selected, and CTXPROF_AMBIGUOUS if
 * the selection holds kinds of profile that cannot be added.
 */
enum ctxprof_status
ctxprof_store_reader_open(struct ctxprof_store_reader **out,
			  struct ctxprof_store *store,
			  const struct ctxprof_store_selector *selector,
			  struct ctxprof_error *err);

/* Accepts NULL. */
void ctxprof_store_reader_close(struct ctxprof_store_reader *reader);

/* The GUID of a symbol, or of "path;symbol" for a static function. */
uint64_t ctxprof_store_guid(const char *name);

/* One shape of a function, with its counters summed over some contexts. */
struct ctxprof_store_function {
	uint64_t guid;
	uint64_t hash; /* its structural hash, if `hashed` */
	const uint64_t *counters;
	uint32_t counter_count;
	bool hashed;
};

/*
 * The shapes of `guid`, or only those with `*hash` unless `hash` is NULL. They
 * last until the reader's next lookup. Fails with CTXPROF_NOT_FOUND for an
 * unknown GUID, and with CTXPROF_MISMATCH if it has only other hashes.
 */
enum ctxprof_status
ctxprof_store_lookup(struct ctxprof_store_reader *reader, uint64_t guid,
		     const uint64_t *hash,
		     const struct ctxprof_store_function **shapes,
		     size_t *count, struct ctxprof_error *err);

/* The symbol lasts with the reader, and is NULL if the store lacks it. */
enum ctxprof_status ctxprof_store_name(struct ctxprof_store_reader *reader,
				       uint64_t guid, const char **name,
				       struct ctxprof_error *err);

/* How a context was entered. */
enum ctxprof_store_entry {
	CTXPROF_STORE_ROOT,
	CTXPROF_STORE_FLAT,	 /* outside any root */
	CTXPROF_STORE_UNHANDLED, /* below a root, from no known callsite */
	CTXPROF_STORE_CALL,
};

struct ctxprof_store_context {
	const struct ctxprof_store_context *caller; /* NULL at the top */
	enum ctxprof_store_entry entry;
	uint32_t callsite;			/* in the caller, for a call */
	struct ctxprof_store_function function; /* this context's counters */
};

/*
 * A visitor returns false to stop. What it is given lasts for that call, and it
 * may use the reader. Functions come in the order of their GUIDs.
 */
enum ctxprof_status ctxprof_store_each_function(
	struct ctxprof_store_reader *reader,
	bool (*visit)(void *data,
		      const struct ctxprof_store_function *function),
	void *data, struct ctxprof_error *err);

/*
 * All contexts, callers first; or only those of `*guid`, and then the callers
 * that are other functions have NULL counters.
 */
enum ctxprof_status ctxprof_store_each_context(
	struct ctxprof_store_reader *reader, const uint64_t *guid,
	bool (*visit)(void *data, const struct ctxprof_store_context *context),
	void *data, struct ctxprof_error *err);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
