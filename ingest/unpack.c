#include "ingest/unpack.h"

#include "base/index.h"
#include "ingest/archive/members.h"
#include "ingest/input_kind.h"

#include <stdlib.h>
#include <zstd.h>

struct unpacking {
	struct ingest_unpacked *unpacked;
	struct archive_visitor visitor;
	const char *name; /* of the innermost archive */
	struct file_identity file;
	ZSTD_CCtx *zstd;
	struct buffer scratch;
};

/* An archive's top directory is as one that a user names: never hidden. */
static bool is_left_out(const char *path)
{
	for (bool top = true;;) {
		const size_t length = strcspn(path, "/");
		const bool named = strspn(path, ".") < length;

		if (named && !(top && path[length]) &&
		    ingest_is_hidden(path, length))
			return true;
		if (!path[length])
			return false;
		top &= !named;
		path += length + 1;
	}
}

static bool wants(void *context, const struct archive_member *member)
{
	const struct unpacking *unpacking = context;
	const enum ingest_kind kind =
		ingest_kind_of_name(basename(member->path));

	if (is_left_out(member->path))
		return false;
	if (kind == INGEST_PROFILE || kind == INGEST_ARCHIVE ||
	    (kind == INGEST_UNKNOWN && ingest_starts_as_profile(member->bytes)))
		return true;
	unpacking->unpacked->passed_over++;
	return false;
}

/* The same member of the same archive is a repeat, and no other is. */
static struct file_identity identify(const struct unpacking *unpacking,
				     const struct archive_member *member)
{
	struct file_identity file = unpacking->file;

	if (file.inode)
		file.inode = hash_mix(hash_mix(file.inode, file.modified),
				      unpacking->visitor.members)
				     ?: 1;
	file.modified = member->modified ?: file.modified;
	return file;
}

/* Takes over `*path` unless memory is out. */
static bool keep(struct unpacking *unpacking,
		 const struct archive_member *member, char **path)
{
	struct buffer *scratch = &unpacking->scratch;
	struct ingest_member *kept;
	size_t size = ZSTD_compressBound(member->bytes.size);

	buffer_clear(scratch);
	if (!buffer_extend(scratch, size) ||
	    !array_reserve(&unpacking->unpacked->members, 1))
		return false;
	size = ZSTD_compressCCtx(unpacking->zstd, scratch->data, size,
				 member->bytes.data, member->bytes.size, 1);
	if (ZSTD_isError(size) || !(kept = malloc(sizeof(*kept) + size)))
		return false;
	*kept = (struct ingest_member){ *path, identify(unpacking, member),
					member->bytes.size, size };
	memcpy(kept->packed, scratch->data, size);
	*path = NULL;
	return array_push(&unpacking->unpacked->members, kept);
}

static enum ctxprof_status take(void *context,
				const struct archive_member *member,
				struct ctxprof_error *err)
{
	struct unpacking *unpacking = context;
	const char *outer = unpacking->name;
	enum ctxprof_status status = CTXPROF_OK;
	char *path;

	if (asprintf(&path, "%s/%s", outer, member->path) < 0)
		return fail_nomem(err);
	if (archive_has_members(member->bytes)) {
		unpacking->name = path;
		status = archive_visit(member->bytes, &unpacking->visitor, err);
		unpacking->name = outer;
	} else if (!keep(unpacking, member, &path)) {
		status = fail_nomem(err);
	}
	free(path);
	return status;
}

enum ctxprof_status ingest_unpack(struct ingest_unpacked *unpacked,
				  const char *name, struct bytes bytes,
				  struct file_identity file,
				  struct ctxprof_error *err)
{
	struct unpacking unpacking = {
		.unpacked = unpacked,
		.visitor = { .wants = wants,
			     .take = take,
			     .context = &unpacking },
		.name = name,
		.file = file,
		.zstd = ZSTD_createCCtx(),
	};
	const enum ctxprof_status status =
		unpacking.zstd ? archive_visit(bytes, &unpacking.visitor, err)
			       : fail_nomem(err);

	ZSTD_freeCCtx(unpacking.zstd);
	buffer_release(&unpacking.scratch);
	return status;
}

void ingest_unpacked_release(struct ingest_unpacked *unpacked)
{
	array_each(member, &unpacked->members)
		ingest_member_free(*member);
	free((void *)unpacked->members.items);
}

enum ctxprof_status ingest_member_read(const struct ingest_member *member,
				       struct buffer *into,
				       struct ctxprof_error *err)
{
	buffer_clear(into);
	if (!buffer_extend(into, member->size) ||
	    ZSTD_decompress(into->data, member->size, member->packed,
			    member->packed_size) != member->size)
		return fail_nomem(err);
	return CTXPROF_OK;
}

void ingest_member_free(struct ingest_member *member)
{
	if (member)
		free(member->path);
	free(member);
}
