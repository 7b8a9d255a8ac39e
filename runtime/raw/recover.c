/* From a dead process's live file to ordinary raw profiles. */
#include <string.h>

#include "runtime/raw/checksum.h"
#include "runtime/raw/layout.h"
#include "runtime/raw/live.h"
#include "runtime/raw/spool.h"

struct raw_recovery {
	const uint8_t *file;
	size_t size;
	size_t unvisited; /* bytes; chains that loop or join run out of them */
	struct raw_sum sum;
	struct raw_profile written, merged;
	const uint8_t *pending;
	size_t pending_size;
};

static enum raw_status read_block(struct raw_live_block *block,
				  const struct raw_recovery *from,
				  uint64_t offset, struct raw_error *err)
{
	if (offset > from->size || from->size - offset < sizeof(*block))
		return raw_fail(err, RAW_TRUNCATED, from->size,
				"the file to reach a block", offset);
	memcpy(block, from->file + offset, sizeof(*block));
	if (block->type == RAW_LIVE_UNUSED) {
		*block = (struct raw_live_block){ .size = RAW_LIVE_GRAIN };
		return RAW_OK;
	}
	if (block->type > RAW_LIVE_CHECKPOINT)
		return raw_fail(err, RAW_CORRUPT, offset, "a type of block",
				block->type);
	if (!block->size || block->size % RAW_LIVE_GRAIN ||
	    block->size > from->size - offset ||
	    block->used > block->size - sizeof(*block))
		return raw_fail(err, RAW_CORRUPT, offset,
				"a block that ends within the file",
				block->size);
	return RAW_OK;
}

static enum raw_status scan_thread(struct raw_recovery *from,
				   struct raw_live_scan *scan, uint64_t offset,
				   struct raw_error *err)
{
	struct raw_live_block block;

	scan->count = 0;
	for (uint64_t type = RAW_LIVE_FIRST; offset; offset = block.next) {
		if (read_block(&block, from, offset, err))
			return err->status;
		if (block.type == RAW_LIVE_UNUSED)
			break; /* the disk had no room for it */
		if (block.type != type || block.size > from->unvisited)
			return raw_fail(err, RAW_CORRUPT, offset,
					"a thread's next block", block.type);
		from->unvisited -= block.size;
		if (raw_live_scan(scan, from->file + offset, block.used, err)) {
			err->offset += offset;
			return err->status;
		}
		type = RAW_LIVE_FURTHER;
	}
	return RAW_OK;
}

static enum raw_status scan_threads(struct raw_recovery *from,
				    struct raw_error *err)
{
	struct raw_live_scan scan = { .sum = &from->sum };
	struct raw_live_block block;

	for (size_t at = RAW_LIVE_GRAIN; at + RAW_LIVE_GRAIN <= from->size;
	     at += block.size)
		if (read_block(&block, from, at, err) ||
		    (block.type == RAW_LIVE_FIRST &&
		     scan_thread(from, &scan, at, err)))
			return err->status;
	return RAW_OK;
}

static enum raw_status load(struct raw_profile *profile,
			    const struct raw_recovery *from, size_t offset,
			    size_t size, struct raw_error *err)
{
	if (!raw_load(profile, from->file + offset, size, from->sum.memory,
		      NULL, err))
		return RAW_OK;
	err->offset += offset;
	return err->status;
}

static enum raw_status read_checkpoint(struct raw_recovery *from,
				       uint64_t offset, struct raw_error *err)
{
	struct raw_live_checkpoint checkpoint = { 0 };
	struct raw_live_block block;
	size_t at = offset + sizeof(block) + sizeof(checkpoint);

	if (read_block(&block, from, offset, err))
		return err->status;
	if (block.type == RAW_LIVE_CHECKPOINT)
		memcpy(&checkpoint, from->file + offset + sizeof(block),
		       sizeof(checkpoint));
	if (!checkpoint.written || checkpoint.written > block.used ||
	    checkpoint.merged > block.used || checkpoint.pending > block.used ||
	    sizeof(checkpoint) + checkpoint.written + checkpoint.merged +
			    checkpoint.pending >
		    block.used)
		return raw_fail(err, RAW_CORRUPT, offset, "a whole checkpoint",
				block.used);
	from->pending =
		from->file + at + checkpoint.written + checkpoint.merged;
	from->pending_size = checkpoint.pending;
	if (load(&from->written, from, at, checkpoint.written, err))
		return err->status;
	return load(&from->merged, from, at + checkpoint.written,
		    checkpoint.merged, err);
}

/* What was never written, then the pending dump as it is. */
static enum raw_status write_out(const void **out, size_t *out_size,
				 struct raw_recovery *from,
				 const struct raw_codec *codec,
				 struct raw_error *err)
{
	struct raw_profile rest = from->written;
	uint8_t *bytes;

	if (!raw_sum_add(&from->sum, &from->merged) ||
	    !raw_sum_subtract(&from->sum, &from->written) ||
	    !raw_sum_finish(&rest, &from->sum))
		return raw_no_memory(err);
	rest.header.more = from->pending_size;
	bytes = raw_allocate(from->sum.memory,
			     raw_encode_bound(&rest) + from->pending_size, 1);
	if (!bytes)
		return raw_no_memory(err);

	if (rest.trees.node_count)
		*out_size = raw_encode(bytes, &rest, codec);
	memcpy(bytes + *out_size, from->pending, from->pending_size);
	*out_size += from->pending_size;
	*out = bytes;
	return RAW_OK;
}

/* Say that another profile follows this one, unless it is damaged. */
static void mark_more(uint8_t *profile, size_t size)
{
	uint64_t checksum;

	size -= sizeof(checksum);
	memcpy(&checksum, profile + size, sizeof(checksum));
	if (checksum != raw_checksum(profile, size))
		return;
	profile[offsetof(struct raw_file_header, flags)] |= RAW_MORE;
	checksum = raw_checksum(profile, size);
	memcpy(profile + size, &checksum, sizeof(checksum));
}

/* An entry that is not whole is that of a process which died while it wrote. */
static enum raw_status empty_outbox(const void **out, size_t *out_size,
				    const struct raw_recovery *from,
				    struct raw_error *err)
{
	uint8_t *bundle = raw_allocate(from->sum.memory, from->size, 1);
	struct raw_outbox_entry entry;
	size_t last = 0;

	if (!bundle)
		return raw_no_memory(err);
	for (size_t at = RAW_OUTBOX_AT; at + sizeof(entry) <= from->size;
	     at += raw_outbox_entry_size(entry.size)) {
		memcpy(&entry, from->file + at, sizeof(entry));
		if (!entry.size)
			break;
		if (entry.size < sizeof(struct raw_file_header) ||
		    entry.size > from->size - at - sizeof(entry))
			return raw_fail(err, RAW_CORRUPT, at,
					"a profile that ends within the outbox",
					entry.size);
		if (!entry.is_whole)
			continue;
		if (last)
			mark_more(bundle + *out_size - last, last);
		last = entry.size;
		memcpy(bundle + *out_size, from->file + at + sizeof(entry),
		       last);
		*out_size += last;
	}
	*out = bundle;
	return RAW_OK;
}

enum raw_status raw_recover(const void **out, size_t *out_size,
			    const void *live, size_t size,
			    const struct raw_memory *memory,
			    const struct raw_codec *codec,
			    struct raw_error *err)
{
	struct raw_recovery from = { live, size, size, .sum.memory = memory };
	struct raw_live_header header;

	*out = NULL;
	*out_size = 0;
	if (raw_peek(live, size, NULL) != RAW_FORM_LIVE)
		return raw_fail(err, RAW_CORRUPT, 0,
				"the header of a live file", size);
	memcpy(&header, live, sizeof(header));
	if (header.version < RAW_OLDEST_VERSION || header.version > RAW_VERSION)
		return raw_fail(
			err,
			header.version > RAW_VERSION ? RAW_NEWER : RAW_CORRUPT,
			sizeof(header.magic), RAW_VERSIONS, header.version);
	if (header.kind == RAW_LIVE_OUTBOX)
		return empty_outbox(out, out_size, &from, err);
	if (header.kind == RAW_LIVE_TALLY && header.awaited)
		return raw_fail(err, RAW_LOST, 0,
				"no process to have lost its counts",
				header.awaited);
	if (header.kind > RAW_LIVE_TALLY)
		return raw_fail(err, RAW_CORRUPT,
				offsetof(struct raw_live_header, kind),
				"a kind of live file", header.kind);
	if (!header.checkpoint)
		return RAW_OK;
	if (read_checkpoint(&from, header.checkpoint, err) ||
	    scan_threads(&from, err))
		return err->status;
	return write_out(out, out_size, &from, codec, err);
}
