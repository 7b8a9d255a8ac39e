/* What the two halves of the public library share. */
#ifndef STORE_API_LIBRARY_H
#define STORE_API_LIBRARY_H

#include "store/db/store.h"
#include "store/include/ctxprof-store.h"

#include <pthread.h>

struct ctxprof_store {
	struct db *db;

	/* NULL if the store is read-only. It runs one job at a time. */
	struct merger *merger;
	pthread_mutex_t merging;
};

/* Copy a caller's options, which may be NULL or of another release's size. */
enum ctxprof_status api_options_copy(void *to, size_t size, const void *from,
				     struct ctxprof_error *err);

/* Fill a zeroed series from texts that may be NULL. */
enum ctxprof_status api_series_from_texts(struct series *series,
					  const char *service,
					  const char *build, const char *labels,
					  struct ctxprof_error *err);

#endif
