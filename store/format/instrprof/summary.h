/* The summary from which a compiler learns what counts as hot and as cold. */
#ifndef STORE_FORMAT_INSTRPROF_SUMMARY_H
#define STORE_FORMAT_INSTRPROF_SUMMARY_H

#include "store/format/instrprof/selection.h"

/*
 * Append that of the context-sensitive (CSIR) records, or of the others. Sets
 * `failed` when memory is out.
 */
void instrprof_put_summary(struct buffer *file,
			   const struct instrprof_selection *selection,
			   bool sensitive);

#endif
