#ifndef BASE_HEX_H
#define BASE_HEX_H

#include <stddef.h>

/* Writes 2 * `size` lower-case digits and a NUL, and returns `text`. */
const char *format_hex(char *text, const void *data, size_t size);

/* The value of a digit in either case; 16 for any other character. */
unsigned hex_digit(char c);

#endif
