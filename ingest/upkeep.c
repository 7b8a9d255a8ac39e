/* The verbs that look after a store. */
#include "store/db/upkeep.h"
#include "ingest/verbs.h"

#include <inttypes.h>

struct settings {
	struct ctxprof_retention retention;
	struct ctxprof_series series;
	struct ctxprof_period period;
	bool dry_run, all;
};

static void report_fault(void *context, const char *fault)
{
	(void)context;
	ctxprof_say("%s", fault);
}

static enum ctxprof_status verify(const struct ctxprof_call *call,
				  struct ctxprof_error *err)
{
	char text[CTXPROF_COUNT_TEXT];
	enum ctxprof_status status;
	struct ctxprof_db *db;
	uint64_t records = 0;

	CTXPROF_TRY(ctxprof_db_open(&db, call->db, CTXPROF_DB_READ, err));
	status = ctxprof_db_verify(db, report_fault, NULL, &records, err);
	ctxprof_db_close(db);
	if (!status)
		(void)printf("%s record%s, no faults\n",
			     ctxprof_format_count(text, records),
			     ctxprof_plural(records));
	return status;
}

static enum ctxprof_status backup(const struct ctxprof_call *call,
				  struct ctxprof_error *err)
{
	enum ctxprof_status status;
	struct ctxprof_db *db;

	CTXPROF_TRY(ctxprof_db_open(&db, call->db, CTXPROF_DB_READ, err));
	status = ctxprof_db_backup(db, call->operands[0], err);
	ctxprof_db_close(db);
	return status;
}

static enum ctxprof_status measure(const char *path,
				   char size[CTXPROF_COUNT_TEXT],
				   struct ctxprof_error *err)
{
	struct ctxprof_snapshot *snapshot;
	enum ctxprof_status status;
	struct ctxprof_db *db;

	CTXPROF_TRY(ctxprof_db_open(&db, path, CTXPROF_DB_READ, err));
	status = ctxprof_snapshot_open(&snapshot, db, err);
	if (!status) {
		ctxprof_format_bytes(
			size, ctxprof_snapshot_info(snapshot)->file_bytes);
		ctxprof_snapshot_close(snapshot);
	}
	ctxprof_db_close(db);
	return status;
}

static enum ctxprof_status compact(const struct ctxprof_call *call,
				   struct ctxprof_error *err)
{
	char before[CTXPROF_COUNT_TEXT], after[CTXPROF_COUNT_TEXT];

	CTXPROF_TRY(measure(call->db, before, err));
	CTXPROF_TRY(ctxprof_db_compact(call->db, err));
	CTXPROF_TRY(measure(call->db, after, err));
	(void)printf("compacted from %s to %s\n", before, after);
	return CTXPROF_OK;
}

static void print_removal(const struct ctxprof_removal *removal, bool dry_run)
{
	(void)printf("%s %" PRIu64 " profile%s in %" PRIu64 " window%s, "
		     "%" PRIu64 " whole series and %" PRIu64 " reject%s\n",
		     dry_run ? "would remove" : "removed", removal->profiles,
		     ctxprof_plural(removal->profiles), removal->windows,
		     ctxprof_plural(removal->windows), removal->series,
		     removal->rejects, ctxprof_plural(removal->rejects));
	if (removal->rolled_hours)
		(void)printf("%s %" PRIu64 " hour%s into days\n",
			     dry_run ? "would roll" : "rolled",
			     removal->rolled_hours,
			     ctxprof_plural(removal->rolled_hours));
	if (removal->ids)
		(void)printf("%s %" PRIu64 " id%s\n",
			     dry_run ? "would forget" : "forgot", removal->ids,
			     ctxprof_plural(removal->ids));
}

static enum ctxprof_status prune(const struct ctxprof_call *call,
				 struct ctxprof_error *err)
{
	struct settings *settings = call->settings;
	struct ctxprof_removal removal = { 0 };
	enum ctxprof_status status;
	struct ctxprof_db *db;

	ctxprof_retention_complete(&settings->retention);
	CTXPROF_TRY(ctxprof_db_open(&db, call->db, CTXPROF_DB_WRITE, err));
	status = ctxprof_db_prune(db, &settings->retention, settings->dry_run,
				  &removal, err);
	ctxprof_db_close(db);
	if (!status)
		print_removal(&removal, settings->dry_run);
	return status;
}

static bool selects(const struct settings *settings)
{
	return *settings->series.service || *settings->series.build ||
	       *settings->series.labels || settings->period.since ||
	       settings->period.until;
}

static enum ctxprof_status delete_selection(const struct ctxprof_call *call,
					    struct ctxprof_error *err)
{
	const struct settings *settings = call->settings;
	struct ctxprof_removal removal = { 0 };
	enum ctxprof_status status;
	struct ctxprof_db *db;

	if (selects(settings) == settings->all)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "delete needs either a selector or --all");
	CTXPROF_TRY(ctxprof_db_open(&db, call->db, CTXPROF_DB_WRITE, err));
	status = ctxprof_db_delete(db, &settings->series, settings->period,
				   settings->dry_run, &removal, err);
	ctxprof_db_close(db);
	if (status)
		return status;
	if (!removal.series && !removal.windows && !removal.rejects)
		return ctxprof_fail(err, CTXPROF_NOT_FOUND, "nothing matches");
	print_removal(&removal, settings->dry_run);
	return CTXPROF_OK;
}

static const struct ctxprof_option dry_run_options[] = {
	{ .name = "dry-run",
	  .letter = 'n',
	  .help = "say what would go, and change nothing",
	  .parse = ctxprof_option_flag,
	  .offset = offsetof(struct settings, dry_run) },
	{ 0 },
};

static const struct ctxprof_option delete_options[] = {
	{ .name = "all",
	  .help = "select everything",
	  .parse = ctxprof_option_flag,
	  .offset = offsetof(struct settings, all) },
	{ 0 },
};

const struct ctxprof_verb ctxprof_verb_verify = {
	.name = "verify",
	.summary = "check every record of the store",
	.run = verify,
};

const struct ctxprof_verb ctxprof_verb_backup = {
	.name = "backup",
	.operands = "DEST",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "copy the store, even while it is in use",
	.run = backup,
};

const struct ctxprof_verb ctxprof_verb_compact = {
	.name = "compact",
	.summary = "give the free space of an unused store back",
	.run = compact,
};

const struct ctxprof_verb ctxprof_verb_prune = {
	.name = "prune",
	.summary = "remove what is old, and roll old hours into days",
	.groups = { { ctxprof_retention_options,
		      offsetof(struct settings, retention) },
		    { dry_run_options, 0 } },
	.settings_size = sizeof(struct settings),
	.run = prune,
};

const struct ctxprof_verb ctxprof_verb_delete = {
	.name = "delete",
	.summary = "remove the selected series and windows",
	.groups = { { ctxprof_series_options,
		      offsetof(struct settings, series) },
		    { ctxprof_period_options,
		      offsetof(struct settings, period) },
		    { delete_options, 0 },
		    { dry_run_options, 0 } },
	.settings_size = sizeof(struct settings),
	.run = delete_selection,
};
