/* The verbs that look after a store. */
#include "store/db/upkeep.h"
#include "ingest/verbs/verbs.h"
#include "query/series_options.h"

#include <inttypes.h>

struct upkeep_settings {
	struct db_retention retention;
	struct series series;
	struct db_period period;
	bool dry_run, all;
};

static void report_fault(void *context, const char *fault)
{
	(void)context;
	cli_say("%s", fault);
}

static enum ctxprof_status verify(const struct cli_call *call,
				  struct ctxprof_error *err)
{
	char text[CLI_COUNT_TEXT];
	enum ctxprof_status status;
	struct db *db;
	uint64_t records = 0;

	TRY(db_open(&db, call->db, DB_READ, err));
	status = db_verify(db, report_fault, NULL, &records, err);
	db_close(db);
	if (!status)
		(void)printf("%s record%s, no faults\n",
			     cli_format_count(text, records),
			     cli_plural(records));
	return status;
}

static enum ctxprof_status backup(const struct cli_call *call,
				  struct ctxprof_error *err)
{
	enum ctxprof_status status;
	struct db *db;

	TRY(db_open(&db, call->db, DB_READ, err));
	status = db_backup(db, call->operands[0], err);
	db_close(db);
	return status;
}

static enum ctxprof_status measure(const char *path, char size[CLI_COUNT_TEXT],
				   struct ctxprof_error *err)
{
	struct db_snapshot *snapshot;
	enum ctxprof_status status;
	struct db *db;

	TRY(db_open(&db, path, DB_READ, err));
	status = db_snapshot_open(&snapshot, db, err);
	if (!status) {
		cli_format_bytes(size, db_snapshot_info(snapshot)->file_bytes);
		db_snapshot_close(snapshot);
	}
	db_close(db);
	return status;
}

static enum ctxprof_status compact(const struct cli_call *call,
				   struct ctxprof_error *err)
{
	char before[CLI_COUNT_TEXT], after[CLI_COUNT_TEXT];

	TRY(measure(call->db, before, err));
	TRY(db_compact(call->db, err));
	TRY(measure(call->db, after, err));
	(void)printf("compacted from %s to %s\n", before, after);
	return CTXPROF_OK;
}

static void print_removal(const struct db_removal *removal, bool dry_run)
{
	char note[DB_CLOCK_NOTE];

	(void)printf("%s %" PRIu64 " profile%s in %" PRIu64 " window%s, "
		     "%" PRIu64 " whole series and %" PRIu64 " reject%s\n",
		     dry_run ? "would remove" : "removed", removal->profiles,
		     cli_plural(removal->profiles), removal->windows,
		     cli_plural(removal->windows), removal->series,
		     removal->rejects, cli_plural(removal->rejects));
	if (removal->clock_lead)
		cli_say("%s", db_clock_note(note, removal->clock_lead));
	if (removal->rolled_hours)
		(void)printf("%s %" PRIu64 " hour%s into days\n",
			     dry_run ? "would roll" : "rolled",
			     removal->rolled_hours,
			     cli_plural(removal->rolled_hours));
	if (removal->ids)
		(void)printf("%s %" PRIu64 " id%s\n",
			     dry_run ? "would forget" : "forgot", removal->ids,
			     cli_plural(removal->ids));
}

static enum ctxprof_status prune(const struct cli_call *call,
				 struct ctxprof_error *err)
{
	struct upkeep_settings *settings = call->settings;
	struct db_removal removal = { 0 };
	enum ctxprof_status status;
	struct db *db;

	ingest_retention_complete(&settings->retention);
	TRY(db_open(&db, call->db, DB_WRITE, err));
	status = db_prune(db, &settings->retention, settings->dry_run, &removal,
			  err);
	db_close(db);
	if (!status)
		print_removal(&removal, settings->dry_run);
	return status;
}

static bool selects(const struct upkeep_settings *settings)
{
	return *settings->series.service || *settings->series.build ||
	       *settings->series.labels || settings->period.since ||
	       settings->period.until;
}

static enum ctxprof_status delete_selection(const struct cli_call *call,
					    struct ctxprof_error *err)
{
	const struct upkeep_settings *settings = call->settings;
	struct db_removal removal = { 0 };
	enum ctxprof_status status;
	struct db *db;

	if (selects(settings) == settings->all)
		return fail(err, CTXPROF_USAGE,
			    "delete needs either a selector or --all");
	TRY(db_open(&db, call->db, DB_WRITE, err));
	status = db_delete(db, &settings->series, settings->period,
			   settings->dry_run, &removal, err);
	db_close(db);
	if (status)
		return status;
	if (!removal.series && !removal.windows && !removal.rejects)
		return fail(err, CTXPROF_NOT_FOUND, "nothing matches");
	print_removal(&removal, settings->dry_run);
	return CTXPROF_OK;
}

static const struct cli_option dry_run_options[] = {
	{ .name = "dry-run",
	  .letter = 'n',
	  .help = "say what would go, and change nothing",
	  .parse = cli_option_flag,
	  .offset = offsetof(struct upkeep_settings, dry_run) },
	{ 0 },
};

static const struct cli_option prune_options[] = {
	{ .name = "trust-clock",
	  .help = "believe the system's time, however far it has leapt",
	  .parse = cli_option_flag,
	  .offset = offsetof(struct upkeep_settings, retention.trust_clock) },
	{ 0 },
};

static const struct cli_option delete_options[] = {
	{ .name = "all",
	  .help = "select everything",
	  .parse = cli_option_flag,
	  .offset = offsetof(struct upkeep_settings, all) },
	{ 0 },
};

const struct cli_verb ingest_verb_verify = {
	.name = "verify",
	.summary = "check every record of the store",
	.run = verify,
};

const struct cli_verb ingest_verb_backup = {
	.name = "backup",
	.operands = "DEST",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "copy the store, even while it is in use",
	.run = backup,
};

const struct cli_verb ingest_verb_compact = {
	.name = "compact",
	.summary = "give the free space of an unused store back",
	.run = compact,
};

const struct cli_verb ingest_verb_prune = {
	.name = "prune",
	.summary = "remove what is old, and roll old hours into days",
	.groups = { { ingest_retention_options,
		      offsetof(struct upkeep_settings, retention) },
		    { prune_options, 0 },
		    { dry_run_options, 0 } },
	.settings_size = sizeof(struct upkeep_settings),
	.run = prune,
};

const struct cli_verb ingest_verb_delete = {
	.name = "delete",
	.summary = "remove the selected series and windows",
	.groups = { { query_series_options,
		      offsetof(struct upkeep_settings, series) },
		    { query_period_options,
		      offsetof(struct upkeep_settings, period) },
		    { delete_options, 0 },
		    { dry_run_options, 0 } },
	.settings_size = sizeof(struct upkeep_settings),
	.run = delete_selection,
};
