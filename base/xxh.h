/* xxHash for long inputs: the same digests, with the widest vectors at hand. */
#ifndef BASE_XXH_H
#define BASE_XXH_H

#ifdef __x86_64__
#include <xxh_x86dispatch.h>
#else
#include <xxhash.h>
#endif

#endif
