/*
 * The profiles in an archive, chosen as those of a directory are. An archive
 * can only be read from its start, so they wait in memory, packed by zstd.
 */
#ifndef INGEST_UNPACK_H
#define INGEST_UNPACK_H

#include "base/array.h"
#include "base/file.h"

struct ingest_member {
	char *path; /* that of the archive, a slash, and its own */
	struct file_identity file;
	size_t size, packed_size;
	uint8_t packed[];
};

struct ingest_unpacked {
	ARRAY(struct ingest_member *) members;
	size_t passed_over;
};

/*
 * Fill a zeroed `unpacked` from the archive `bytes`, which were read from
 * `file`, and from the archives in it. Release it after a failure too. Messages
 * do not name the archive.
 */
enum ctxprof_status ingest_unpack(struct ingest_unpacked *unpacked,
				  const char *name, struct bytes bytes,
				  struct file_identity file,
				  struct ctxprof_error *err);

/* Frees the members that have not been set to NULL. */
void ingest_unpacked_release(struct ingest_unpacked *unpacked);

/* Replace the content of `into`. */
enum ctxprof_status ingest_member_read(const struct ingest_member *member,
				       struct buffer *into,
				       struct ctxprof_error *err);
void ingest_member_free(struct ingest_member *member);

#endif
