/*
 * A flame graph, with its roots at the top. Each frame is an inner <svg>, which
 * clips its own label, so the picture needs its script only to zoom and search.
 */
#include "base/cli/print.h"
#include "base/embed.h"
#include "query/picture/frames.h"
#include "query/symbol.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

EMBED(flame_script, "query/picture/flame.js");
EMBED(flame_style, "query/picture/flame.css");

/* What keeps a browser quick. The narrowest frames are left out. */
#define MAX_FRAMES 20000
#define MIN_WIDTH 1e-6
#define MAX_TEXT 1000 /* bytes */

/* In pixels. flame.css and flame.js also know those about widths. */
#define PAGE_WIDTH 1200
#define HEADING_HEIGHT 32
#define ROW_HEIGHT 18
#define NARROWEST_SHOWN 0.5
#define NARROWEST_LABELLED 32

/* Colours in flame.css. */
#define HUES 8
#define SHADES 4

/* A frame with all below it. */
struct box {
	uint64_t counts[2]; /* by side */
	double shares[2];
	double width;
	size_t number; /* in a walk */
	uint32_t depth;
	const struct picture_frame_function *function;
};

/* What a function's frames say, once any of them is known to be drawn. */
struct caption {
	bool needed;
	char *text;
};

struct svg {
	struct picture_frames frames;
	ARRAY(struct box) boxes;  /* those that may be wide enough */
	struct caption *captions; /* by function */
	double min_width;
	size_t left_out;
	uint32_t depth;
	uint32_t y;	    /* where what has been written ends */
	struct buffer text; /* scratch */
	FILE *out;
};

/* Leaves out the narrowest boxes until few enough remain. */
static void thin_out(struct svg *svg)
{
	while (svg->boxes.count > MAX_FRAMES) {
		size_t kept = 0;

		svg->min_width *= 2;
		array_each(box, &svg->boxes)
			if (box->width >= svg->min_width)
				svg->boxes.items[kept++] = *box;
		svg->left_out += svg->boxes.count - kept;
		svg->boxes.count = kept;
	}
}

/* Averaging both sides leaves room for what came and for what went. */
static bool close_box(struct svg *svg, const struct walk *walk)
{
	const struct picture_frames *frames = &svg->frames;
	struct box *box = walk_note(walk, walk->depth);
	int sides = 0;

	for (enum picture_frame_side side = 0; side < 2; side++) {
		const uint64_t own =
			picture_frames_own(frames, walk, side, frames->measure);
		const double total =
			(double)frames->totals[side][frames->measure];

		sides += total > 0;
		box->counts[side] = count_add(box->counts[side], own);
		box->shares[side] += own ? (double)own / total : 0;
		if (!walk->depth)
			continue;
		counts_add(&box[-1].counts[side], &box->counts[side], 1);
		box[-1].shares[side] += box->shares[side];
	}
	box->width = sides ? (box->shares[0] + box->shares[1]) / sides : 0;
	if (box->width < svg->min_width) {
		svg->left_out += box->width > 0;
		return true;
	}
	box->number = walk_level(walk)->number;
	box->depth = walk->depth;
	box->function = picture_frames_function(frames, walk);
	if (!array_push(&svg->boxes, *box))
		return false;
	thin_out(svg);
	return true;
}

static int compare_numbers(const void *left, const void *right)
{
	const struct box *a = left, *b = right;

	return COMPARE(a->number, b->number);
}

static enum ctxprof_status choose_boxes(struct svg *svg,
					struct ctxprof_error *err)
{
	struct walk walk;
	bool fine = true;

	walk_start(&walk, &svg->frames.tape, WALK_LEAVE, sizeof(struct box));
	while (fine && walk_next(&walk))
		fine = !walk.leaving || close_box(svg, &walk);
	if (svg->boxes.count)
		qsort(svg->boxes.items, svg->boxes.count, sizeof(struct box),
		      compare_numbers);
	return walk_end(&walk, fine, err);
}

static struct caption *caption_of(const struct svg *svg, const struct box *box)
{
	return &svg->captions[box->function - svg->frames.functions.items];
}

/* "a::b::c::d" gives "c::d": namespaces would fill a frame. */
static const char *last_two_parts(const char *name)
{
	for (const char *rest;
	     (rest = query_name_unqualify(name)) && query_name_unqualify(rest);)
		name = rest;
	return name;
}

static bool set_caption(void *context, size_t index, struct buffer *scratch)
{
	const struct svg *svg = context;
	const struct picture_frame_function *function =
		&svg->frames.functions.items[index];
	struct caption *caption = &svg->captions[index];
	struct span name;

	if (!caption->needed)
		return true;
	name = query_short_name(scratch, function->guid, function->symbol);
	caption->text = strdup(last_two_parts(name.text));
	return caption->text;
}

static enum ctxprof_status lay_out(struct svg *svg, struct ctxprof_error *err)
{
	const size_t functions = svg->frames.functions.count;

	TRY(choose_boxes(svg, err));
	svg->captions = calloc(functions, sizeof(*svg->captions));
	if (!svg->captions)
		return fail_nomem(err);
	array_each(box, &svg->boxes) {
		caption_of(svg, box)->needed = true;
		if (box->depth > svg->depth)
			svg->depth = box->depth;
	}
	return query_name_in_parallel(functions, set_caption, svg)
		       ? CTXPROF_OK
		       : fail_nomem(err);
}

static void write_text(struct svg *svg, struct span text)
{
	const bool cut = text.length > MAX_TEXT;

	if (cut)
		text.length = MAX_TEXT;
	svg->text.size = 0;
	cli_put_text(&svg->text, text);
	for (size_t i = 0; i < svg->text.size; i++) {
		const uint8_t byte = svg->text.data[i];

		if (byte == '<' || byte == '>' || byte == '&')
			fprintf(svg->out, "&#%d;", byte);
		else
			putc_unlocked(byte, svg->out);
	}
	if (cut)
		fputs("…", svg->out);
}

static void begin_line(struct svg *svg, const char *text)
{
	svg->y += ROW_HEIGHT;
	fprintf(svg->out, "<text x='1%%' y='%" PRIu32 "'>%s", svg->y, text);
}

static void write_source(struct svg *svg, const char *role,
			 const struct profile *profile)
{
	const struct series *series = &profile->series;
	const struct stats *stats = &profile->stats;
	const char *parts[] = { series->service, series->build,
				series->labels };
	char first[TIME_TEXT], last[TIME_TEXT];
	char count[CLI_COUNT_TEXT];

	begin_line(svg, role);
	for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
		write_text(svg, span_of(parts[i]));
		fputs(*parts[i] ? " · " : "", svg->out);
	}
	fprintf(svg->out, "%s profile%s",
		cli_format_count(count, stats->profiles),
		cli_plural(stats->profiles));
	if (stats->last)
		fprintf(svg->out, " · %s to %s",
			format_time(first, stats->first),
			format_time(last, stats->last));
	fputs("</text>\n", svg->out);
}

static void write_legend(struct svg *svg)
{
	char count[CLI_COUNT_TEXT];
	FILE *out = svg->out;

	begin_line(svg, svg->depth ? "" : "Nothing was counted. ");
	fputs(svg->frames.measure == PICTURE_COST      ? "Instructions"
	      : svg->frames.measure == PICTURE_ENTRIES ? "Function entries"
						       : "All counters",
	      out);
	fputs(": " PICTURE_CAVEAT ".", out);
	if (svg->frames.differential)
		fputs(" It is the mean of both shares;"
		      " <tspan class='grew'>red grew</tspan>,"
		      " <tspan class='shrank'>blue shrank</tspan>.",
		      out);
	if (svg->left_out)
		fprintf(out, " Frames under %.2g%% left out: %s.",
			100 * svg->min_width,
			cli_format_count(count, svg->left_out));
	fputs("</text>\n", out);
}

static void write_head(struct svg *svg, const struct profile *profile,
		       const struct profile *baseline)
{
	FILE *out = svg->out;

	fprintf(out,
		"<?xml version='1.0' encoding='UTF-8'?>\n"
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' "
		"height='%" PRIu32 "'>\n"
		"<style><![CDATA[\n%s]]></style>\n"
		"<rect id='paper' width='100%%' height='100%%'/>\n"
		"<text id='heading' x='1%%' y='26'>%s</text>\n",
		PAGE_WIDTH, HEADING_HEIGHT + (svg->depth + 6) * ROW_HEIGHT,
		flame_style,
		baseline ? "Differential flame graph" : "Flame graph");
	if (baseline)
		write_source(svg, "Before: ", baseline);
	write_source(svg, baseline ? "After: " : "", profile);
	write_legend(svg);
}

static void write_colour(const struct svg *svg, const struct box *box)
{
	static const double factors[SHADES] = { 1.05, 1.25, 2, 8 };
	const struct picture_frames *frames = &svg->frames;
	const double now = box->shares[PICTURE_FRAME_NOW];
	const double then = box->shares[PICTURE_FRAME_BASELINE];
	int shade = 0;

	while (shade < SHADES &&
	       fmax(now, then) >= factors[shade] * fmin(now, then))
		shade++;
	if (!box->depth || (frames->differential && !shade))
		fputs("plain", svg->out);
	else if (frames->differential)
		fprintf(svg->out, "%s%d", now > then ? "up" : "down", shade);
	else
		fprintf(svg->out, "hue%" PRIu64, box->function->guid % HUES);
}

static void write_share(const struct svg *svg, const struct box *box,
			enum picture_frame_side side)
{
	char count[CLI_COUNT_TEXT];

	fprintf(svg->out, "%s (%.3g%%)",
		cli_format_count(count, box->counts[side]),
		100 * box->shares[side]);
}

static void write_frame(struct svg *svg, const struct box *box, double left)
{
	const double width = box->width;
	FILE *out = svg->out;

	fprintf(out, "<svg x='%.7f%%' width='%.7f%%' y='%" PRIu32 "'",
		100 * left, 100 * width, box->depth * ROW_HEIGHT);
	fprintf(out, " height='%d' class='", ROW_HEIGHT - 1);
	write_colour(svg, box);
	if (width * PAGE_WIDTH < NARROWEST_LABELLED)
		fputs(width * PAGE_WIDTH < NARROWEST_SHOWN ? " hidden"
							   : " bare",
		      out);
	fputs("'><title>", out);
	write_text(svg, span_of(box->function->label));
	putc_unlocked('\n', out);
	if (svg->frames.differential) {
		write_share(svg, box, PICTURE_FRAME_BASELINE);
		fputs(" → ", out);
	}
	write_share(svg, box, PICTURE_FRAME_NOW);
	fputs("</title><rect width='100%' height='100%'/><text x='4' y='13'>",
	      out);
	write_text(svg, span_of(caption_of(svg, box)->text));
	fputs("</text></svg>\n", out);
}

static void write_frames(struct svg *svg)
{
	double lefts[PICTURE_FRAMES_LEVELS + 1] = { 0 }; /* next, by depth */

	fprintf(svg->out,
		"<svg id='frames' x='1%%' width='98%%' y='%" PRIu32 "'>\n",
		svg->y + ROW_HEIGHT / 2);
	array_each(box, &svg->boxes) {
		double *left = &lefts[box->depth];

		write_frame(svg, box, *left);
		left[1] = *left;
		*left += box->width;
	}
	fprintf(svg->out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		flame_script);
}

enum ctxprof_status picture_svg_write(const struct tape *tape,
				      const struct picture_options *options,
				      FILE *out, struct ctxprof_error *err)
{
	struct svg svg = { .min_width = MIN_WIDTH,
			   .y = HEADING_HEIGHT,
			   .out = out };
	enum ctxprof_status status;

	status = picture_frames_init(&svg.frames, tape, options, false, err)
			 ?: lay_out(&svg, err);
	if (status)
		goto done;
	write_head(&svg, &tape->profile,
		   options->baseline ? &options->baseline->profile : NULL);
	write_frames(&svg);
	if (svg.text.failed)
		status = fail_nomem(err);
done:
	for (size_t i = 0; svg.captions && i < svg.frames.functions.count; i++)
		free(svg.captions[i].text);
	free(svg.captions);
	buffer_release(&svg.text);
	free(svg.boxes.items);
	picture_frames_release(&svg.frames);
	return status;
}
