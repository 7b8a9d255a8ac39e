/* What a seccomp filter leaves the runtime, as bits of enum rt_right. */
#ifndef RUNTIME_FILTER_H
#define RUNTIME_FILTER_H

#include <linux/filter.h>

/* A call counts as allowed only if it is so whatever its arguments. */
unsigned rt_filter_rights(const struct sock_fprog *filter);

/* The same for the filter that libseccomp would load. This allocates. */
unsigned rt_libseccomp_rights(void *context);

#endif
