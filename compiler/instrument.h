/*
 * Compiling a source with counters, and adding its piece of the function table.
 *
 * Clang prints the IR right after it instruments, about a third of the way
 * through. If that has no sizes to count, clang goes on to the end. Otherwise
 * it is stopped there, and a second clang takes over from the IR with our calls
 * added, so that little is done twice.
 */
#ifndef COMPILER_INSTRUMENT_H
#define COMPILER_INSTRUMENT_H

#include "compiler/job.h"

/* Gives an exit status. The job must name its output. */
int instrument(struct job *job);

#endif
