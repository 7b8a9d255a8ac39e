/* Telling profiles and archives from the other files of a directory. */
#ifndef INGEST_INPUT_KIND_H
#define INGEST_INPUT_KIND_H

#include "base/bytes.h"

enum ingest_kind {
	INGEST_OTHER,
	INGEST_PROFILE,
	INGEST_ARCHIVE,
	INGEST_UNKNOWN, /* only its content can tell */
};

/* By a file's name, without its directory. */
enum ingest_kind ingest_kind_of_name(const char *name);

/* Whether a file that starts so is a profile, which may be packed. */
bool ingest_starts_as_profile(struct bytes head);

/* Whether a file or directory of this name is left out, with all below it. */
bool ingest_is_hidden(const char *name, size_t length);

#endif
