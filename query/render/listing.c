#include "query/render/listing.h"

#include "query/source/text.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

/* So many branches are marked, if they differ by as many percentage points. */
#define MARKS 3
#define MARK_POINTS 5

#define ARMS_SHOWN 6

struct lister {
	struct render_listing of;
	struct query_page page;
	uint64_t rows, unsure;
	struct query_ranking marks; /* of the test's splits */
	const char *path;	    /* of the file at hand */
	struct query_text text;
	ARRAY(enum query_text_state) states; /* by file */
	struct grid grid;
	struct buffer cell;
};

static bool is_listed(const struct lister *lister,
		      const struct query_file *file)
{
	return !file->outdated &&
	       (!lister->of.file ||
		query_path_means(lister->of.file, file->directory, file->path));
}

/* In another version of a file, a line is as far from its function's start. */
static const struct query_line *base_line(const struct lister *lister,
					  const struct query_line *line)
{
	const struct query_coverage *test = lister->of.test,
				    *base = lister->of.base;
	const struct query_source_function *own, *other;

	if (!base)
		return NULL;
	own = query_coverage_function(test, line->guid);
	other = query_coverage_function(base, line->guid);
	if (own && other && own->file == line->file && other->file != NO_INDEX)
		return query_coverage_line(base, other->file,
					   line->line - own->line +
						   other->line);
	for (uint32_t i = 0; i < base->files.count; i++)
		if (base->files.items[i].checksum ==
			    test->files.items[line->file].checksum &&
		    !strcmp(base->files.items[i].path,
			    test->files.items[line->file].path))
			return query_coverage_line(base, i, line->line);
	return NULL;
}

/* The arms of one branch. Without any, the branch is not known on that side. */
struct arms {
	const struct query_arm *items;
	uint32_t count;
	uint64_t total;
};

static struct arms arms_of(const struct query_coverage *coverage,
			   const struct query_split *split)
{
	struct arms arms = { &coverage->arms.items[split->arms.first],
			     split->arms.count, 0 };

	for (uint32_t i = 0; i < arms.count; i++)
		arms.total = count_add(arms.total, arms.items[i].count);
	return arms;
}

static struct arms base_arms(const struct lister *lister,
			     const struct query_line *line,
			     const struct query_split *split)
{
	const struct query_line *other = base_line(lister, line);

	if (other)
		each_split(its, lister->of.base, other) if (
			its->rank == split->rank &&
			its->arms.count ==
				split->arms.count) return arms_of(lister->of
									  .base,
								  its);
	return (struct arms){ 0 };
}

static double arm_percent(struct arms arms, uint32_t arm)
{
	return query_percent(arms.items[arm].count, arms.total);
}

/* The percentage of a branch's executions that go another way. */
static double difference(struct arms test, struct arms base)
{
	double points = 0;

	for (uint32_t i = 0; test.total && base.total && i < test.count; i++)
		points += fabs(arm_percent(test, i) - arm_percent(base, i)) / 2;
	return points;
}

static enum ctxprof_status find_marks(struct lister *lister,
				      struct ctxprof_error *err)
{
	const struct query_coverage *test = lister->of.test;

	lister->marks.page.limit = MARKS;
	array_each(line, &test->lines)
		each_split(split, test, line)
		{
			const struct arms own = arms_of(test, split),
					  other = base_arms(lister, line,
							    split);
			const double points = difference(own, other);

			if (points >= MARK_POINTS &&
			    is_listed(lister, &test->files.items[line->file]))
				query_ranking_offer(
					&lister->marks,
					(uint64_t)((double)MIN(own.total,
							       other.total) *
						   points / 101),
					query_percent_key(points),
					(size_t)(split - test->splits.items));
		}
	return query_ranking_finish(&lister->marks, err);
}

static bool is_marked(const struct lister *lister,
		      const struct query_split *split)
{
	array_each(rank, &lister->marks.list)
		if (split == &lister->of.test->splits.items[rank->position])
			return true;
	return false;
}

static struct span text_of(const struct lister *lister, uint32_t line)
{
	return line <= lister->text.lines.count && lister->text.lines.items
		       ? lister->text.lines.items[line - 1]
		       : (struct span){ 0 };
}

static void json_split(struct lister *lister, const struct query_line *line,
		       const struct query_split *split)
{
	const struct arms own = arms_of(lister->of.test, split),
			  other = base_arms(lister, line, split);
	struct json_writer *json = &lister->of.answer->json;

	json_begin_object(json, NULL);
	json_begin_array(json, "arms");
	for (uint32_t i = 0; i < own.count; i++) {
		json_begin_object(json, NULL);
		query_json_line(json, "to", own.items[i].line);
		json_put_count(json, "count", own.items[i].count);
		if (other.count)
			json_put_count(json, "base_count",
				       other.items[i].count);
		json_end_object(json);
	}
	json_end_array(json);
	if (lister->of.base) {
		json_put_real(json, "difference", difference(own, other));
		json_put_bool(json, "marked", is_marked(lister, split));
	}
	json_end_object(json);
}

static void json_count(struct json_writer *json, const char *key,
		       const struct query_line *line)
{
	if (line && query_line_is_known(line))
		json_put_count(json, key, line->count);
	else
		json_put_null(json, key);
}

/* `line` is NULL where there is no code. */
static void json_line(struct lister *lister, uint32_t number,
		      const struct query_line *line)
{
	struct json_writer *json = &lister->of.answer->json;

	json_begin_object(json, NULL);
	json_put_text(json, "file", lister->path);
	json_put_count(json, "line", number);
	json_count(json, "count", line);
	json_put_count(json, "cost", line ? line->cost : 0);
	if (lister->of.all_lines)
		json_put_bool(json, "unsure",
			      line && !query_line_is_known(line));
	if (lister->of.base)
		json_count(json, "base_count",
			   line ? base_line(lister, line) : NULL);
	json_put_span(json, "text", text_of(lister, number));
	json_begin_array(json, "branches");
	if (line)
		each_split(split, lister->of.test, line)
			json_split(lister, line, split);
	json_end_array(json);
	json_end_object(json);
}

static void put_arm(struct buffer *cell, struct arms arms, uint32_t arm)
{
	const uint64_t count = arms.items[arm].count;
	const double percent = arm_percent(arms, arm);

	/* Only none and all are rounded to 0% and 100%. */
	if (!arms.total)
		buffer_printf(cell, "-");
	else if (count && percent < 1)
		buffer_printf(cell, "<1%%");
	else if (count < arms.total && percent > 99)
		buffer_printf(cell, ">99%%");
	else
		buffer_printf(cell, "%.0f%%", percent);
}

static void add_split(struct lister *lister, const struct query_line *line,
		      const struct query_split *split)
{
	const struct arms own = arms_of(lister->of.test, split),
			  other = base_arms(lister, line, split);
	struct buffer *cell = &lister->cell;
	uint32_t shown = 0;

	if (!own.total && !other.total)
		return;
	cell->size = 0;
	buffer_printf(cell, "%s ", is_marked(lister, split) ? ">>>" : "  ^");
	for (uint32_t i = 0; i < own.count; i++) {
		if (own.count > 2
			    ? !own.items[i].count &&
				      !(other.count && other.items[i].count)
			    : i)
			continue;
		if (shown++ == ARMS_SHOWN) {
			buffer_printf(cell, ", ...");
			break;
		}
		buffer_printf(cell, "%s", shown > 1 ? ", " : "taken ");
		put_arm(cell, own, i);
		if (other.count) {
			buffer_printf(cell, " (base ");
			put_arm(cell, other, i);
			buffer_printf(cell, ")");
		}
		if (own.items[i].line &&
		    (own.count > 2 || own.items[i].line != line->line))
			buffer_printf(cell, " to line %" PRIu32,
				      own.items[i].line);
	}
	for (int column = 0; column < 4; column++)
		grid_text(&lister->grid, "");
	grid_end_row(&lister->grid, buffer_text(cell), NULL);
}

static void add_count(struct grid *grid, const struct query_line *line)
{
	if (line && query_line_is_known(line))
		grid_count(grid, line->count);
	else
		grid_text(grid, line ? "?" : "");
}

/* `line` is NULL where there is no code. */
static void add_line(struct lister *lister, uint32_t number,
		     const struct query_line *line)
{
	const struct span text = text_of(lister, number);
	struct buffer *cell = &lister->cell;
	struct grid *grid = &lister->grid;
	char digits[16];

	add_count(grid, line ? base_line(lister, line) : NULL);
	add_count(grid, line);
	if (line && line->cost)
		grid_count(grid, line->cost);
	else
		grid_text(grid, "");
	snprintf(digits, sizeof(digits), "%" PRIu32, number);
	grid_text(grid, digits);
	cell->size = 0;
	for (size_t i = 0; i < text.length; i++)
		if (text.text[i] == '\t')
			buffer_put(cell, "    ", 4 - cell->size % 4);
		else
			buffer_put(cell, text.text[i] ? &text.text[i] : " ", 1);
	buffer_printf(cell, "%s", "");
	grid_end_row(grid, buffer_text(cell), NULL);
	if (line)
		each_split(split, lister->of.test, line)
			add_split(lister, line, split);
}

static void list_line(struct lister *lister, uint32_t number,
		      const struct query_line *line)
{
	const bool as_json = lister->of.answer->as_json;

	if (as_json && !lister->of.all_lines &&
	    !(line && query_line_is_known(line)))
		return;
	if (query_page_has(lister->page, lister->rows++))
		(as_json ? json_line : add_line)(lister, number, line);
}

static void list_plain_lines(struct lister *lister, uint32_t first, size_t last)
{
	for (uint32_t number = first;
	     number <= MIN(last, lister->text.lines.count); number++)
		list_line(lister, number, NULL);
}

/* The lines between those with code are listed too, within a function or file.
 */
static void list_lines(struct lister *lister, const struct query_line *lines,
		       size_t count)
{
	uint32_t next = 1;

	for (size_t i = 0; i < count; i++) {
		if (lister->of.file ||
		    (i && lines[i].guid == lines[i - 1].guid))
			list_plain_lines(lister, next, lines[i].line - 1);
		list_line(lister, lines[i].line, &lines[i]);
		lister->unsure += !query_line_is_known(&lines[i]);
		next = lines[i].line + 1;
	}
	if (lister->of.file && next)
		list_plain_lines(lister, next, SIZE_MAX);
}

static enum ctxprof_status print_file(struct lister *lister,
				      const struct query_line *lines,
				      size_t count, struct ctxprof_error *err)
{
	static const char *const remarks[] = {
		[QUERY_TEXT_MISSING] = " (not found; try --source-dir)",
		[QUERY_TEXT_CHANGED] =
			" (changed since it was compiled: lines may be off)",
		[QUERY_TEXT_FOUND] = "",
	};
	struct screen *screen = &lister->of.answer->screen;
	const bool follows = lister->rows > lister->page.offset;

	lister->grid = (struct grid){
		.headings = { "BASE", "COUNT", "COST", "LINE",
			      lister->text.state ? "SOURCE" : "" }
	};
	list_lines(lister, lines, count);
	if (lister->grid.cells.size) {
		lister->cell.size = 0;
		buffer_printf(&lister->cell, "%s%s", lister->path,
			      remarks[lister->text.state]);
		fputs(follows ? "\n" : "", screen->out);
		screen_title(screen, span_of(buffer_text(&lister->cell)));
	}
	return grid_print(&lister->grid, screen, err);
}

static enum ctxprof_status show_file(struct lister *lister,
				     const struct query_line *lines,
				     size_t count, struct ctxprof_error *err)
{
	const struct query_answer *answer = lister->of.answer;
	const struct cli_words *folders = lister->of.source_dirs;
	const struct query_file *file =
		&lister->of.test->files.items[lines->file];

	query_text_release(&lister->text);
	TRY((answer->local ? query_text_load : query_text_load_within)(
		&lister->text, file, folders->items, folders->count, err));
	lister->path = file->path;
	lister->states.items[lines->file] = lister->text.state;
	if (!answer->as_json)
		return print_file(lister, lines, count, err);
	list_lines(lister, lines, count);
	return CTXPROF_OK;
}

static void json_end(const struct lister *lister, size_t outdated)
{
	static const char *const states[] = { "missing", "changed", "found" };
	const struct query_coverage *test = lister->of.test;
	struct json_writer *json = &lister->of.answer->json;

	json_end_array(json);
	json_put_count(json, "line_count", lister->rows);
	json_put_count(json, "unsure_count", lister->unsure);
	json_put_count(json, "outdated_count", outdated);
	json_put_bool(json, "estimate",
		      kind_is_estimate(lister->of.answer->scope.kind));
	json_begin_array(json, "files");
	array_each(file, &test->files) {
		if (!is_listed(lister, file))
			continue;
		json_begin_object(json, NULL);
		json_put_text(json, "file", file->path);
		json_put_text(json, "directory", file->directory);
		json_put_text(
			json, "text",
			states[lister->states.items[file - test->files.items]]);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}

static void print_end(const struct lister *lister, size_t outdated)
{
	FILE *out = lister->of.answer->screen.out;

	query_answer_rest(lister->of.answer, lister->page, lister->rows);
	if (lister->unsure)
		fputs("? follows a call that may not have returned, so it may "
		      "or may not have run\n",
		      out);
	if (outdated)
		fputs("older builds had other source, and are left out; "
		      "--build selects one\n",
		      out);
	if (kind_is_estimate(lister->of.answer->scope.kind))
		fputs("counts are estimates from samples: a line with 0 may "
		      "have run\n",
		      out);
}

static enum ctxprof_status show_files(struct lister *lister,
				      struct ctxprof_error *err)
{
	const struct query_coverage *test = lister->of.test;
	const struct query_line *lines = test->lines.items;
	struct query_answer *answer = lister->of.answer;
	size_t outdated = 0;

	if (!test->lines.count)
		return fail(err, CTXPROF_NOT_FOUND,
			    "no source map has lines of that function");
	if (!array_reserve(&lister->states, test->files.count))
		return fail_nomem(err);
	memset(lister->states.items, 0,
	       test->files.count * sizeof(*lister->states.items));
	TRY(find_marks(lister, err));
	if (answer->as_json) {
		json_begin_object(&answer->json, NULL);
		json_begin_array(&answer->json, "lines");
	}
	for (size_t first = 0, end = 0; first < test->lines.count;
	     first = end) {
		const struct query_file *file =
			&test->files.items[lines[first].file];

		end = query_coverage_file_end(test, first);
		outdated += file->outdated;
		if (is_listed(lister, file))
			TRY(show_file(lister, lines + first, end - first, err));
	}
	(answer->as_json ? json_end : print_end)(lister, outdated);
	return lister->cell.failed ? fail_nomem(err) : CTXPROF_OK;
}

enum ctxprof_status render_listing(const struct render_listing *listing,
				   struct ctxprof_error *err)
{
	struct lister lister = {
		.of = *listing, .page = query_answer_page(listing->answer, 0, 0)
	};
	const enum ctxprof_status status = show_files(&lister, err);

	query_text_release(&lister.text);
	buffer_release(&lister.cell);
	free(lister.marks.list.items);
	free(lister.states.items);
	return status;
}
