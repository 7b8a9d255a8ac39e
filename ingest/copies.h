/* Telling a packed copy from the file that the same scan finds beside it. */
#ifndef INGEST_COPIES_H
#define INGEST_COPIES_H

#include "ingest/unpack.h"

/* Of a file in the archive's folder, or in one named after the archive. */
bool ingest_member_is_copy(const char *archive,
			   const struct ingest_member *member);

/* As `gzip --keep` leaves it. */
bool ingest_packed_is_copy(const char *path);

#endif
