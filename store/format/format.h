/* Reading any format that we know into the model, told apart by content. */
#ifndef STORE_FORMAT_FORMAT_H
#define STORE_FORMAT_FORMAT_H

#include "store/model/profile.h"

/* Keeps memory and caches from one input to the next. One to a thread. */
struct ctxprof_reader;

/* What one input holds: one profile, unless it is a roll-up. */
struct ctxprof_contents {
	const char *format; /* its name */
	struct ctxprof_profile *const *profiles;
	size_t count;
};

struct ctxprof_reader *ctxprof_reader_new(void);
void ctxprof_reader_free(struct ctxprof_reader *reader);

/*
 * Decode and check all of `bytes`, unpacking zstd first if that is what they
 * are. The contents last until the reader's next use, and the caller may change
 * only their id, series and stats. A profile that does not say when it was
 * taken has zero times. Messages give an offset or a line, but no file name.
 */
enum ctxprof_status ctxprof_reader_read(struct ctxprof_reader *reader,
					struct ctxprof_bytes bytes,
					struct ctxprof_contents *contents,
					struct ctxprof_error *err);

/*
 * Fill an empty profile with the sum of all that the file at `path` holds.
 * Fails with CTXPROF_AMBIGUOUS if that is of kinds that cannot be added.
 */
enum ctxprof_status ctxprof_profile_read(struct ctxprof_profile *profile,
					 const char *path,
					 struct ctxprof_error *err);

/* The same for any mix of kinds, so only its grand total means anything. */
enum ctxprof_status ctxprof_profile_read_mixed(struct ctxprof_profile *profile,
					       const char *path,
					       struct ctxprof_error *err);

/* The rest is for those who implement a format. */
struct ctxprof_format {
	const char *name;

	/* A quick look. Binary formats are asked first, and text last. */
	bool (*matches)(struct ctxprof_bytes bytes);

	/* `*state` starts as NULL and is the format's own from call to call. */
	enum ctxprof_status (*read)(struct ctxprof_reader *reader, void **state,
				    struct ctxprof_bytes bytes,
				    struct ctxprof_error *err);
	void (*free_state)(void *state); /* may be NULL */
};

/* Add an empty profile, counting as one, to the contents. NULL on failure. */
struct ctxprof_profile *ctxprof_reader_blank(struct ctxprof_reader *reader);

/* Or one that the format keeps, having set its id, series and stats afresh. */
bool ctxprof_reader_yield(struct ctxprof_reader *reader,
			  struct ctxprof_profile *profile);

extern const struct ctxprof_format ctxprof_format_ctxraw;
extern const struct ctxprof_format ctxprof_format_ctxp;
extern const struct ctxprof_format ctxprof_format_profraw;
extern const struct ctxprof_format ctxprof_format_profdata;
extern const struct ctxprof_format ctxprof_format_yaml;
extern const struct ctxprof_format ctxprof_format_proftext;

#endif
