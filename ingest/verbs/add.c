/* ctxprof-ingest add: merge the files named, in one commit. */
#include "ingest/inputs.h"
#include "ingest/spool/mappings.h"
#include "ingest/verbs/verbs.h"
#include "query/series_options.h"
#include "store/format/elf/extract.h"
#include "store/merge.h"

#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>

struct add_settings {
	struct series series;
	struct cli_words lists, binaries;
	uint64_t weight, time;
	unsigned threads;
	bool force;
};

struct add_job {
	const struct add_settings *settings;
	struct ingest_sources sources;
	struct spool_mappings mappings;
	struct cli_progress progress;
	_Atomic size_t outcomes[OUTCOME_DEFERRED + 1], empty;
	_Atomic uint64_t bytes, profiles;
	atomic_bool saturated;
};

/* Where a store cannot know an archived file again, its name is its id. */
static void take_archived_id(struct id *id, const char *path)
{
	const char *name = basename(path);
	struct id named;

	if (strcspn(name, ".") == ID_TEXT - 1 &&
	    id_parse((struct span){ name, ID_TEXT - 1 }, &named) &&
	    id_time(&named))
		*id = named;
}

static enum ctxprof_status load(void *context, size_t index,
				struct merge_input *input,
				struct buffer *buffer,
				struct ctxprof_error *err)
{
	struct add_job *addition = context;
	const struct add_settings *settings = addition->settings;
	const struct ingest_source *source =
		&addition->sources.list.items[index];

	input->name = ingest_source_name(source);
	input->series = &settings->series;
	input->weight = source->weight;
	input->force = input->again = settings->force;
	input->kept = true;
	if (!settings->force)
		take_archived_id(&input->id, source->path);
	cli_progress_add(&addition->progress, 1);
	TRY(ingest_source_read(source, buffer, &input->bytes, &input->rollup,
			       &input->file, err));
	if (spool_mappings_have(&addition->mappings, source->path))
		return fail(err, CTXPROF_BUSY,
			    "a process is still counting in it");
	input->time = settings->time ?: input->file.modified;
	input->time_chosen = settings->time;

	/* Clang's runtime creates its file at start, and fills it at exit. */
	if (!input->bytes.size)
		return fail(err, CTXPROF_NOT_FOUND,
			    "empty: its process has not exited, or was "
			    "killed");
	return CTXPROF_OK;
}

static void report(void *context, size_t index,
		   const struct merge_receipt *receipt)
{
	struct add_job *addition = context;
	const struct ingest_source *source =
		&addition->sources.list.items[index];
	const char *name = ingest_source_name(source);
	const struct ctxprof_error *error = receipt->error;

	if (receipt->outcome == OUTCOME_DEFERRED &&
	    error->status == CTXPROF_NOT_FOUND)
		addition->empty++;
	else
		addition->outcomes[receipt->outcome]++;
	addition->profiles += receipt->profiles;
	if (receipt->outcome == OUTCOME_MERGED) {
		addition->bytes += receipt->size;
	} else if (receipt->outcome == OUTCOME_REJECTED) {
		cli_say("%s: rejected (%s): %s", name,
			status_name(error->status), error->message);
	} else if (receipt->outcome == OUTCOME_DEFERRED) {
		cli_say("%s: not merged: %s", name, error->message);
	}
	if (receipt->saturated)
		addition->saturated = true;
}

static enum ctxprof_status summarise(const struct add_job *addition,
				     struct ctxprof_error *err)
{
	const size_t merged = addition->outcomes[OUTCOME_MERGED];
	const struct {
		size_t count;
		const char *what;
	} others[] = {
		{ addition->outcomes[OUTCOME_DUPLICATE], "merged before" },
		{ addition->outcomes[OUTCOME_REJECTED], "rejected" },
		{ addition->outcomes[OUTCOME_DEFERRED], "not read" },
		{ addition->empty, "empty" },
		{ addition->sources.passed_over, "passed over as no profile" },
		{ addition->sources.exports, "passed over as exported" },
		{ addition->sources.copies, "passed over as packed copies" },
	};
	char rest[ARRAY_LENGTH(others) * 64] = "", *end = rest;
	char size[CLI_COUNT_TEXT], profiles[64] = "";

	for (size_t i = 0; i < ARRAY_LENGTH(others); i++)
		if (others[i].count)
			end += sprintf(end, ", %zu %s", others[i].count,
				       others[i].what);
	if (addition->profiles != merged)
		(void)sprintf(profiles, ", %" PRIu64 " profile%s",
			      addition->profiles,
			      cli_plural(addition->profiles));
	cli_say("merged %zu file%s (%s%s)%s", merged, cli_plural(merged),
		cli_format_bytes(size, addition->bytes), profiles, rest);
	if (addition->saturated)
		cli_say("some counts are saturated at 2^64-3");
	if (addition->outcomes[OUTCOME_DEFERRED])
		return cli_fail_quietly(err, CTXPROF_IO);
	if (addition->outcomes[OUTCOME_REJECTED] ||
	    addition->empty == addition->sources.list.count)
		return cli_fail_quietly(err, CTXPROF_CORRUPT);
	return CTXPROF_OK;
}

/* A mistyped name fails here, when running the command again is still safe. */
static enum ctxprof_status find_sources(struct ingest_sources *sources,
					const struct cli_call *call,
					struct ctxprof_error *err)
{
	const struct add_settings *settings = call->settings;

	if (!call->operand_count && !settings->lists.count)
		return fail(err, CTXPROF_USAGE,
			    "add needs a file, a directory or a list");
	for (size_t i = 0; i < settings->lists.count; i++)
		TRY(ingest_sources_add_list(sources, settings->lists.items[i],
					    settings->weight, err));
	for (size_t i = 0; i < call->operand_count; i++)
		TRY(ingest_sources_add(sources, call->operands[i],
				       settings->weight, err));
	if (!sources->list.count)
		return fail(err, CTXPROF_NOT_FOUND, "found no profiles to add");
	return CTXPROF_OK;
}

/* There no lease shows a process that counts in a mapped file. */
static bool any_on_overlayfs(const struct ingest_sources *sources)
{
	const char *last = "";
	struct statfs system;

	array_each(source, &sources->list) {
		const char *path = source->path;
		const size_t folder = (size_t)(basename(path) - path);

		if (*last && basename(last) == last + folder &&
		    !strncmp(path, last, folder))
			continue;
		last = path;
		if (!statfs(path, &system) &&
		    system.f_type == OVERLAYFS_SUPER_MAGIC)
			return true;
	}
	return false;
}

static enum ctxprof_status run(const struct cli_call *call,
			       struct ctxprof_error *err)
{
	struct add_job addition = { .settings = call->settings };
	struct symfile_set symfiles = { 0 };
	struct merge_job job = { 0, &addition, load, report };
	struct merger *merger = NULL;
	struct db *db = NULL;
	enum ctxprof_status status;

	status = find_sources(&addition.sources, call, err);
	for (size_t i = 0; !status && i < addition.settings->binaries.count;
	     i++)
		status = symfile_set_load(
			&symfiles, addition.settings->binaries.items[i], err);
	if (!status)
		status = db_open(&db, call->db, DB_CREATE, err);
	if (status)
		goto done;
	merger = merger_new(db, addition.settings->threads);
	if (!merger) {
		status = fail_nomem(err);
		goto done;
	}
	if (any_on_overlayfs(&addition.sources))
		(void)spool_mappings_scan(&addition.mappings);
	merger_give_symfiles(merger, &symfiles);
	job.count = addition.sources.list.count;
	cli_progress_begin(&addition.progress, "merging", job.count);
	status = merger_run(merger, &job, err);
	cli_progress_end(&addition.progress);
	status = status ? fail_in(err, "nothing was merged")
			: summarise(&addition, err);
done:
	merger_free(merger);
	db_close(db);
	free(addition.mappings.list.items);
	symfile_set_release(&symfiles);
	ingest_sources_release(&addition.sources);
	return status;
}

static const struct cli_option options[] = {
	{ .name = "input-files",
	  .letter = 'f',
	  .argument = "LIST",
	  .help = "add each PATH or WEIGHT,PATH line of LIST",
	  .parse = cli_option_words,
	  .offset = offsetof(struct add_settings, lists) },
	{ .name = "weight",
	  .argument = "N",
	  .help = "multiply counts by N",
	  .parse = cli_option_positive,
	  .offset = offsetof(struct add_settings, weight) },
	{ .name = "time",
	  .argument = "TIME",
	  .help = "date undated profiles (default: as their files)",
	  .parse = cli_option_time,
	  .offset = offsetof(struct add_settings, time) },
	{ .name = "force",
	  .help = "merge files even if they may count twice",
	  .parse = cli_option_flag,
	  .offset = offsetof(struct add_settings, force) },
	{ 0 },
};

const struct cli_verb ingest_verb_add = {
	.name = "add",
	.operands = "FILE|DIR|-...",
	.max_operands = CLI_MANY,
	.summary = "merge profiles of any format, and leave them in place",
	.groups = { { options, 0 },
		    { ingest_binary_options,
		      offsetof(struct add_settings, binaries) },
		    { query_series_options,
		      offsetof(struct add_settings, series) },
		    { ingest_thread_options,
		      offsetof(struct add_settings, threads) } },
	.settings_size = sizeof(struct add_settings),
	.defaults = &(const struct add_settings){ .weight = 1 },
	.run = run,
};
