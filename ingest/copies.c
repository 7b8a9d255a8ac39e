#include "ingest/copies.h"

#include "ingest/archive/stream.h"
#include "ingest/content/content.h"
#include "ingest/input_kind.h"
#include "ingest/source.h"

#include <stdlib.h>
#include <sys/stat.h>

/* The file's path is the first `length` bytes of `head`, and then `tail`. */
static bool holds(const char *head, size_t length, const char *tail,
		  const struct buffer *content)
{
	struct buffer other = { 0 };
	struct ctxprof_error ignored;
	struct stat info;
	char *path;
	bool same;

	if (asprintf(&path, "%.*s%s", (int)length, head, tail) < 0)
		return false;
	same = content->size && !stat(path, &info) && S_ISREG(info.st_mode) &&
	       !file_load(path, &other, NULL, &ignored) &&
	       other.size == content->size &&
	       !memcmp(other.data, content->data, other.size);
	buffer_release(&other);
	free(path);
	return same;
}

static bool is_scanned(const char *path)
{
	for (size_t length; *(path += strspn(path, "/")); path += length) {
		length = strcspn(path, "/");
		if (!(length == 1 && *path == '.') &&
		    ingest_is_hidden(path, length))
			return false;
	}
	return true;
}

bool ingest_member_is_copy(const char *archive,
			   const struct ingest_member *member)
{
	const char *name = basename(archive),
		   *inner = member->path + strlen(archive);
	const size_t folder = (size_t)(name - archive);
	struct buffer content = { 0 };
	struct ctxprof_error ignored;
	const bool found =
		is_scanned(inner) &&
		!ingest_member_read(member, &content, &ignored) &&
		(holds(archive, folder, inner + 1, &content) ||
		 holds(archive, folder + strcspn(name, "."), inner, &content));

	buffer_release(&content);
	return found;
}

/* A roll-up may be large, and its copy adds nothing, so it is not compared. */
bool ingest_packed_is_copy(const char *path)
{
	const char *suffix = strrchr(basename(path), '.');
	const size_t length = suffix ? (size_t)(suffix - path) : 0;
	struct ingest_loaded packed = { 0 };
	struct ctxprof_error ignored;
	bool found;

	found = suffix && !ingest_load(path, &packed, &ignored) &&
		!ingest_is_rollup(buffer_bytes(&packed.content)) &&
		!archive_unpack_file(&packed.content, &ignored) &&
		holds(path, length, "", &packed.content);
	ingest_loaded_release(&packed);
	return found;
}
