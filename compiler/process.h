/* Running programs, and leaving nothing behind however that ends. */
#ifndef COMPILER_PROCESS_H
#define COMPILER_PROCESS_H

#include "compiler/support.h"

/* Call first. A signal then goes on to the child, and ends us after it. */
void process_init(void);

/* Gives the exit status. If a signal ends the command, the same ends us. */
int process_run(const struct words *command);

/* Likewise, with what it writes to `fd` going to the file `path`. */
int process_capture(const struct words *command, int fd, const char *path);

/*
 * Start a command, and return once it has ended or has written a file in the
 * new `folder`. Its standard error goes to the file `messages`, and it must not
 * read the terminal. Call one of the next two before running another.
 */
void process_run_until(const struct words *command, const char *folder,
		       const char *messages);

/* Let it end, as process_run() would. */
int process_finish(void);

/* End it now, with all that it has started. */
void process_stop(void);

/* $TMPDIR, or its default. */
const char *process_temporary_folder(void);

/* A new name in a private folder that is removed when we end. */
char *process_scratch(const char *suffix);

/* Name the file to remove if we end before the next call; NULL for none. */
void process_discard_on_exit(const char *path);

#endif
