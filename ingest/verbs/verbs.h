/* The verbs of ctxprof-ingest, and the options that several of them take. */
#ifndef INGEST_VERBS_VERBS_H
#define INGEST_VERBS_VERBS_H

#include "base/cli/program.h"

extern const struct cli_verb ingest_verb_add;
extern const struct cli_verb ingest_verb_watch;
extern const struct cli_verb ingest_verb_serve;
extern const struct cli_verb ingest_verb_push;
extern const struct cli_verb ingest_verb_check;
extern const struct cli_verb ingest_verb_symbols;
extern const struct cli_verb ingest_verb_verify;
extern const struct cli_verb ingest_verb_backup;
extern const struct cli_verb ingest_verb_compact;
extern const struct cli_verb ingest_verb_prune;
extern const struct cli_verb ingest_verb_delete;

/* --threads, over an unsigned. */
extern const struct cli_option ingest_thread_options[];

/* Over a struct db_retention, which is then passed to the function. */
extern const struct cli_option ingest_retention_options[];

/* Over a struct spool_options. */
extern const struct cli_option ingest_spool_options[];

/* Give the ages that were not on the command line their defaults. */
struct db_retention;
void ingest_retention_complete(struct db_retention *retention);

/* Their settings are a struct cli_words. */
extern const struct cli_option ingest_binary_options[];

#endif
