#ifndef STORE_MODEL_LIBRARY_H
#define STORE_MODEL_LIBRARY_H

#include "store/model/profile.h"

/*
 * Keep the contexts of one module, such as a shared library. Those that another
 * module called become roots. The profile ends sorted.
 */
enum ctxprof_status profile_keep_module(struct profile *profile,
					uint64_t module,
					struct ctxprof_error *err);

#endif
