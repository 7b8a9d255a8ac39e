/*
 * Options as tables. One table gives the command line, --help and, for
 * queries, the parameters of the HTTP API.
 */
#ifndef QUERY_CLI_OPTION_H
#define QUERY_CLI_OPTION_H

#include "store/db/snapshot.h"

/*
 * Store `text` in `field`, which may keep pointing at it. A failure says what
 * was expected; the caller adds the option's name.
 */
typedef enum ctxprof_status ctxprof_option_parser(void *field, const char *text,
						  struct ctxprof_error *err);

/* A table ends with a zeroed row. */
struct ctxprof_option {
	const char *name;     /* without "--" */
	const char *argument; /* such as "FILE"; NULL for a flag */
	const char *help;
	ctxprof_option_parser *parse;
	size_t offset; /* of its field */
	char letter;   /* its short form, if any */
	bool local; /* it names a file, so only the command line may set it */
};

/* A table, and where its struct lies within a verb's settings. */
struct ctxprof_option_group {
	const struct ctxprof_option *options;
	size_t offset;
};

/* The values of an option that may be repeated. */
struct ctxprof_words {
	const char *items[64];
	size_t count;
};

/* By the type of their field. */
ctxprof_option_parser ctxprof_option_flag;     /* bool */
ctxprof_option_parser ctxprof_option_text;     /* const char *, not empty */
ctxprof_option_parser ctxprof_option_words;    /* struct ctxprof_words */
ctxprof_option_parser ctxprof_option_number;   /* uint64_t */
ctxprof_option_parser ctxprof_option_positive; /* uint64_t, not 0 */
ctxprof_option_parser ctxprof_option_size;     /* uint64_t bytes */
ctxprof_option_parser ctxprof_option_duration; /* uint64_t nanoseconds */
ctxprof_option_parser ctxprof_option_time;     /* uint64_t, never 0 */
ctxprof_option_parser ctxprof_option_percent;  /* double, 0 to 100 */
ctxprof_option_parser ctxprof_option_service;  /* struct ctxprof_series */
ctxprof_option_parser ctxprof_option_build;    /* the same */
ctxprof_option_parser ctxprof_option_label;    /* the same */

/* --service, --build and --label, over a struct ctxprof_series. */
extern const struct ctxprof_option ctxprof_series_options[];

/* --since and --until, over a struct ctxprof_period. */
extern const struct ctxprof_option ctxprof_period_options[];

/*
 * For a parser of one's own: find `text`, in any letter case, among `count`
 * structs of `size` bytes that each begin with their name.
 */
enum ctxprof_status ctxprof_option_choose(const char *text, const void *table,
					  size_t count, size_t size,
					  size_t *choice,
					  struct ctxprof_error *err);

/*
 * Set the option `name` of `groups`, which end with a zeroed one. Unless
 * `local`, options that name files do not exist. Fails with CTXPROF_USAGE.
 */
enum ctxprof_status
ctxprof_option_set(const struct ctxprof_option_group *groups, void *settings,
		   const char *name, const char *value, bool local,
		   struct ctxprof_error *err);

#endif
