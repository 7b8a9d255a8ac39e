/* The options that several verbs take. */
#include "ingest/spool/spool.h"
#include "ingest/verbs/verbs.h"
#include "store/db/upkeep.h"

#include <strings.h>

#define MAX_THREADS 1024

/* Stands for "forever" until ingest_retention_complete makes it 0. */
#define FOREVER UINT64_MAX

static enum ctxprof_status parse_threads(void *field, const char *text,
					 struct ctxprof_error *err)
{
	uint64_t threads;

	TRY(cli_option_positive(&threads, text, err));
	if (threads > MAX_THREADS)
		return fail(err, CTXPROF_USAGE, "expected at most %d",
			    MAX_THREADS);
	*(unsigned *)field = (unsigned)threads;
	return CTXPROF_OK;
}

/* Refuses 0, which some would read as "at once" and others as "never". */
static enum ctxprof_status parse_wait(void *field, const char *text,
				      struct ctxprof_error *err)
{
	TRY(cli_option_duration(field, text, err));
	if (!*(uint64_t *)field)
		return fail(err, CTXPROF_USAGE, "expected a duration above 0");
	return CTXPROF_OK;
}

static enum ctxprof_status parse_age(void *field, const char *text,
				     struct ctxprof_error *err)
{
	if (strcasecmp(text, "forever"))
		return parse_wait(field, text, err);
	*(uint64_t *)field = FOREVER;
	return CTXPROF_OK;
}

static enum ctxprof_status parse_pattern(void *field, const char *text,
					 struct ctxprof_error *err)
{
	TRY(cli_expect(*text && !strchr(text, '/'),
		       "a pattern for a file's name, with no '/'", text, err));
	return cli_option_words(field, text, err);
}

static uint64_t age_or(uint64_t given, uint64_t usual)
{
	return given == FOREVER ? 0 : given ?: usual;
}

void ingest_retention_complete(struct db_retention *retention)
{
	const struct db_retention *usual = &db_default_retention;

	retention->counts = age_or(retention->counts, usual->counts);
	retention->hours = age_or(retention->hours, usual->hours);
	retention->ids = age_or(retention->ids, usual->ids);
}

const struct cli_option ingest_thread_options[] = {
	{ .name = "threads",
	  .letter = 'j',
	  .argument = "N",
	  .help = "decode on N threads (default: one a processor)",
	  .parse = parse_threads },
	{ 0 },
};

const struct cli_option ingest_retention_options[] = {
	{ .name = "retain",
	  .argument = "AGE",
	  .help = "keep counts this long (default: forever)",
	  .parse = parse_age,
	  .offset = offsetof(struct db_retention, counts) },
	{ .name = "retain-hours",
	  .argument = "AGE",
	  .help = "roll older hours into days (default: 7d)",
	  .parse = parse_age,
	  .offset = offsetof(struct db_retention, hours) },
	{ .name = "retain-ids",
	  .argument = "AGE",
	  .help = "know a repeated profile this long (default: 30d)",
	  .parse = parse_age,
	  .offset = offsetof(struct db_retention, ids) },
	{ 0 },
};

const struct cli_option ingest_spool_options[] = {
	{ .name = "once",
	  .help = "take the files that are there now, and exit",
	  .parse = cli_option_flag,
	  .offset = offsetof(struct spool_options, once) },
	{ .name = "recursive",
	  .letter = 'r',
	  .help = "look in subdirectories too",
	  .parse = cli_option_flag,
	  .offset = offsetof(struct spool_options, recursive) },
	{ .name = "name",
	  .argument = "PATTERN",
	  .help = "also take files so named, such as '*.profclangr'",
	  .parse = parse_pattern,
	  .offset = offsetof(struct spool_options, names) },
	{ .name = "archive",
	  .argument = "DIR",
	  .help = "move finished inputs here instead of removing them",
	  .parse = cli_option_text,
	  .offset = offsetof(struct spool_options, archive) },
	{ .name = "settle",
	  .argument = "DURATION",
	  .help = "where writers cannot be seen, take files this old",
	  .parse = parse_wait,
	  .offset = offsetof(struct spool_options, settle) },
	{ 0 },
};

const struct cli_option ingest_binary_options[] = {
	{ .name = "binary",
	  .argument = "FILE",
	  .help = "for profiles that need theirs; may be repeated",
	  .parse = cli_option_words },
	{ 0 },
};
