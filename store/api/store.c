/* The public library: opening a store, and adding to it. */
#include "store/api/library.h"

#include "store/base/array.h"
#include "store/base/file.h"
#include "store/merge.h"

#include <stdlib.h>

enum ctxprof_status ctxprof_options_copy(void *to, size_t size,
					 const void *from,
					 struct ctxprof_error *err)
{
	size_t given;

	memset(to, 0, size);
	if (!from)
		return CTXPROF_OK;
	memcpy(&given, from, sizeof(given));
	if (given < sizeof(given))
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "the options' size is not set");
	for (size_t i = size; i < given; i++)
		if (((const uint8_t *)from)[i])
			return ctxprof_fail(err, CTXPROF_USAGE,
					    "an option needs a newer library");
	memcpy(to, from, given < size ? given : size);
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_series_from_texts(struct ctxprof_series *series,
					      const char *service,
					      const char *build,
					      const char *labels,
					      struct ctxprof_error *err)
{
	if ((service && ctxprof_series_set_service(
				series, ctxprof_span_of(service), err)) ||
	    (build &&
	     ctxprof_series_set_build(series, ctxprof_span_of(build), err)) ||
	    (labels &&
	     ctxprof_series_add_labels(series, ctxprof_span_of(labels), err)))
		return err->status = CTXPROF_USAGE;
	return CTXPROF_OK;
}

enum ctxprof_status ctxprof_store_open(struct ctxprof_store **out,
				       const char *path,
				       enum ctxprof_store_mode mode,
				       struct ctxprof_error *err)
{
	static const enum ctxprof_db_mode modes[] = {
		[CTXPROF_STORE_READ] = CTXPROF_DB_READ,
		[CTXPROF_STORE_WRITE] = CTXPROF_DB_WRITE,
		[CTXPROF_STORE_CREATE] = CTXPROF_DB_CREATE,
	};
	struct ctxprof_store *store;
	enum ctxprof_status status;

	if ((size_t)mode >= CTXPROF_LENGTH(modes))
		return ctxprof_fail(err, CTXPROF_USAGE, "unknown mode %d",
				    (int)mode);
	store = malloc(sizeof(*store));
	if (!store)
		return ctxprof_fail_nomem(err);
	*store = (struct ctxprof_store){ .merging = PTHREAD_MUTEX_INITIALIZER };
	status = ctxprof_db_open(&store->db, path ?: ctxprof_db_default_path(),
				 modes[mode], err);
	if (!status && mode != CTXPROF_STORE_READ &&
	    !(store->merger = ctxprof_merger_new(store->db, 1)))
		status = ctxprof_fail_nomem(err);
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
	ctxprof_merger_free(store->merger);
	ctxprof_db_close(store->db);
	free(store);
}

/* A job of one input. */
struct addition {
	struct ctxprof_input input;
	enum ctxprof_outcome outcome;
	struct ctxprof_error error;
};

static enum ctxprof_status load(void *context, size_t index,
				struct ctxprof_input *input,
				struct ctxprof_buffer *buffer,
				struct ctxprof_error *err)
{
	(void)index, (void)buffer, (void)err;
	*input = ((struct addition *)context)->input;
	return CTXPROF_OK;
}

static void settle(void *context, size_t index,
		   const struct ctxprof_receipt *receipt)
{
	struct addition *addition = context;

	(void)index;
	addition->outcome = receipt->outcome;
	if (receipt->outcome == CTXPROF_REJECTED ||
	    receipt->outcome == CTXPROF_DEFERRED)
		addition->error = *receipt->error;
}

/* The options override the name and time that `input` has. */
static enum ctxprof_status add(struct ctxprof_store *store,
			       struct ctxprof_input input,
			       const struct ctxprof_store_add_options *given,
			       bool *merged, struct ctxprof_error *err)
{
	struct addition addition = { 0 };
	const struct ctxprof_job job = { 1, &addition, load, settle };
	struct ctxprof_store_add_options options;
	struct ctxprof_series series = { 0 };
	enum ctxprof_status status;

	if (!store->merger)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "the store is open only for reading");
	CTXPROF_TRY(
		ctxprof_options_copy(&options, sizeof(options), given, err));
	CTXPROF_TRY(ctxprof_series_from_texts(
		&series, options.service, options.build, options.labels, err));
	input.name = options.name ?: input.name;
	input.time = options.time ?: input.time;
	input.series = &series;
	input.weight = options.weight;
	if (options.key)
		ctxprof_id_derive(&input.id, options.key, strlen(options.key));
	addition.input = input;

	pthread_mutex_lock(&store->merging);
	status = ctxprof_merger_run(store->merger, &job, err);
	pthread_mutex_unlock(&store->merging);
	CTXPROF_TRY(status);
	if (addition.error.status) {
		*err = addition.error;
		return ctxprof_fail_in(err, "%s", input.name);
	}
	if (merged)
		*merged = addition.outcome == CTXPROF_MERGED;
	return CTXPROF_OK;
}

enum ctxprof_status
ctxprof_store_add(struct ctxprof_store *store, const void *data, size_t size,
		  const struct ctxprof_store_add_options *options, bool *merged,
		  struct ctxprof_error *err)
{
	const struct ctxprof_input input = { .name = "a profile in memory",
					     .bytes = { data, size } };

	return add(store, input, options, merged, err);
}

enum ctxprof_status
ctxprof_store_add_file(struct ctxprof_store *store, const char *path,
		       const struct ctxprof_store_add_options *options,
		       bool *merged, struct ctxprof_error *err)
{
	struct ctxprof_input input = { .name = path };
	struct ctxprof_buffer content = { 0 };
	enum ctxprof_status status;

	if (ctxprof_file_load(path, &content, &input.time, err)) {
		status = ctxprof_fail_in(err, "%s", path);
	} else {
		input.bytes = ctxprof_buffer_bytes(&content);
		status = add(store, input, options, merged, err);
	}
	ctxprof_buffer_release(&content);
	return status;
}
