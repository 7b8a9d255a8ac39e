/* Archives and packed files, as `add` reads them. */
#include "ingest/archive/members.h"
#include "ingest/archive/stream.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Sparse members make gigabytes from nothing, which only takes time. */
static bool wants(void *context, const struct archive_member *member)
{
	(void)context;
	return member->bytes.size < 1 << 16;
}

static enum ctxprof_status take(void *visitor,
				const struct archive_member *member,
				struct ctxprof_error *err)
{
	return archive_has_members(member->bytes)
		       ? archive_visit(member->bytes, visitor, err)
		       : CTXPROF_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct archive_visitor visitor = { .wants = wants,
					   .take = take,
					   .context = &visitor };
	struct buffer file = { 0 };
	struct ctxprof_error err;

	take(&visitor, &(struct archive_member){ .bytes = { data, size } },
	     &err);
	buffer_put(&file, data, size);
	archive_unpack_file(&file, &err);
	buffer_release(&file);
	return 0;
}
