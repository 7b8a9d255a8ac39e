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
};

/* What a function's frames say, once any of them is known to be drawn. */
struct caption {
	bool needed;
	char *text;
};

struct svg {
	struct picture_frames frames;
	struct box *boxes;	  /* by frame */
	struct caption *captions; /* by function */
	double min_width;
	size_t left_out;
	uint32_t depth;
	uint32_t y;	    /* where what has been written ends */
	struct buffer text; /* scratch */
	FILE *out;
};

/* Averaging both sides leaves room for what came and for what went. */
static double width_of(const struct svg *svg, uint32_t frame)
{
	const double *shares = svg->boxes[frame].shares;
	const double *whole = svg->boxes[0].shares;

	if (whole[0] + whole[1] == 0)
		return 0;
	return (shares[0] + shares[1]) / (whole[0] + whole[1]);
}

static void sum_boxes(struct svg *svg)
{
	const struct picture_frames *frames = &svg->frames;

	for (size_t i = frames->list.count; --i;) {
		const struct picture_frame *frame = &frames->list.items[i];
		struct box *box = &svg->boxes[i];
		struct box *parent = &svg->boxes[frame->parent];

		for (int side = 0; side < 2; side++) {
			const uint64_t own = frame->own[side][frames->measure];
			const double total =
				(double)frames->totals[side][frames->measure];

			box->counts[side] = count_add(box->counts[side], own);
			box->shares[side] += own ? (double)own / total : 0;
			parent->counts[side] = count_add(parent->counts[side],
							 box->counts[side]);
			parent->shares[side] += box->shares[side];
		}
	}
}

static void choose_frames(struct svg *svg)
{
	size_t drawn;

	svg->min_width = MIN_WIDTH / 2;
	do {
		svg->min_width *= 2;
		drawn = svg->left_out = svg->depth = 0;
		for (uint32_t i = 0; i < svg->frames.list.count; i++) {
			const uint32_t depth = svg->frames.list.items[i].depth;
			const double width = width_of(svg, i);

			if (width < svg->min_width) {
				svg->left_out += width > 0;
				continue;
			}
			drawn++;
			if (depth > svg->depth)
				svg->depth = depth;
		}
	} while (drawn > MAX_FRAMES);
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

/* False when memory is out. */
static bool lay_out(struct svg *svg)
{
	const struct picture_frames *frames = &svg->frames;

	svg->boxes = calloc(frames->list.count, sizeof(*svg->boxes));
	svg->captions = calloc(frames->functions.count, sizeof(*svg->captions));
	if (!svg->boxes || !svg->captions)
		return false;
	sum_boxes(svg);
	choose_frames(svg);
	for (uint32_t i = 0; i < frames->list.count; i++)
		if (width_of(svg, i) >= svg->min_width)
			svg->captions[frames->list.items[i].function].needed =
				true;
	return query_name_in_parallel(frames->functions.count, set_caption,
				      svg);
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

static void write_colour(const struct svg *svg, uint32_t position)
{
	static const double factors[SHADES] = { 1.05, 1.25, 2, 8 };
	const struct picture_frames *frames = &svg->frames;
	const double now = svg->boxes[position].shares[PICTURE_FRAME_NOW];
	const double then = svg->boxes[position].shares[PICTURE_FRAME_BASELINE];
	const struct picture_frame_function *function =
		picture_frames_function(frames, &frames->list.items[position]);
	int shade = 0;

	while (shade < SHADES &&
	       fmax(now, then) >= factors[shade] * fmin(now, then))
		shade++;
	if (!position || (frames->differential && !shade))
		fputs("plain", svg->out);
	else if (frames->differential)
		fprintf(svg->out, "%s%d", now > then ? "up" : "down", shade);
	else
		fprintf(svg->out, "hue%" PRIu64, function->guid % HUES);
}

static void write_share(const struct svg *svg, const struct box *box,
			enum picture_frame_side side)
{
	char count[CLI_COUNT_TEXT];

	fprintf(svg->out, "%s (%.3g%%)",
		cli_format_count(count, box->counts[side]),
		100 * box->shares[side]);
}

static void write_frame(struct svg *svg, uint32_t position, double left)
{
	const struct picture_frame *frame = &svg->frames.list.items[position];
	const struct picture_frame_function *function =
		picture_frames_function(&svg->frames, frame);
	const double width = width_of(svg, position);
	FILE *out = svg->out;

	fprintf(out, "<svg x='%.7f%%' width='%.7f%%' y='%" PRIu32 "'",
		100 * left, 100 * width, frame->depth * ROW_HEIGHT);
	fprintf(out, " height='%d' class='", ROW_HEIGHT - 1);
	write_colour(svg, position);
	if (width * PAGE_WIDTH < NARROWEST_LABELLED)
		fputs(width * PAGE_WIDTH < NARROWEST_SHOWN ? " hidden"
							   : " bare",
		      out);
	fputs("'><title>", out);
	write_text(svg, span_of(function->label));
	putc_unlocked('\n', out);
	if (svg->frames.differential) {
		write_share(svg, &svg->boxes[position], PICTURE_FRAME_BASELINE);
		fputs(" → ", out);
	}
	write_share(svg, &svg->boxes[position], PICTURE_FRAME_NOW);
	fputs("</title><rect width='100%' height='100%'/><text x='4' y='13'>",
	      out);
	write_text(svg, span_of(svg->captions[frame->function].text));
	fputs("</text></svg>\n", out);
}

static void write_frames(struct svg *svg)
{
	double lefts[PICTURE_FRAMES_LEVELS + 1] = { 0 }; /* next, by depth */

	fprintf(svg->out,
		"<svg id='frames' x='1%%' width='98%%' y='%" PRIu32 "'>\n",
		svg->y + ROW_HEIGHT / 2);
	for (uint32_t i = 0; i != NO_INDEX;
	     i = picture_frames_next(&svg->frames, i)) {
		double *left = &lefts[svg->frames.list.items[i].depth];
		const double width = width_of(svg, i);

		if (width < svg->min_width)
			continue;
		write_frame(svg, i, *left);
		left[1] = *left;
		*left += width;
	}
	fprintf(svg->out, "</svg>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		flame_script);
}

enum ctxprof_status picture_svg_write(const struct profile *profile,
				      const struct picture_options *options,
				      FILE *out, struct ctxprof_error *err)
{
	struct svg svg = { .y = HEADING_HEIGHT, .out = out };
	enum ctxprof_status status;

	status = picture_frames_init(&svg.frames, profile, options, false, err);
	if (status)
		goto done;
	if (!lay_out(&svg)) {
		status = fail_nomem(err);
		goto done;
	}
	write_head(&svg, profile, options->baseline);
	write_frames(&svg);
	if (svg.text.failed)
		status = fail_nomem(err);
done:
	for (size_t i = 0; svg.captions && i < svg.frames.functions.count; i++)
		free(svg.captions[i].text);
	free(svg.captions);
	buffer_release(&svg.text);
	free(svg.boxes);
	picture_frames_release(&svg.frames);
	return status;
}
