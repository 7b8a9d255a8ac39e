/* Showing text that came from outside, and talking to whoever is watching. */
#ifndef QUERY_CLI_PRINT_H
#define QUERY_CLI_PRINT_H

#include "store/base/text.h"

#include <stdatomic.h>
#include <stdio.h>

/*
 * Write `text` on one line. Bytes that are not printable UTF-8 come out as
 * \xNN, so no text can drive a terminal or forge a line of a log.
 */
void ctxprof_print_text(FILE *out, struct ctxprof_span text);

/* Append the same to a buffer, with no NUL. */
void ctxprof_put_text(struct ctxprof_buffer *out, struct ctxprof_span text);

/* The columns that printable UTF-8 takes on a terminal. */
size_t ctxprof_text_columns(struct ctxprof_span text);

/* Its longest beginning, or end, that takes at most `columns`. */
struct ctxprof_span ctxprof_text_head(struct ctxprof_span text, size_t columns);
struct ctxprof_span ctxprof_text_tail(struct ctxprof_span text, size_t columns);

/* One line on stderr, "PROGRAM: ...", made safe. Any thread may call it. */
void ctxprof_say(const char *format, ...) CTXPROF_PRINTF(1, 2);

/* "" or "s", for `count` things. */
static inline const char *ctxprof_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* These write "1,234,567" and "1.2 MiB", and return `text`. */
#define CTXPROF_COUNT_TEXT 28
const char *ctxprof_format_count(char text[CTXPROF_COUNT_TEXT], uint64_t count);
const char *ctxprof_format_bytes(char text[CTXPROF_COUNT_TEXT], uint64_t bytes);

/* A line on stderr, if that is a terminal and the work takes a while. */
struct ctxprof_progress {
	const char *what;
	uint64_t total; /* 0 if unknown */
	bool visible;
	_Atomic uint64_t done, due;
};

void ctxprof_progress_begin(struct ctxprof_progress *progress, const char *what,
			    uint64_t total);

/* Cheap, and any thread may call it. */
void ctxprof_progress_add(struct ctxprof_progress *progress, uint64_t steps);

/* Wipes the line. */
void ctxprof_progress_end(struct ctxprof_progress *progress);

#endif
