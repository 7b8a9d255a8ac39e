/*
 * Keeping the counts of a process that is about to confine itself, without
 * weakening its confinement or being killed by it.
 */
#ifndef RUNTIME_CONFINE_H
#define RUNTIME_CONFINE_H

/* Prepare for a system call (see announce.h). Call it with no lock held. */
void rt_confine(long number, const long *arguments);

#endif
