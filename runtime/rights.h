/*
 * Which system calls the runtime may still make. A seccomp filter kills a
 * process for a call that it does not list, so once the program has installed
 * one, every call needs the right that filter.c files it under.
 */
#ifndef RUNTIME_RIGHTS_H
#define RUNTIME_RIGHTS_H

#include <stdbool.h>

enum rt_right {
	RT_MAP = 1,    /* and unmap private memory */
	RT_SIGNAL = 2, /* block, handle and raise them; ask for thread ids */
	RT_FILES = 4,  /* and all the rest; it implies the other two */
	RT_ALL_RIGHTS = 7,
};

bool rt_may(enum rt_right right);

/* Keep only these. There is no way back, and children inherit the loss. */
void rt_rights_keep(unsigned rights);

#endif
