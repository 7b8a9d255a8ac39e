/*
 * The parts of an ordinary profile that are not sums: binary ids, the LLVM
 * releases that wrote it, vtable lists, temporal traces and memory profiles.
 * NULL is an empty annex.
 */
#ifndef STORE_MODEL_ANNEX_H
#define STORE_MODEL_ANNEX_H

#include "store/base/bytes.h"
#include "store/base/error.h"

struct ctxprof_annex;

/*
 * Combine `from` into `*annex`, which is allocated when needed. The result does
 * not depend on order or grouping. Fails only when memory is out.
 */
enum ctxprof_status ctxprof_annex_merge(struct ctxprof_annex **annex,
					const struct ctxprof_annex *from,
					uint64_t weight,
					struct ctxprof_error *err);

/* Append the bytes that a store keeps. Equal annexes give equal bytes. */
void ctxprof_annex_encode(const struct ctxprof_annex *annex,
			  struct ctxprof_buffer *out);

enum ctxprof_status ctxprof_annex_decode(struct ctxprof_annex **out,
					 struct ctxprof_bytes bytes,
					 struct ctxprof_error *err);

void ctxprof_annex_free(struct ctxprof_annex *annex);

#endif
