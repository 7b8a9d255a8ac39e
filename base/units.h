/*
 * Amounts as people type them, on a command line or in the environment: a
 * decimal number, perhaps a space, and a unit in either case. A result is at
 * most INT64_MAX, and a failure leaves it alone. No locale is needed, which the
 * runtime does not have yet when it starts.
 */
#ifndef BASE_UNITS_H
#define BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* "250ms", "90s", "5m", "1.5h", "30d" or "2w"; seconds if it has no unit. */
bool parse_duration(const char *text, uint64_t *duration);

/* "64", "512K", "256MB", "1.5GiB" or "1T", all in powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

/* A whole number with no unit. */
bool parse_count(const char *text, uint64_t *count);

/* Whether `text` is the lower-case `word`, in any case. */
bool is_word(const char *text, const char *word);

#endif
