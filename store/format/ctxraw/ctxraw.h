/* What the reader and the writer of raw profiles agree on. */
#ifndef STORE_FORMAT_CTXRAW_CTXRAW_H
#define STORE_FORMAT_CTXRAW_CTXRAW_H

#include "runtime/raw/raw.h"
#include "store/model/profile.h"

/* Calls X(raw kind, model's kind) for each kind of node. */
#define CTXRAW_KINDS(X)                          \
	X(RAW_ROOT, NODE_ROOT)                   \
	X(RAW_CALL, NODE_CALL)                   \
	X(RAW_UNHANDLED, NODE_UNHANDLED)         \
	X(RAW_FLAT, NODE_FLAT)                   \
	X(RAW_LINK_ANCESTOR, NODE_LINK_ANCESTOR) \
	X(RAW_LINK_ROOT, NODE_LINK_ROOT)         \
	X(RAW_LINK_FLAT, NODE_LINK_FLAT)         \
	X(RAW_TOTAL, NODE_ROOT_ENTRIES)          \
	X(RAW_INDIRECT, NODE_INDIRECT_CALLS)     \
	X(RAW_SIZE, NODE_VALUE_SIZE)

/* A member is its id, and 4 bytes for its number of profiles. */
#define CTXRAW_MEMBER_SIZE (RAW_ID_SIZE + 4)

/* Append an ordinary profile's kind and counts. False when memory is out. */
bool ctxraw_records_encode(const struct profile *sorted, struct buffer *out);

/* `bytes` are followed by RAW_PACKED_SLACK more that may be read. */
enum ctxprof_status ctxraw_records_decode(struct profile *profile,
					  struct bytes bytes,
					  struct ctxprof_error *err);

#endif
