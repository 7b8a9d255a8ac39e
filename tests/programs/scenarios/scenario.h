/*
 * Each scenario is a program whose opening comment gives its true counts.
 *
 *	ROOTS: a b		compile with these roots
 *	FLAGS: ...		more compiler flags
 *	ENV: NAME=VALUE ...	its environment
 *	EXPECT path = n		counter 0, over all profiles that it writes
 *
 * Paths:
 *	root/f/g	g called by f called by root, summed over callsites
 *	root/f@1	only callsite 1 of root
 *	root/.../f	f ran under root, but not below a known callsite
 *	flat:f		f ran outside any root
 *	path->f		the link from there to f
 *	total:f		f in all its contexts, wherever they are
 *	f*		each function whose name starts with f
 *	label#path	in the snapshot of that label
 *
 * The count `printed` is the first word of the program's output. No other
 * context may have been entered, but for flat ones and those of functions with
 * a total.
 */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

/* A side effect that keeps a call from being optimized away. */
#define WORK() __asm__ volatile("" ::: "memory")

#define CHECK(condition)                                                   \
	do {                                                               \
		if (!(condition)) {                                        \
			fprintf(stderr, "line %d: failed: %s\n", __LINE__, \
				#condition);                               \
			_Exit(1);                                          \
		}                                                          \
	} while (0)

#ifdef __cplusplus
extern "C" {
#endif
/* From harness.c, which is not instrumented. */
void harness_snapshot(const char *label);
void harness_restart(void);

/* Call `function` as libc would, from no known callsite. */
void harness_call(void (*function)(void));
#ifdef __cplusplus
}
#endif

#define SNAPSHOT(label) harness_snapshot(label)
#define RESTART() harness_restart()

#endif
