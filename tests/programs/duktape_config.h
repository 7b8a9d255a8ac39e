/*
 * Put before duktape.c with -include, this makes runs repeatable: Duktape picks
 * sort pivots by the clock and caches literals by their address.
 */
#define DUK_COMPILING_DUKTAPE
#include <duk_config.h>

#undef DUK_USE_LITCACHE_SIZE
#define DUK_USE_GET_RANDOM_DOUBLE(udata) 0.5
