#include "query/export/export.h"

#include "base/file.h"
#include "query/export/fall.h"
#include "store/format/export_mark.h"

#include <unistd.h>

static enum ctxprof_status parse_by(void *field, const char *text,
				    struct ctxprof_error *err)
{
	static const char *const names[] = { "sum", "entries", "cost" };
	size_t choice = 0;

	TRY(cli_option_choose(text, (const void *)names, ARRAY_LENGTH(names),
			      sizeof(*names), &choice, err));
	*(struct query_maybe *)field = (struct query_maybe){ choice, true };
	return CTXPROF_OK;
}

const struct cli_option export_delivery_options[] = {
	{ "format", "FORMAT", "what to write", export_option_format,
	  .offset = offsetof(struct export_delivery, format) },
	{ "output", "FILE", "replace FILE instead of writing to stdout",
	  cli_option_text, .offset = offsetof(struct export_delivery, path),
	  .letter = 'o', .local = true },
	{ "by", "MEASURE", "a picture's widths: cost, sum or entries", parse_by,
	  .offset = offsetof(struct export_delivery, by) },
	{ "path", "FUNCTION|PATH",
	  "only that function or context, with its callees", cli_option_text,
	  .offset = offsetof(struct export_delivery, focus) },
	{ "invert", NULL, "a picture has callers instead of callees",
	  cli_option_flag, .offset = offsetof(struct export_delivery, invert) },
	{ 0 },
};

static enum ctxprof_status write_to(struct export *export,
				    struct output_file *output,
				    struct ctxprof_error *err)
{
	const struct export_delivery *delivery = &export->settings->delivery;
	const struct export_format *format = delivery->format;

	TRY(output_open(output, delivery->path, err));
	if (isatty(fileno(output->stream)) &&
	    !strncmp(format->content_type, "application/", 12))
		return fail(err, CTXPROF_USAGE,
			    "%s is binary: give -o FILE, or use a pipe",
			    format->name);
	if (!output->temporary)
		cli_ticker_stop(&export->answer->ticker);
	TRY(format->write(export, output->stream, err));
	TRY(export_check_fall(output, export->total, export->settings->max_fall,
			      err));
	export_mark(output->stream);
	return output_commit(output, err);
}

enum ctxprof_status export_deliver(struct export *export,
				   struct ctxprof_error *err)
{
	const struct export_format *format = export->settings->delivery.format;
	struct query_answer *answer = export->answer;
	struct output_file output = { 0 };
	enum ctxprof_status status;

	status = format->prepare ? format->prepare(export, err) : CTXPROF_OK;
	/* Writing may wait for a pipe, so it must not hold the store. */
	if (!(format->needs & SCOPE_NEED_NO_SUM))
		query_answer_let_go(answer);
	answer->reply.content_type = format->content_type;
	answer->reply.file_name = format->file_name;
	if (!status)
		status = answer->local ? write_to(export, &output, err)
				       : format->write(export,
						       answer->screen.out, err);
	query_coverage_release(&export->coverage);
	query_call_graph_release(&export->graph);
	format_fit_release(&export->fit);
	query_remap_release(&export->remap);
	pgo_linked_release(&export->linked);
	names_release(&export->renames);
	output_release(&output);
	return status;
}

enum ctxprof_status export_draw_difference(
	struct query_answer *answer, const struct export_delivery *delivery,
	struct tape *base, struct tape *test, struct ctxprof_error *err)
{
	const struct export_settings settings = {
		.delivery = *delivery,
		.max_fall = 100,
	};
	struct export export = { .answer = answer,
				 .settings = &settings,
				 .tape = *test,
				 .base = base };
	enum ctxprof_status status;

	answer->reply.stats = test->profile.stats;
	status = export_deliver(&export, err);
	*test = export.tape;
	return status;
}
