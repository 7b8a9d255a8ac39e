/* Showing text that came from outside, and talking to whoever is watching. */
#ifndef BASE_CLI_PRINT_H
#define BASE_CLI_PRINT_H

#include "base/text.h"

#include <stdatomic.h>
#include <stdio.h>

/*
 * Write `text` on one line. Bytes that are not printable UTF-8 come out as
 * \xNN, so no text can drive a terminal or forge a line of a log.
 */
void cli_print_text(FILE *out, struct span text);

/* Append the same to a buffer, with no NUL. */
void cli_put_text(struct buffer *out, struct span text);

/* Whether those would leave it as it is. */
bool cli_is_printable(struct span text);

/* The columns that printable UTF-8 takes on a terminal. */
size_t cli_text_columns(struct span text);

/* Its longest beginning, or end, that takes at most `columns`. */
struct span cli_text_head(struct span text, size_t columns);
struct span cli_text_tail(struct span text, size_t columns);

/* One line on stderr, "PROGRAM: ...", made safe. Any thread may call it. */
void cli_say(const char *format, ...) PRINTF_LIKE(1, 2);

/* "" or "s", for `count` things. */
static inline const char *cli_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* These write "1,234,567" and "1.2 MiB", and return `text`. */
#define CLI_COUNT_TEXT 28
const char *cli_format_count(char text[CLI_COUNT_TEXT], uint64_t count);
const char *cli_format_bytes(char text[CLI_COUNT_TEXT], uint64_t bytes);

/* A line on stderr, if that is a terminal and the work takes a while. */
struct cli_progress {
	const char *what;
	uint64_t total; /* 0 if unknown */
	bool visible;
	_Atomic uint64_t done, due;
};

void cli_progress_begin(struct cli_progress *progress, const char *what,
			uint64_t total);

/* Cheap, and any thread may call it. */
void cli_progress_add(struct cli_progress *progress, uint64_t steps);

/* Wipes the line. */
void cli_progress_end(struct cli_progress *progress);

#endif
