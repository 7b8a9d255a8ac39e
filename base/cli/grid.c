#include "base/cli/grid.h"

#include "base/cli/print.h"
#include "base/key_map.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <xxhash.h>

#define BOLD "\033[1m"
#define PLAIN "\033[m"

/* A cell may start with one of these, which no escaped text does. */
enum {
	RED = '\1',
	BLUE = '\2',
};

/* The last column may overflow the screen rather than be narrower. */
#define NARROWEST 24

void screen_measure(struct screen *screen, int fd)
{
	const char *no_colour = getenv("NO_COLOR"), *term = getenv("TERM");
	struct winsize size;

	if (ioctl(fd, TIOCGWINSZ, &size))
		return;
	screen->columns = size.ws_col ?: 80;
	screen->colour =
		!(no_colour && *no_colour) && !(term && !strcmp(term, "dumb"));
}

void screen_title(const struct screen *screen, struct span title)
{
	fputs(screen->colour ? BOLD : "", screen->out);
	cli_print_text(screen->out, title);
	fputs(screen->colour ? PLAIN "\n" : "\n", screen->out);
}

void grid_text(struct grid *grid, const char *text)
{
	cli_put_text(&grid->cells, span_of(text));
	buffer_put(&grid->cells, "", 1);
}

void grid_count(struct grid *grid, uint64_t count)
{
	char text[CLI_COUNT_TEXT];

	grid_text(grid, cli_format_count(text, count));
}

void grid_percent(struct grid *grid, double percent)
{
	char text[32];

	snprintf(text, sizeof(text), "%.2f%%", percent);
	grid_text(grid, text);
}

void grid_hex(struct grid *grid, uint64_t value)
{
	char text[32];

	snprintf(text, sizeof(text), "0x%016" PRIx64, value);
	grid_text(grid, text);
}

void grid_change(struct grid *grid, double points)
{
	const char colour = points > 0 ? RED : BLUE;
	char text[32];

	buffer_put(&grid->cells, &colour, 1);
	snprintf(text, sizeof(text), "%+.2f", points);
	grid_text(grid, text);
}

void grid_end_row(struct grid *grid, const char *text, const char *shorter)
{
	grid_text(grid, text);
	grid_text(grid, shorter ?: "");
}

/* Of " #1a2b". */
#define TAG_COLUMNS 6

/* How the last cell of some rows looks once it has been shortened. */
struct grid_look {
	const char *text; /* the first of them, whole */
	size_t fork;	  /* SIZE_MAX if all have that text */
};

struct layout {
	const struct grid *grid;
	const struct screen *screen;
	size_t last;		     /* the last column */
	size_t widths[GRID_COLUMNS]; /* 0 leaves a column out */

	ARRAY(struct grid_look) looks;
	struct key_map look_index, shown;
	struct buffer cell;
};

static const char *heading(const struct grid *grid, size_t column)
{
	return grid->headings[column] + (*grid->headings[column] == '<');
}

static const char *without_colour(const char *cell)
{
	return cell + (*cell == RED || *cell == BLUE);
}

static size_t width_of(const char *cell)
{
	return cli_text_columns(span_of(without_colour(cell)));
}

/* Takes a row's cells, and the shorter form of its last, from `*at`. */
static bool next_row(const struct layout *layout, size_t *at, const char **row)
{
	const struct buffer *cells = &layout->grid->cells;

	if (*at >= cells->size)
		return false;
	for (size_t i = 0; i <= layout->last + 1; i++) {
		row[i] = (const char *)cells->data + *at;
		*at += strlen(row[i]) + 1;
	}
	return true;
}

static void measure(struct layout *layout)
{
	const char *row[GRID_COLUMNS + 1];
	const size_t columns = layout->screen->columns;
	size_t *widths = layout->widths, used = 0;

	for (size_t at = 0; next_row(layout, &at, row);)
		for (size_t i = 0; i < layout->last; i++)
			widths[i] = MAX(widths[i], width_of(row[i]));
	for (size_t i = 0; i < layout->last; i++) {
		if (!widths[i])
			continue;
		widths[i] = MAX(widths[i], strlen(heading(layout->grid, i)));
		used += widths[i] + 2;
	}
	widths[layout->last] =
		columns ? MAX(columns, used + NARROWEST) - used : SIZE_MAX;
}

static void put_cut(struct buffer *out, const char *text, size_t room,
		    bool keep_tail)
{
	const struct span head = cli_text_head(span_of(text), room - 1);

	if (width_of(text) <= room)
		buffer_printf(out, "%s", text);
	else if (keep_tail)
		buffer_printf(out, "…%s",
			      cli_text_tail(span_of(text), room - 1).text);
	else
		buffer_printf(out, "%.*s…", (int)head.length, head.text);
}

/* Gives a row's last cell in `layout->cell`, and a hash of that. */
static uint64_t shorten(struct layout *layout, const char *const *row,
			size_t room)
{
	const char *text = row[layout->last], *shorter = row[layout->last + 1];

	layout->cell.size = 0;
	put_cut(&layout->cell,
		width_of(text) > room && *shorter ? shorter : text, room,
		layout->grid->keep_tail);
	return XXH3_64bits(buffer_text(&layout->cell), layout->cell.size);
}

/* Notes each shortened cell, with where the whole texts behind it first differ.
 */
static bool find_look_alikes(struct layout *layout)
{
	const char *row[GRID_COLUMNS + 1];

	for (size_t at = 0;
	     layout->screen->columns && next_row(layout, &at, row);) {
		const char *text = row[layout->last];
		struct grid_look *look = key_map_intern(
			&layout->look_index,
			shorten(layout, row, layout->widths[layout->last]),
			&layout->looks, (struct grid_look){ text, SIZE_MAX });
		size_t same = 0;

		if (!look)
			return false;
		while (text[same] && text[same] == look->text[same])
			same++;
		if (text[same] != look->text[same])
			look->fork = MIN(look->fork, same);
	}
	return true;
}

/* Texts that would look alike end with where they differ, or else with a hash.
 */
static void print_last(struct layout *layout, const char *const *row)
{
	const size_t room = layout->widths[layout->last];
	const uint32_t found =
		key_map_get(&layout->look_index, shorten(layout, row, room));
	const char *text = row[layout->last];

	if (found != NO_INDEX && layout->looks.items[found].fork != SIZE_MAX &&
	    width_of(text) > room) {
		const uint64_t whole = XXH3_64bits(text, strlen(text));
		size_t fork = layout->looks.items[found].fork;
		uint64_t key;

		while (fork && (isalnum((unsigned char)text[fork - 1]) ||
				text[fork - 1] & 0x80))
			fork--;
		shorten(layout, row, room / 2);
		buffer_printf(&layout->cell, " …");
		put_cut(&layout->cell, text + fork,
			room - room / 2 - 2 - TAG_COLUMNS, false);
		key = XXH3_64bits(buffer_text(&layout->cell),
				  layout->cell.size);
		if (key_map_get(&layout->shown, key) == NO_INDEX)
			layout->cell.failed |= !key_map_put(
				&layout->shown, key, (uint32_t)whole >> 1);
		if (key_map_get(&layout->shown, key) != (uint32_t)whole >> 1)
			buffer_printf(&layout->cell, " #%04x",
				      (unsigned)(whole >> 48));
	}
	fputs(buffer_text(&layout->cell), layout->screen->out);
}

static void print_row(struct layout *layout, const char *const *row)
{
	FILE *out = layout->screen->out;
	int owed = 0; /* spaces, held back so that no line ends with any */

	for (size_t i = 0; i < layout->last; i++) {
		const bool left = *layout->grid->headings[i] == '<';
		const char *text = without_colour(row[i]);
		const int padding = (int)(layout->widths[i] - width_of(text));

		if (!layout->widths[i])
			continue;
		owed += left ? 0 : padding;
		if (text != row[i] && layout->screen->colour)
			fprintf(out, "%*s\033[%dm%s" PLAIN, owed, "",
				*row[i] == RED ? 31 : 34, text);
		else if (*text)
			fprintf(out, "%*s%s", owed, "", text);
		owed = (*text ? 0 : owed) + (left ? padding : 0) + 2;
	}
	if (*row[layout->last])
		fprintf(out, "%*s", owed, "");
	print_last(layout, row);
}

enum ctxprof_status grid_print(struct grid *grid, const struct screen *screen,
			       struct ctxprof_error *err)
{
	struct layout layout = { .grid = grid, .screen = screen };
	const char *row[GRID_COLUMNS + 1] = { 0 };
	bool failed = grid->cells.failed;

	while (grid->headings[layout.last + 1])
		layout.last++;
	if (!failed && grid->cells.size) {
		measure(&layout);
		failed = grid->keep_tail && !find_look_alikes(&layout);
		for (size_t i = 0; i <= layout.last; i++)
			row[i] = heading(grid, i);
		row[layout.last + 1] = "";
		fputs(screen->colour ? BOLD : "", screen->out);
		print_row(&layout, row);
		fputs(screen->colour ? PLAIN "\n" : "\n", screen->out);
		for (size_t at = 0; next_row(&layout, &at, row);) {
			print_row(&layout, row);
			fputc('\n', screen->out);
		}
	}
	failed |= layout.cell.failed;
	free(layout.looks.items);
	key_map_release(&layout.look_index);
	key_map_release(&layout.shown);
	buffer_release(&layout.cell);
	buffer_release(&grid->cells);
	return failed ? fail_nomem(err) : CTXPROF_OK;
}
