/* ctxprof-ingest check: say what a file is, or what is wrong with it. */
#include "ingest/inputs.h"
#include "ingest/verbs/verbs.h"
#include "store/format/elf/extract.h"
#include "store/format/format.h"

static void print_field(const char *name, const char *text)
{
	if (!*text)
		return;
	(void)printf("  %-10s", name);
	cli_print_text(stdout, span_of(text));
	(void)putchar('\n');
}

static void print_count(const char *name, uint64_t count)
{
	char text[CLI_COUNT_TEXT];

	if (count)
		print_field(name, cli_format_count(text, count));
}

static void print_id(const char *name, const struct id *id)
{
	char text[ID_TEXT];

	if (id_is_set(id))
		print_field(name, id_format(text, id));
}

static void describe(const struct profile *profile)
{
	const struct stats *stats = &profile->stats;
	char kind[KIND_TEXT], time[TIME_TEXT];
	uint64_t contexts = 0, counters = 0;

	array_each(node, &profile->nodes)
		if (node_is_context(node)) {
			contexts++;
			counters += node_width(profile, node);
		}
	print_field("kind", kind_format(kind, profile->series.kind));
	print_id("id", &profile->id);
	print_id("origin", &profile->series.origin);
	print_field("service", profile->series.service);
	print_field("build", profile->series.build);
	print_field("labels", profile->series.labels);
	if (stats->last) {
		print_field("from", format_time(time, stats->first));
		print_field("to", format_time(time, stats->last));
	}
	if (stats->profiles > 1)
		print_count("profiles", stats->profiles);
	print_count("functions", profile->functions.count);
	if (profile->series.kind & KIND_CONTEXTUAL)
		print_count("contexts", contexts);
	print_count("counters", counters);
	print_count("names", profile->names.list.count);
	print_count("tables", profile->tables.count);
	print_count("folded", stats->folded);
	print_count("spilled", stats->spilled);
	if (stats->samples)
		print_count("samples", stats->samples);
	if (stats->saturated)
		print_field("saturated", "yes");
}

/* All of it is checked before any is described, so slices are read twice. */
static enum ctxprof_status check_content(const char *name,
					 struct format_reader *reader,
					 struct bytes bytes,
					 struct open_file rollup,
					 struct ctxprof_error *err)
{
	struct format_contents contents;
	char size[CLI_COUNT_TEXT];
	size_t count;

	TRY(format_reader_open(reader, bytes, rollup, &contents, err));
	for (count = contents.count; contents.more; count += contents.count)
		TRY(format_reader_next(reader, &contents, err));
	if (count > contents.count)
		TRY(format_reader_open(reader, bytes, rollup, &contents, err));
	cli_print_text(stdout, span_of(name));
	(void)printf(": %s, %s", contents.format,
		     cli_format_bytes(size, rollup.size ?: bytes.size));
	if (count != 1)
		(void)printf(", %zu profiles", count);
	if (!count)
		(void)putchar('\n');
	for (;;) {
		for (size_t i = 0; i < contents.count; i++) {
			(void)putchar('\n');
			describe(contents.profiles[i]);
		}
		if (!contents.more)
			return CTXPROF_OK;
		TRY(format_reader_next(reader, &contents, err));
	}
}

static enum ctxprof_status check(const struct ingest_source *source,
				 struct format_reader *reader,
				 struct buffer *buffer,
				 struct ctxprof_error *err)
{
	struct open_file rollup = { 0 };
	enum ctxprof_status status;
	struct bytes bytes;

	TRY(ingest_source_read(source, buffer, &bytes, &rollup, NULL, err));
	status = check_content(ingest_source_name(source), reader, bytes,
			       rollup, err);
	open_file_close(&rollup);
	return status;
}

/* Keeps in `*worst` the status to exit with. */
static void complain(enum ctxprof_status *worst, struct ctxprof_error *err)
{
	(void)fflush(stdout);
	cli_say("%s", err->message);
	if (!*worst || !status_rejects(err->status))
		*worst = err->status;
}

static enum ctxprof_status run(const struct cli_call *call,
			       struct ctxprof_error *err)
{
	struct format_reader *reader = format_reader_new();
	const struct cli_words *binaries = call->settings;
	struct symfile_set symfiles = { 0 };
	struct ingest_sources sources = { 0 };
	struct buffer buffer = { 0 };
	enum ctxprof_status worst = CTXPROF_OK;

	if (!reader)
		return fail_nomem(err);
	format_reader_options(reader)->symfiles = &symfiles;
	format_reader_options(reader)->slices = true;
	for (size_t i = 0; i < binaries->count; i++)
		if (symfile_set_load(&symfiles, binaries->items[i], err))
			complain(&worst, err);
	for (size_t i = 0; i < call->operand_count; i++)
		if (ingest_sources_add(&sources, call->operands[i], 1, err))
			complain(&worst, err);
	if (!worst && !sources.list.count) {
		error_set(err, CTXPROF_NOT_FOUND, "found no profiles");
		complain(&worst, err);
	}
	array_each(source, &sources.list) {
		if (!check(source, reader, &buffer, err))
			continue;
		error_prefix(err, "%s: %s", ingest_source_name(source),
			     status_name(err->status));
		complain(&worst, err);
	}
	buffer_release(&buffer);
	ingest_sources_release(&sources);
	format_reader_free(reader);
	symfile_set_release(&symfiles);
	return cli_fail_quietly(err, worst);
}

const struct cli_verb ingest_verb_check = {
	.name = "check",
	.operands = "FILE|DIR|-...",
	.min_operands = 1,
	.max_operands = CLI_MANY,
	.summary = "say what a file is, or what is wrong with it",
	.groups = { { ingest_binary_options, 0 } },
	.settings_size = sizeof(struct cli_words),
	.run = run,
};
