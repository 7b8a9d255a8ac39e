/*
 * Options as tables. One table gives the command line, --help and, for
 * queries, the parameters of the HTTP API.
 */
#ifndef BASE_CLI_OPTION_H
#define BASE_CLI_OPTION_H

#include "base/array.h"
#include "base/error.h"
#include "base/text.h"

/*
 * Store `text` in `field`, which may keep pointing at it. A failure says what
 * was expected; the caller adds the option's name.
 */
typedef enum ctxprof_status cli_option_parser(void *field, const char *text,
					      struct ctxprof_error *err);

/* A table ends with a zeroed row. */
struct cli_option {
	const char *name;     /* without "--" */
	const char *argument; /* such as "FILE"; NULL for a flag */
	const char
		*help; /* NULL for what stands in for a local one over HTTP */
	cli_option_parser *parse;
	size_t offset; /* of its field */
	char letter;   /* its short form, if any */
	bool local; /* it names a file, so only the command line may set it */
};

/* A table, and where its struct lies within a verb's settings. */
struct cli_option_group {
	const struct cli_option *options;
	size_t offset;
};

/* The values of an option that may be repeated. */
struct cli_words {
	const char *items[64];
	size_t count;
};

/* By the type of their field. */
cli_option_parser cli_option_flag;     /* bool */
cli_option_parser cli_option_text;     /* const char *, not empty */
cli_option_parser cli_option_words;    /* struct cli_words */
cli_option_parser cli_option_number;   /* uint64_t */
cli_option_parser cli_option_positive; /* uint64_t, not 0 */
cli_option_parser cli_option_size;     /* uint64_t bytes */
cli_option_parser cli_option_duration; /* uint64_t nanoseconds */
cli_option_parser cli_option_time;     /* uint64_t, never 0 */
cli_option_parser cli_option_percent;  /* double, 0 to 100 */

/* Unless `good`, fail with "expected WHAT, not 'TEXT'". */
enum ctxprof_status cli_expect(bool good, const char *what, const char *text,
			       struct ctxprof_error *err);

/*
 * For a parser of one's own: find `text`, in any letter case, among `count`
 * structs of `size` bytes that each begin with their name.
 */
enum ctxprof_status cli_option_choose(const char *text, const void *table,
				      size_t count, size_t size, size_t *choice,
				      struct ctxprof_error *err);

/*
 * Set the option `name` of `groups`, which end with a zeroed one. Unless
 * `local`, options that name files do not exist. Fails with CTXPROF_USAGE.
 */
enum ctxprof_status cli_option_set(const struct cli_option_group *groups,
				   void *settings, const char *name,
				   const char *value, bool local,
				   struct ctxprof_error *err);

#endif
