/* The files in a tar or zip archive, such as the artifact of a CI job. */
#ifndef INGEST_ARCHIVE_MEMBERS_H
#define INGEST_ARCHIVE_MEMBERS_H

#include "base/bytes.h"
#include "base/error.h"

/* So much of a file's start is enough to tell what it is. */
#define ARCHIVE_HEAD 4096

struct archive_member {
	const char *path;  /* in its archive; nothing is ever written there */
	uint64_t modified; /* or 0 */
	struct bytes bytes;
};

struct archive_visitor {
	/* Whether to take a member, given only the head of its bytes. */
	bool (*wants)(void *context, const struct archive_member *member);
	enum ctxprof_status (*take)(void *context,
				    const struct archive_member *member,
				    struct ctxprof_error *err);
	void *context;

	/* So far, for the limits; nested archives share them. */
	uint64_t members, size;
	unsigned depth;
};

/* Whether a file is a zip archive, or a tar archive that may be packed. */
bool archive_has_members(struct bytes file);

/*
 * Visit the regular files of an archive. Its checksums may come last, so after
 * a failure the members that were taken cannot be trusted.
 */
enum ctxprof_status archive_visit(struct bytes file,
				  struct archive_visitor *visitor,
				  struct ctxprof_error *err);

#endif
