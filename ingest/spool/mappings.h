/* The files that processes write through a mapping alone, as /proc shows. */
#ifndef INGEST_SPOOL_MAPPINGS_H
#define INGEST_SPOOL_MAPPINGS_H

#include "base/array.h"

#include <pthread.h>
#include <stdint.h>

/* A shared mapping of a file, as /proc shows it. */
struct spool_mapping {
	uint64_t start, device, inode;
	bool writable;
	char name[48]; /* the start of the last part of its path */
};

typedef ARRAY(struct spool_mapping) spool_mapping_list;

struct spool_mappings {
	pthread_mutex_t lock;
	spool_mapping_list list;
	uint64_t time; /* at which the list was begun */
	bool partial;  /* some other users' processes are hidden */
};

/* Fill the list anew. False if it may have missed a process of our own user. */
bool spool_mappings_scan(struct spool_mappings *mappings);

/* Whether the list shows a writer of the file at `path`. */
bool spool_mappings_have(const struct spool_mappings *mappings,
			 const char *path);

#endif
