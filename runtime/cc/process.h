/* Running programs, and leaving nothing behind however that ends. */
#ifndef RUNTIME_CC_PROCESS_H
#define RUNTIME_CC_PROCESS_H

#include "runtime/cc/support.h"

/* Call first. A signal then goes on to the child, and ends us after it. */
void process_init(void);

/*
 * Run a command and give its exit status. Its output goes to the file `output`
 * unless that is NULL. If a signal ends it, the same signal ends us.
 */
int process_run(const struct words *command, const char *output);

/* A new name in a private folder that is removed when we end. */
char *process_scratch(const char *suffix);

/* Name the file to remove if we end before the next call; NULL for none. */
void process_discard_on_exit(const char *path);

#endif
