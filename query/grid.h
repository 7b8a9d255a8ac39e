/* Text in columns that align and, on a terminal, fit. */
#ifndef QUERY_GRID_H
#define QUERY_GRID_H

#include "store/base/text.h"

#include <stdio.h>

/* Where text goes. Zeroed but for `out`, it is plain and of any width. */
struct ctxprof_screen {
	FILE *out;
	size_t columns;
	bool colour;
};

/* Take the width and colour of `fd`, if it is a terminal. */
void ctxprof_screen_measure(struct ctxprof_screen *screen, int fd);

/* Print a line in bold, made safe. */
void ctxprof_screen_title(const struct ctxprof_screen *screen,
			  struct ctxprof_span title);

#define CTXPROF_GRID_COLUMNS 12

/*
 * Set the first two members and zero the rest. A heading that starts with '<'
 * aligns left, and others right. The last column gives way on a narrow screen.
 */
struct ctxprof_grid {
	const char *headings[CTXPROF_GRID_COLUMNS];
	bool keep_tail; /* cut the last column's beginning, not its end */

	struct ctxprof_buffer cells; /* each ends with a NUL */
};

/* Each adds the next cell of a row, but the last. */
void ctxprof_grid_text(struct ctxprof_grid *grid, const char *text);
void ctxprof_grid_count(struct ctxprof_grid *grid, uint64_t count);
void ctxprof_grid_percent(struct ctxprof_grid *grid, double percent);
void ctxprof_grid_hex(struct ctxprof_grid *grid, uint64_t value);

/* Signed, and coloured by its sign. */
void ctxprof_grid_change(struct ctxprof_grid *grid, double points);

/* The last cell, and what to show if it does not fit, which may be NULL. */
void ctxprof_grid_end_row(struct ctxprof_grid *grid, const char *text,
			  const char *shorter);

/* Prints and releases the grid. A column with no text in it is left out. */
enum ctxprof_status ctxprof_grid_print(struct ctxprof_grid *grid,
				       const struct ctxprof_screen *screen,
				       struct ctxprof_error *err);

#endif
