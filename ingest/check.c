/* ctxprof-ingest check: say what a file is, or what is wrong with it. */
#include "ingest/inputs.h"
#include "ingest/verbs.h"
#include "store/format/format.h"

static void print_field(const char *name, const char *text)
{
	if (!*text)
		return;
	(void)printf("  %-10s", name);
	ctxprof_print_text(stdout, ctxprof_span_of(text));
	(void)putchar('\n');
}

static void print_count(const char *name, uint64_t count)
{
	char text[CTXPROF_COUNT_TEXT];

	if (count)
		print_field(name, ctxprof_format_count(text, count));
}

static void print_id(const char *name, const struct ctxprof_id *id)
{
	char text[CTXPROF_ID_TEXT];

	if (ctxprof_id_is_set(id))
		print_field(name, ctxprof_id_format(text, id));
}

static void describe(const struct ctxprof_profile *profile)
{
	const struct ctxprof_stats *stats = &profile->stats;
	char kind[CTXPROF_KIND_TEXT], time[CTXPROF_TIME_TEXT];
	uint64_t contexts = 0, counters = 0;

	ctxprof_array_each(node, &profile->nodes)
		if (ctxprof_node_is_context(node)) {
			contexts++;
			counters += ctxprof_node_width(profile, node);
		}
	print_field("kind", ctxprof_kind_format(kind, profile->series.kind));
	print_id("id", &profile->id);
	print_id("origin", &profile->series.origin);
	print_field("service", profile->series.service);
	print_field("build", profile->series.build);
	print_field("labels", profile->series.labels);
	if (stats->last) {
		print_field("from", ctxprof_format_time(time, stats->first));
		print_field("to", ctxprof_format_time(time, stats->last));
	}
	if (stats->profiles > 1)
		print_count("profiles", stats->profiles);
	print_count("functions", profile->functions.count);
	if (profile->series.kind & CTXPROF_KIND_CONTEXTUAL)
		print_count("contexts", contexts);
	print_count("counters", counters);
	print_count("names", profile->names.list.count);
	print_count("tables", profile->tables.count);
	print_count("folded", stats->folded);
	print_count("spilled", stats->spilled);
	if (stats->saturated)
		print_field("saturated", "yes");
}

static enum ctxprof_status check(const struct ctxprof_source *source,
				 struct ctxprof_reader *reader,
				 struct ctxprof_buffer *buffer,
				 struct ctxprof_error *err)
{
	struct ctxprof_contents contents;
	char size[CTXPROF_COUNT_TEXT];
	struct ctxprof_bytes bytes;
	uint64_t modified;

	CTXPROF_TRY(
		ctxprof_source_read(source, buffer, &bytes, &modified, err));
	CTXPROF_TRY(ctxprof_reader_read(reader, bytes, &contents, err));
	ctxprof_print_text(stdout,
			   ctxprof_span_of(ctxprof_source_name(source)));
	(void)printf(": %s, %s", contents.format,
		     ctxprof_format_bytes(size, bytes.size));
	if (contents.count != 1)
		(void)printf(", %zu profiles", contents.count);
	for (size_t i = 0; i < contents.count; i++) {
		(void)putchar('\n');
		describe(contents.profiles[i]);
	}
	if (!contents.count)
		(void)putchar('\n');
	return CTXPROF_OK;
}

/* Keeps in `*worst` the status to exit with. */
static void complain(enum ctxprof_status *worst, struct ctxprof_error *err)
{
	(void)fflush(stdout);
	ctxprof_say("%s", err->message);
	if (!*worst || !ctxprof_status_rejects(err->status))
		*worst = err->status;
}

static enum ctxprof_status run(const struct ctxprof_call *call,
			       struct ctxprof_error *err)
{
	struct ctxprof_reader *reader = ctxprof_reader_new();
	struct ctxprof_sources sources = { 0 };
	struct ctxprof_buffer buffer = { 0 };
	enum ctxprof_status worst = CTXPROF_OK;

	if (!reader)
		return ctxprof_fail_nomem(err);
	for (size_t i = 0; i < call->operand_count; i++)
		if (ctxprof_sources_add(&sources, call->operands[i], 1, err))
			complain(&worst, err);
	if (!worst && !sources.list.count) {
		ctxprof_error_set(err, CTXPROF_NOT_FOUND, "found no profiles");
		complain(&worst, err);
	}
	ctxprof_array_each(source, &sources.list) {
		if (!check(source, reader, &buffer, err))
			continue;
		ctxprof_error_prefix(err, "%s: %s", ctxprof_source_name(source),
				     ctxprof_status_name(err->status));
		complain(&worst, err);
	}
	ctxprof_buffer_release(&buffer);
	ctxprof_sources_release(&sources);
	ctxprof_reader_free(reader);
	return ctxprof_fail_quietly(err, worst);
}

const struct ctxprof_verb ctxprof_verb_check = {
	.name = "check",
	.operands = "FILE|DIR|-...",
	.min_operands = 1,
	.max_operands = CTXPROF_MANY,
	.summary = "say what a file is, or what is wrong with it",
	.run = run,
};
