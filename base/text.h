/* Lines, numbers and times as people type them. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/bytes.h"
#include "base/error.h"

/* Part of a text; not terminated. */
struct span {
	const char *text;
	size_t length;
};

static inline struct span span_of(const char *text)
{
	return (struct span){ text, strlen(text) };
}

struct lines {
	struct span rest;
	size_t number; /* of the line last returned, from 1 */
};

/* Skips a UTF-8 byte order mark, and refuses UTF-16 by name. */
enum ctxprof_status lines_init(struct lines *lines, struct bytes bytes,
			       struct ctxprof_error *err);

/* The next line that is not blank, trimmed. LF, CRLF and CR all end one. */
bool lines_next(struct lines *lines, struct span *line);

struct span span_trim(struct span span);

/* The whole span as a decimal or 0x number. */
bool parse_u64(struct span span, uint64_t *value);

/* "250ms", "90s", "5m", "12h", "30d" or "2w"; a bare "0" too. */
bool parse_duration(const char *text, uint64_t *duration);

/* "64", "512K", "256M", "4G" or "1T", in powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

/*
 * "2027-01-02" or "2027-01-02T15:04[:05][Z|+01:00]", in UTC unless it says
 * otherwise; "@" and Unix seconds; "now"; or a duration, meaning that long ago.
 */
bool parse_time(const char *text, uint64_t *time);

/* Writes "2027-01-02T15:04:05Z" and returns `text`. */
#define TIME_TEXT 24
const char *format_time(char text[TIME_TEXT], uint64_t time);

/* Writes 2 * `size` lower-case digits and a NUL, and returns `text`. */
const char *format_hex(char *text, const void *data, size_t size);

#endif
