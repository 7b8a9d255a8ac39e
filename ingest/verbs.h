/* The verbs of ctxprof-ingest, and the options that several of them take. */
#ifndef INGEST_VERBS_H
#define INGEST_VERBS_H

#include "query/cli/program.h"

extern const struct ctxprof_verb ctxprof_verb_add;
extern const struct ctxprof_verb ctxprof_verb_watch;
extern const struct ctxprof_verb ctxprof_verb_serve;
extern const struct ctxprof_verb ctxprof_verb_push;
extern const struct ctxprof_verb ctxprof_verb_check;
extern const struct ctxprof_verb ctxprof_verb_symbols;
extern const struct ctxprof_verb ctxprof_verb_verify;
extern const struct ctxprof_verb ctxprof_verb_backup;
extern const struct ctxprof_verb ctxprof_verb_compact;
extern const struct ctxprof_verb ctxprof_verb_prune;
extern const struct ctxprof_verb ctxprof_verb_delete;

/* --threads, over an unsigned. */
extern const struct ctxprof_option ctxprof_thread_options[];

/* Over a struct ctxprof_retention, which is then passed to the function. */
extern const struct ctxprof_option ctxprof_retention_options[];

/* Over a struct ctxprof_spool_options. */
extern const struct ctxprof_option ctxprof_spool_options[];

/* Give the ages that were not on the command line their defaults. */
struct ctxprof_retention;
void ctxprof_retention_complete(struct ctxprof_retention *retention);

#endif
