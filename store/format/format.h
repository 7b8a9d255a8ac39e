/* Reading any format that we know into the model, told apart by content. */
#ifndef STORE_FORMAT_FORMAT_H
#define STORE_FORMAT_FORMAT_H

#include "store/format/stream.h"
#include "store/model/profile.h"

/* Keeps memory and caches from one input to the next. One to a thread. */
struct format_reader;

/* What one input holds: as a rule one profile, and none without records. */
struct format_contents {
	const char *format; /* its name, once known; also after a failure */
	struct profile *const *profiles;
	size_t count;
	size_t size; /* of the input so far, once unpacked */
	bool more;   /* they are a slice, and not the last */
};

/* A new reader's are zero, which is how a store reads. */
struct format_options {
	/* For profiles that need their binary; may be NULL. */
	struct symfile_set *symfiles;

	/* Take raw counts above 2^56, which only a stray write can make. */
	bool wild_counts;

	/* Yield a file without records too, whose kind tells nothing. */
	bool blank_files;

	/* Yield a large roll-up a slice at a time, and unpack it so too. */
	bool slices;

	/* Temporal traces to keep, and functions in each; 0 as LLVM does. */
	uint64_t traces, trace_length;
};

struct format_reader *format_reader_new(void);
void format_reader_free(struct format_reader *reader);

/* They may be changed between inputs. */
struct format_options *format_reader_options(struct format_reader *reader);

/*
 * Decode and check all of `bytes`, unpacking zstd first if that is what they
 * are. The contents last until the reader's next use, and the caller may change
 * only their id, series and stats. A profile that does not say when it was
 * taken has zero times. Messages give an offset or a line, but no file name.
 */
enum ctxprof_status format_reader_read(struct format_reader *reader,
				       struct bytes bytes,
				       struct format_contents *contents,
				       struct ctxprof_error *err);

/* The same, but from `file` if it has one. */
enum ctxprof_status format_reader_open(struct format_reader *reader,
				       struct bytes bytes,
				       struct open_file file,
				       struct format_contents *contents,
				       struct ctxprof_error *err);

/* Replace a slice by the next. The input must still be there. */
enum ctxprof_status format_reader_next(struct format_reader *reader,
				       struct format_contents *contents,
				       struct ctxprof_error *err);

/*
 * Fill an empty profile with the sum of all that the file at `path` holds.
 * Fails with CTXPROF_AMBIGUOUS if that is of kinds that cannot be added.
 */
enum ctxprof_status format_read(struct profile *profile, const char *path,
				struct ctxprof_error *err);

/* The same for any mix of kinds, so only its grand total means anything. */
enum ctxprof_status format_read_mixed(struct profile *profile, const char *path,
				      struct ctxprof_error *err);

/* The rest is for those who implement a format. */
struct format {
	const char *name;

	/* A quick look. Binary formats are asked first, and text last. */
	bool (*matches)(struct bytes bytes);

	/* `*state` starts as NULL and is the format's own from call to call. */
	enum ctxprof_status (*read)(struct format_reader *reader, void **state,
				    struct bytes bytes,
				    struct ctxprof_error *err);
	void (*free_state)(void *state); /* may be NULL */
};

/* Add an empty profile, counting as one, to the contents. NULL on failure. */
struct profile *format_reader_blank(struct format_reader *reader);

/* Or one that the format keeps, having set its id, series and stats afresh. */
bool format_reader_yield(struct format_reader *reader, struct profile *profile);

/* How far a roll-up has been read. */
struct format_slice {
	/* Where the slice to read starts; set it to where the next does, or 0.
	 */
	uint64_t offset;

	/* If it is streamed, `bytes` are only a part of it, from `base` on. */
	bool streamed;
	struct bytes bytes;
	uint64_t base;
};

struct format_slice *format_reader_slice(struct format_reader *reader);

/*
 * Make a streamed slice's bytes hold `size` from `offset` on, or else all up to
 * the end. Those before `offset` may go.
 */
enum ctxprof_status format_reader_fetch(struct format_reader *reader,
					uint64_t offset, size_t size,
					struct ctxprof_error *err);

extern const struct format format_ctxraw;
extern const struct format format_ctxp;
extern const struct format format_profraw;
extern const struct format format_memprof;
extern const struct format format_profdata;
extern const struct format format_yaml;
extern const struct format format_proftext;

#endif
