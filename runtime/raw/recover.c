/* From a dead process's live file to ordinary raw profiles. */
#include <string.h>

#include "runtime/raw/layout.h"
#include "runtime/raw/live.h"
#include "runtime/raw/spool.h"

struct recovery {
	const uint8_t *file;
	size_t size;
	size_t unvisited; /* bytes; chains that loop or join run out of them */
	struct ctxprof_raw_sum sum;
	struct ctxprof_raw_profile written, merged;
	const uint8_t *pending;
	size_t pending_size;
};

static enum ctxprof_raw_status read_block(struct ctxprof_live_block *block,
					  const struct recovery *from,
					  uint64_t offset,
					  struct ctxprof_raw_error *err)
{
	if (offset > from->size || from->size - offset < sizeof(*block))
		return raw_fail(err, CTXPROF_RAW_TRUNCATED, from->size,
				"the file to reach a block", offset);
	memcpy(block, from->file + offset, sizeof(*block));
	if (block->type == CTXPROF_LIVE_UNUSED) {
		*block = (struct ctxprof_live_block){
			.size = CTXPROF_LIVE_GRAIN
		};
		return CTXPROF_RAW_OK;
	}
	if (block->type > CTXPROF_LIVE_LEDGER)
		return raw_fail(err, CTXPROF_RAW_CORRUPT, offset,
				"a type of block", block->type);
	if (!block->size || block->size % CTXPROF_LIVE_GRAIN ||
	    block->size > from->size - offset ||
	    block->used > block->size - sizeof(*block))
		return raw_fail(err, CTXPROF_RAW_CORRUPT, offset,
				"a block that ends within the file",
				block->size);
	return CTXPROF_RAW_OK;
}

static enum ctxprof_raw_status scan_thread(struct recovery *from,
					   struct ctxprof_live_scan *scan,
					   uint64_t offset,
					   struct ctxprof_raw_error *err)
{
	struct ctxprof_live_block block;

	scan->count = 0;
	for (uint64_t type = CTXPROF_LIVE_FIRST; offset; offset = block.next) {
		if (read_block(&block, from, offset, err))
			return err->status;
		if (block.type == CTXPROF_LIVE_UNUSED)
			break; /* the disk had no room for it */
		if (block.type != type || block.size > from->unvisited)
			return raw_fail(err, CTXPROF_RAW_CORRUPT, offset,
					"a thread's next block", block.type);
		from->unvisited -= block.size;
		if (ctxprof_live_scan(scan, from->file + offset, block.used,
				      err)) {
			err->offset += offset;
			return err->status;
		}
		type = CTXPROF_LIVE_FURTHER;
	}
	return CTXPROF_RAW_OK;
}

static enum ctxprof_raw_status scan_threads(struct recovery *from,
					    struct ctxprof_raw_error *err)
{
	struct ctxprof_live_scan scan = { .sum = &from->sum };
	struct ctxprof_live_block block;

	for (size_t at = CTXPROF_LIVE_GRAIN;
	     at + CTXPROF_LIVE_GRAIN <= from->size; at += block.size)
		if (read_block(&block, from, at, err) ||
		    (block.type == CTXPROF_LIVE_FIRST &&
		     scan_thread(from, &scan, at, err)))
			return err->status;
	return CTXPROF_RAW_OK;
}

static enum ctxprof_raw_status load(struct ctxprof_raw_profile *profile,
				    const struct recovery *from, size_t offset,
				    size_t size, struct ctxprof_raw_error *err)
{
	if (!ctxprof_raw_load(profile, from->file + offset, size,
			      from->sum.memory, NULL, err))
		return CTXPROF_RAW_OK;
	err->offset += offset;
	return err->status;
}

static enum ctxprof_raw_status read_ledger(struct recovery *from,
					   uint64_t offset,
					   struct ctxprof_raw_error *err)
{
	struct ctxprof_live_ledger ledger = { 0 };
	struct ctxprof_live_block block;
	size_t at = offset + sizeof(block) + sizeof(ledger);

	if (read_block(&block, from, offset, err))
		return err->status;
	if (block.type == CTXPROF_LIVE_LEDGER)
		memcpy(&ledger, from->file + offset + sizeof(block),
		       sizeof(ledger));
	if (!ledger.written || ledger.written > block.used ||
	    ledger.merged > block.used || ledger.pending > block.used ||
	    sizeof(ledger) + ledger.written + ledger.merged + ledger.pending >
		    block.used)
		return raw_fail(err, CTXPROF_RAW_CORRUPT, offset,
				"a whole ledger", block.used);
	from->pending = from->file + at + ledger.written + ledger.merged;
	from->pending_size = ledger.pending;
	if (load(&from->written, from, at, ledger.written, err))
		return err->status;
	return load(&from->merged, from, at + ledger.written, ledger.merged,
		    err);
}

/* What was never written, then the pending dump as it is. */
static enum ctxprof_raw_status write_out(const void **out, size_t *out_size,
					 struct recovery *from,
					 struct ZSTD_CCtx_s *zstd,
					 struct ctxprof_raw_error *err)
{
	struct ctxprof_raw_profile rest = from->written;
	uint8_t *bytes;

	if (!ctxprof_raw_sum_add(&from->sum, &from->merged) ||
	    !ctxprof_raw_sum_subtract(&from->sum, &from->written) ||
	    !ctxprof_raw_sum_finish(&rest, &from->sum))
		return raw_no_memory(err);
	rest.header.more = from->pending_size;
	bytes = ctxprof_raw_allocate(
		from->sum.memory,
		ctxprof_raw_encode_bound(&rest) + from->pending_size, 1);
	if (!bytes)
		return raw_no_memory(err);

	if (rest.trees.node_count)
		*out_size = ctxprof_raw_encode(bytes, &rest, zstd);
	memcpy(bytes + *out_size, from->pending, from->pending_size);
	*out_size += from->pending_size;
	*out = bytes;
	return CTXPROF_RAW_OK;
}

enum ctxprof_raw_status
ctxprof_raw_recover(const void **out, size_t *out_size, const void *live,
		    size_t size, const struct ctxprof_raw_memory *memory,
		    struct ZSTD_CCtx_s *zstd, struct ctxprof_raw_error *err)
{
	struct recovery from = { live, size, size, .sum.memory = memory };
	struct ctxprof_live_header header;

	*out = NULL;
	*out_size = 0;
	if (ctxprof_raw_peek(live, size, NULL) != CTXPROF_RAW_FORM_LIVE)
		return raw_fail(err, CTXPROF_RAW_CORRUPT, 0,
				"the header of a live file", size);
	memcpy(&header, live, sizeof(header));
	if (!header.version || header.version > CTXPROF_RAW_VERSION)
		return raw_fail(err, CTXPROF_RAW_NEWER, sizeof(header.magic),
				"live file version 1 or 2", header.version);
	if (!header.ledger)
		return CTXPROF_RAW_OK;
	if (read_ledger(&from, header.ledger, err) || scan_threads(&from, err))
		return err->status;
	return write_out(out, out_size, &from, zstd, err);
}
