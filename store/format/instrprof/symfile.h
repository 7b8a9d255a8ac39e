/*
 * A symbol file: what some profiles need from their binary, taken out of it
 * once. A correlated raw profile needs the records and names that it lacks, and
 * a raw memory profile needs to know what source each address came from.
 *
 * It is four sections, each its size in a 64-bit word and its bytes, padded to
 * whole words; then a word with the size of the binary's counters. All is
 * little-endian.
 *
 *	records	as in a raw profile of version 8, with 64-bit pointers
 *	names	as in a raw profile
 *	scopes	struct symfile_scope, each after the one that it is inlined in
 *	lines	struct symfile_line, by address
 */
#ifndef STORE_FORMAT_INSTRPROF_SYMFILE_H
#define STORE_FORMAT_INSTRPROF_SYMFILE_H

#include "store/format/instrprof/input.h"

#include <pthread.h>

#define SYMFILE_RECORD_SIZE 48

/* A function's body, or a copy of it that is inlined. */
struct symfile_scope {
	uint64_t guid;
	uint32_t first_line;
	uint32_t parent; /* NO_INDEX unless it is inlined */
	uint32_t call_line, call_column;
};

/* Instructions that come from one place. */
struct symfile_line {
	uint64_t address;
	uint32_t size, scope, line, column;
};

#define SYMFILE_SCOPE_SIZE 24
#define SYMFILE_LINE_SIZE 24

struct symfile {
	struct instrprof_input records, names, scopes, lines;
	uint64_t counters_size; /* in bytes */
};

/* Each appends one item to its section. */
void symfile_put_record(struct buffer *records, uint64_t guid, uint64_t hash,
			uint64_t counters_at, uint32_t counters);
void symfile_put_scope(struct buffer *scopes,
		       const struct symfile_scope *scope);
void symfile_put_line(struct buffer *lines, const struct symfile_line *line);

enum ctxprof_status symfile_open(struct symfile *symfile, struct bytes bytes,
				 struct ctxprof_error *err);

/* False if there is no such scope, or if its parent does not come before it. */
bool symfile_scope(const struct symfile *symfile, uint32_t number,
		   struct symfile_scope *scope);

/* The line that has `address`, if any. */
bool symfile_line_at(const struct symfile *symfile, uint64_t address,
		     struct symfile_line *line);

struct symfile_entry {
	char build[MAX_BUILD + 1]; /* empty for a binary without an id */
	struct buffer bytes;	   /* empty if it was sought in vain */
	bool given;
};

/* Symbol files by build id, for any threads. A zeroed set is empty. */
struct symfile_set {
	ARRAY(struct symfile_entry) entries;
	pthread_mutex_t lock;
	bool missed; /* some search found nothing */

	/* Optional: fills `bytes` for another build, or leaves them empty. */
	enum ctxprof_status (*fetch)(void *context, const char *build,
				     struct buffer *bytes,
				     struct ctxprof_error *err);
	void *context;
};

/* Takes over `bytes`, unless memory is out. */
bool symfile_set_add(struct symfile_set *set, const char *build,
		     struct buffer *bytes);

/*
 * Open the symbol file of a build, which lasts as long as the set. For an empty
 * `build` that is the only one that was added. Without one, or without a set,
 * `*symfile` is left empty.
 */
enum ctxprof_status symfile_set_find(struct symfile_set *set, const char *build,
				     struct symfile *symfile,
				     struct ctxprof_error *err);

void symfile_set_release(struct symfile_set *set);

/* Refuse `what`, a profile whose symbol file is missing. */
enum ctxprof_status symfile_missing(const char *what, const char *build,
				    struct ctxprof_error *err);

#endif
