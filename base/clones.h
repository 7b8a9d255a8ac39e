#ifndef BASE_CLONES_H
#define BASE_CLONES_H

/*
 * Compiles a hot loop once for each generation of processor, with all that it
 * calls inlined. The loader picks one.
 */
#if defined(__x86_64__) && __GNUC__ >= 12
#define CLONED                                                  \
	__attribute__((flatten, target_clones("arch=x86-64-v4", \
					      "arch=x86-64-v3", "default")))
#else
#define CLONED __attribute__((flatten))
#endif

#endif
