/* A store of a test's own, through the public library. A fuzzer uses it too. */
#ifndef TESTS_UNIT_QUERY_SCRATCH_H
#define TESTS_UNIT_QUERY_SCRATCH_H

#include "store/include/ctxprof-store.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* For those that include Criterion. */
#define OK(call) cr_assert_eq(call, CTXPROF_OK, "%s", err.message)

static char scratch[] = "/tmp/ctxprof-test-XXXXXX";
static struct ctxprof_store *store;
static struct ctxprof_error err;

static void create_store(void)
{
	if (!mkdtemp(scratch) ||
	    ctxprof_store_open(&store, scratch, CTXPROF_STORE_CREATE, &err))
		abort();
}

static int remove_entry(const char *path, const struct stat *info, int type,
			struct FTW *place)
{
	(void)info, (void)type, (void)place;
	return remove(path);
}

static void remove_store(void)
{
	ctxprof_store_close(store);
	nftw(scratch, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static enum ctxprof_status add(const char *text,
			       const struct ctxprof_store_add_options *options)
{
	return ctxprof_store_add(store, text, strlen(text), options, NULL,
				 &err);
}

#endif
