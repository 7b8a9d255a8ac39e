/* Text in columns that align and, on a terminal, fit. */
#ifndef BASE_CLI_GRID_H
#define BASE_CLI_GRID_H

#include "base/text.h"

#include <stdio.h>

/* Where text goes. Zeroed but for `out`, it is plain and of any width. */
struct screen {
	FILE *out;
	size_t columns;
	bool colour;
};

/* Take the width and colour of `fd`, if it is a terminal. */
void screen_measure(struct screen *screen, int fd);

/* Print a line in bold, made safe. */
void screen_title(const struct screen *screen, struct span title);

#define GRID_COLUMNS 12

/*
 * Set the first two members and zero the rest. A heading that starts with '<'
 * aligns left, and others right. The last column gives way on a narrow screen.
 */
struct grid {
	const char *headings[GRID_COLUMNS];
	bool keep_tail; /* it has names: cut their beginnings, and keep them
			   apart */

	struct buffer cells; /* each ends with a NUL */
};

/* Each adds the next cell of a row, but the last. */
void grid_text(struct grid *grid, const char *text);
void grid_count(struct grid *grid, uint64_t count);
void grid_percent(struct grid *grid, double percent);
void grid_hex(struct grid *grid, uint64_t value);

/* Signed, and coloured by its sign. */
void grid_change(struct grid *grid, double points);

/* The last cell, and what to show if it does not fit, which may be NULL. */
void grid_end_row(struct grid *grid, const char *text, const char *shorter);

/* Prints and releases the grid. A column with no text in it is left out. */
enum ctxprof_status grid_print(struct grid *grid, const struct screen *screen,
			       struct ctxprof_error *err);

#endif
