/* Leaving a command to the real llvm-profdata. */
#ifndef INGEST_PROFDATA_HANDOVER_H
#define INGEST_PROFDATA_HANDOVER_H

/*
 * Become an llvm-profdata on PATH, that of `release` if it is there, and never
 * this program under another name. Returns only if there is none.
 */
void profdata_hand_over(char **argv, unsigned release);

#endif
