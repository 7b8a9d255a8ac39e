/*
 * --max-fall: the total count of an export, against that of the file that it
 * replaces. An export of contexts may be too large to read back, so it carries
 * its total in an extended attribute.
 */
#ifndef QUERY_EXPORT_FALL_H
#define QUERY_EXPORT_FALL_H

#include "base/file.h"
#include "query/answer.h"

/*
 * Call after the last write. Fails with CTXPROF_MISMATCH if the total fell by
 * more than that percentage. Unless `total` is given, the file is read back.
 */
enum ctxprof_status export_check_fall(const struct output_file *output,
				      struct query_maybe total, double max_fall,
				      struct ctxprof_error *err);

#endif
