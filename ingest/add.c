/* ctxprof-ingest add: merge the files named, in one commit. */
#include "ingest/inputs.h"
#include "ingest/verbs.h"
#include "runtime/raw/spool.h"
#include "store/merge.h"

#include <fnmatch.h>

struct settings {
	struct ctxprof_series series;
	struct ctxprof_words lists;
	uint64_t weight, time;
	unsigned threads;
	bool force;
};

struct addition {
	const struct settings *settings;
	struct ctxprof_sources sources;
	struct ctxprof_progress progress;
	_Atomic size_t outcomes[CTXPROF_DEFERRED + 1], empty;
	_Atomic uint64_t bytes;
	atomic_bool saturated, pooled;
};

/* Clang's have no mark but the SIGNATURE_NUMBER that %m leaves in the name. */
static bool is_pool(const char *path, struct ctxprof_bytes bytes)
{
	return !fnmatch("*[0-9]_[0-9].profraw", path, 0) ||
	       ctxprof_raw_peek(bytes.data, bytes.size, NULL) ==
		       CTXPROF_RAW_FORM_POOL;
}

static enum ctxprof_status load(void *context, size_t index,
				struct ctxprof_input *input,
				struct ctxprof_buffer *buffer,
				struct ctxprof_error *err)
{
	struct addition *addition = context;
	const struct settings *settings = addition->settings;
	struct ctxprof_source *source = &addition->sources.list.items[index];

	input->name = ctxprof_source_name(source);
	input->series = &settings->series;
	input->weight = source->weight;
	input->force = settings->force;
	ctxprof_progress_add(&addition->progress, 1);
	CTXPROF_TRY(ctxprof_source_read(source, buffer, &input->bytes,
					&input->time, err));
	input->time = settings->time ?: input->time;
	source->pool = is_pool(source->path, input->bytes);

	/* Clang's runtime creates its file at start, and fills it at exit. */
	if (!input->bytes.size && !fnmatch("*.profraw", source->path, 0))
		return ctxprof_fail(err, CTXPROF_NOT_FOUND,
				    "empty: its process has not exited, or was "
				    "killed");
	return CTXPROF_OK;
}

static void settle(void *context, size_t index,
		   const struct ctxprof_receipt *receipt)
{
	struct addition *addition = context;
	const struct ctxprof_source *source =
		&addition->sources.list.items[index];
	const char *name = ctxprof_source_name(source);
	const struct ctxprof_error *error = receipt->error;

	if (receipt->outcome == CTXPROF_DEFERRED &&
	    error->status == CTXPROF_NOT_FOUND)
		addition->empty++;
	else
		addition->outcomes[receipt->outcome]++;
	if (receipt->outcome == CTXPROF_MERGED) {
		addition->bytes += receipt->size;
		if (source->pool)
			addition->pooled = true;
	} else if (receipt->outcome == CTXPROF_REJECTED) {
		ctxprof_say("%s: rejected (%s): %s", name,
			    ctxprof_status_name(error->status), error->message);
	} else if (receipt->outcome == CTXPROF_DEFERRED) {
		ctxprof_say("%s: not merged: %s", name, error->message);
	}
	if (receipt->saturated)
		addition->saturated = true;
}

static enum ctxprof_status summarise(const struct addition *addition,
				     struct ctxprof_error *err)
{
	const size_t merged = addition->outcomes[CTXPROF_MERGED];
	const struct {
		size_t count;
		const char *what;
	} others[] = {
		{ addition->outcomes[CTXPROF_DUPLICATE], "merged before" },
		{ addition->outcomes[CTXPROF_REJECTED], "rejected" },
		{ addition->outcomes[CTXPROF_DEFERRED], "not read" },
		{ addition->empty, "empty" },
		{ addition->sources.passed_over, "passed over as no profile" },
	};
	char rest[CTXPROF_LENGTH(others) * 64] = "", *end = rest;
	char size[CTXPROF_COUNT_TEXT];

	for (size_t i = 0; i < CTXPROF_LENGTH(others); i++)
		if (others[i].count)
			end += sprintf(end, ", %zu %s", others[i].count,
				       others[i].what);
	ctxprof_say("merged %zu file%s (%s)%s", merged, ctxprof_plural(merged),
		    ctxprof_format_bytes(size, addition->bytes), rest);
	if (addition->pooled)
		ctxprof_say(
			"a %%m pool holds all its runs so far, so adding it "
			"again after more runs counts the earlier ones "
			"twice; watch --once counts each once");
	if (addition->saturated)
		ctxprof_say("some counts are saturated at 2^64-3");
	if (addition->outcomes[CTXPROF_DEFERRED])
		return ctxprof_fail_quietly(err, CTXPROF_IO);
	if (addition->outcomes[CTXPROF_REJECTED] ||
	    addition->empty == addition->sources.list.count)
		return ctxprof_fail_quietly(err, CTXPROF_CORRUPT);
	return CTXPROF_OK;
}

/* A mistyped name fails here, when running the command again is still safe. */
static enum ctxprof_status find_sources(struct ctxprof_sources *sources,
					const struct ctxprof_call *call,
					struct ctxprof_error *err)
{
	const struct settings *settings = call->settings;

	if (!call->operand_count && !settings->lists.count)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "add needs a file, a directory or a list");
	for (size_t i = 0; i < settings->lists.count; i++)
		CTXPROF_TRY(ctxprof_sources_add_list(sources,
						     settings->lists.items[i],
						     settings->weight, err));
	for (size_t i = 0; i < call->operand_count; i++)
		CTXPROF_TRY(ctxprof_sources_add(sources, call->operands[i],
						settings->weight, err));
	if (!sources->list.count)
		return ctxprof_fail(err, CTXPROF_NOT_FOUND,
				    "found no profiles to add");
	return CTXPROF_OK;
}

static enum ctxprof_status run(const struct ctxprof_call *call,
			       struct ctxprof_error *err)
{
	struct addition addition = { .settings = call->settings };
	struct ctxprof_job job = { 0, &addition, load, settle };
	struct ctxprof_merger *merger = NULL;
	struct ctxprof_db *db = NULL;
	enum ctxprof_status status;

	status = find_sources(&addition.sources, call, err);
	if (!status)
		status = ctxprof_db_open(&db, call->db, CTXPROF_DB_CREATE, err);
	if (status)
		goto done;
	merger = ctxprof_merger_new(db, addition.settings->threads);
	if (!merger) {
		status = ctxprof_fail_nomem(err);
		goto done;
	}
	job.count = addition.sources.list.count;
	ctxprof_progress_begin(&addition.progress, "merging", job.count);
	status = ctxprof_merger_run(merger, &job, err);
	ctxprof_progress_end(&addition.progress);
	status = status ? ctxprof_fail_in(err, "nothing was merged")
			: summarise(&addition, err);
done:
	ctxprof_merger_free(merger);
	ctxprof_db_close(db);
	ctxprof_sources_release(&addition.sources);
	return status;
}

static const struct ctxprof_option options[] = {
	{ .name = "input-files",
	  .letter = 'f',
	  .argument = "LIST",
	  .help = "add each PATH or WEIGHT,PATH line of LIST",
	  .parse = ctxprof_option_words,
	  .offset = offsetof(struct settings, lists) },
	{ .name = "weight",
	  .argument = "N",
	  .help = "multiply counts by N",
	  .parse = ctxprof_option_positive,
	  .offset = offsetof(struct settings, weight) },
	{ .name = "time",
	  .argument = "TIME",
	  .help = "date undated profiles (default: as their files)",
	  .parse = ctxprof_option_time,
	  .offset = offsetof(struct settings, time) },
	{ .name = "force",
	  .help = "merge profiles older than the ids remembered",
	  .parse = ctxprof_option_flag,
	  .offset = offsetof(struct settings, force) },
	{ 0 },
};

const struct ctxprof_verb ctxprof_verb_add = {
	.name = "add",
	.operands = "FILE|DIR|-...",
	.max_operands = CTXPROF_MANY,
	.summary = "merge profiles of any format, and leave them in place",
	.groups = { { options, 0 },
		    { ctxprof_series_options,
		      offsetof(struct settings, series) },
		    { ctxprof_thread_options,
		      offsetof(struct settings, threads) } },
	.settings_size = sizeof(struct settings),
	.defaults = &(const struct settings){ .weight = 1 },
	.run = run,
};
