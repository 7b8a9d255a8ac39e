/* Lines, numbers and times as people type them. */
#ifndef BASE_TEXT_H
#define BASE_TEXT_H

#include "base/bytes.h"
#include "base/error.h"
#include "base/hex.h"
#include "base/span.h"
#include "base/units.h"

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

/*
 * "2027-01-02" or "2027-01-02T15:04[:05][Z|+01:00]", in UTC unless it says
 * otherwise; "@" and Unix seconds; "now"; or a duration with its unit, meaning
 * that long ago.
 */
bool parse_time(const char *text, uint64_t *time);

/* Writes "2027-01-02T15:04:05Z" and returns `text`. */
#define TIME_TEXT 24
const char *format_time(char text[TIME_TEXT], uint64_t time);

#endif
