/* What the reader and the writer of raw profiles agree on. */
#ifndef STORE_FORMAT_CTXRAW_H
#define STORE_FORMAT_CTXRAW_H

#include "runtime/raw/raw.h"
#include "store/model/profile.h"

/* Calls X(raw kind, model's kind) for each kind of node. */
#define CTXRAW_KINDS(X)                                          \
	X(CTXPROF_RAW_ROOT, CTXPROF_NODE_ROOT)                   \
	X(CTXPROF_RAW_CALL, CTXPROF_NODE_CALL)                   \
	X(CTXPROF_RAW_UNHANDLED, CTXPROF_NODE_UNHANDLED)         \
	X(CTXPROF_RAW_FLAT, CTXPROF_NODE_FLAT)                   \
	X(CTXPROF_RAW_LINK_ANCESTOR, CTXPROF_NODE_LINK_ANCESTOR) \
	X(CTXPROF_RAW_LINK_ROOT, CTXPROF_NODE_LINK_ROOT)         \
	X(CTXPROF_RAW_LINK_FLAT, CTXPROF_NODE_LINK_FLAT)         \
	X(CTXPROF_RAW_TOTAL, CTXPROF_NODE_ROOT_ENTRIES)          \
	X(CTXPROF_RAW_SIZE, CTXPROF_NODE_VALUE_SIZE)

#endif
