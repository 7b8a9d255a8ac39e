/* The summary from which a compiler learns what counts as hot and as cold. */
#ifndef STORE_FORMAT_LLVM_SUMMARY_H
#define STORE_FORMAT_LLVM_SUMMARY_H

#include "store/format/llvm/selection.h"

/*
 * Append that of the context-sensitive (CSIR) records, or of the others. Sets
 * `failed` when memory is out.
 */
void ctxprof_llvm_put_summary(struct ctxprof_buffer *file,
			      const struct ctxprof_selection *selection,
			      bool sensitive);

#endif
