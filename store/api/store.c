/* The public library: opening a store, and adding to it. */
#include "store/api/library.h"

#include "base/array.h"
#include "base/file.h"
#include "store/merge.h"

#include <stdlib.h>

enum ctxprof_status api_options_copy(void *to, size_t size, const void *from,
				     struct ctxprof_error *err)
{
	size_t given;

	memset(to, 0, size);
	if (!from)
		return CTXPROF_OK;
	memcpy(&given, from, sizeof(given));
	if (given < sizeof(given))
		return fail(err, CTXPROF_USAGE, "the options' size is not set");
	for (size_t i = size; i < given; i++)
		if (((const uint8_t *)from)[i])
			return fail(err, CTXPROF_USAGE,
				    "an option needs a newer library");
	memcpy(to, from, given < size ? given : size);
	return CTXPROF_OK;
}

enum ctxprof_status api_series_from_texts(struct series *series,
					  const char *service,
					  const char *build, const char *labels,
					  struct ctxprof_error *err)
{
	if ((service && series_set_service(series, span_of(service), err)) ||
	    (build && series_set_build(series, span_of(build), err)) ||
	    (labels && series_add_labels(series, span_of(labels), err)))
		return err->status = CTXPROF_USAGE;
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_store_open(struct ctxprof_store **out,
				       const char *path,
				       enum ctxprof_store_mode mode,
				       struct ctxprof_error *err)
{
	static const enum db_mode modes[] = {
		[CTXPROF_STORE_READ] = DB_READ,
		[CTXPROF_STORE_WRITE] = DB_WRITE,
		[CTXPROF_STORE_CREATE] = DB_CREATE,
	};
	struct ctxprof_store *store;
	enum ctxprof_status status;

	if ((size_t)mode >= ARRAY_LENGTH(modes))
		return fail(err, CTXPROF_USAGE, "unknown mode %d", (int)mode);
	store = malloc(sizeof(*store));
	if (!store)
		return fail_nomem(err);
	*store = (struct ctxprof_store){ .merging = PTHREAD_MUTEX_INITIALIZER };
	status = db_open(&store->db, path ?: default_store_path(), modes[mode],
			 err);
	if (!status && mode != CTXPROF_STORE_READ &&
	    !(store->merger = merger_new(store->db, 1)))
		status = fail_nomem(err);
	if (status)
		ctxprof_store_close(store);
	else
		*out = store;
	return status;
}

void ctxprof_store_close(struct ctxprof_store *store)
{
	if (!store)
		return;
	merger_free(store->merger);
	db_close(store->db);
	free(store);
}

/* A job of one input. */
struct api_addition {
	struct merge_input input;
	enum merge_outcome outcome;
	struct ctxprof_error error;
};

static enum ctxprof_status load(void *context, size_t index,
				struct merge_input *input,
				struct buffer *buffer,
				struct ctxprof_error *err)
{
	(void)index, (void)buffer, (void)err;
	*input = ((struct api_addition *)context)->input;
	return CTXPROF_OK;
}

static void report(void *context, size_t index,
		   const struct merge_receipt *receipt)
{
	struct api_addition *addition = context;

	(void)index;
	addition->outcome = receipt->outcome;
	if (receipt->outcome == OUTCOME_REJECTED ||
	    receipt->outcome == OUTCOME_DEFERRED)
		addition->error = *receipt->error;
}

/* The options override the name and time that `input` has. */
static enum ctxprof_status add(struct ctxprof_store *store,
			       struct merge_input input,
			       const struct ctxprof_store_add_options *given,
			       bool *merged, struct ctxprof_error *err)
{
	struct api_addition addition = { 0 };
	const struct merge_job job = { 1, &addition, load, report };
	struct ctxprof_store_add_options options;
	struct series series = { 0 };
	enum ctxprof_status status;

	if (!store->merger)
		return fail(err, CTXPROF_USAGE,
			    "the store is open only for reading");
	TRY(api_options_copy(&options, sizeof(options), given, err));
	TRY(api_series_from_texts(&series, options.service, options.build,
				  options.labels, err));
	input.name = options.name ?: input.name;
	input.time = options.time ?: input.time;
	input.time_chosen = options.time;
	input.kept = true;
	input.series = &series;
	input.weight = options.weight;
	if (options.key)
		id_derive(&input.id, options.key, strlen(options.key));
	addition.input = input;

	pthread_mutex_lock(&store->merging);
	status = merger_run(store->merger, &job, err);
	pthread_mutex_unlock(&store->merging);
	TRY(status);
	if (addition.error.status) {
		*err = addition.error;
		return fail_in(err, "%s", input.name);
	}
	if (merged)
		*merged = addition.outcome == OUTCOME_MERGED;
	return CTXPROF_OK;
}

enum ctxprof_status
ctxprof_store_add(struct ctxprof_store *store, const void *data, size_t size,
		  const struct ctxprof_store_add_options *options, bool *merged,
		  struct ctxprof_error *err)
{
	const struct merge_input input = { .name = "a profile in memory",
					   .bytes = { data, size } };

	return add(store, input, options, merged, err);
}

enum ctxprof_status
ctxprof_store_add_file(struct ctxprof_store *store, const char *path,
		       const struct ctxprof_store_add_options *options,
		       bool *merged, struct ctxprof_error *err)
{
	struct merge_input input = { .name = path };
	struct buffer content = { 0 };
	enum ctxprof_status status;

	if (file_load(path, &content, &input.time, err)) {
		status = fail_in(err, "%s", path);
	} else {
		input.bytes = buffer_bytes(&content);
		status = add(store, input, options, merged, err);
	}
	buffer_release(&content);
	return status;
}
