#include "ingest/metrics.h"

#include "base/clock.h"
#include "base/file.h"
#include "ingest/protocol.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* In milliseconds. The last bucket has no bound. */
static const unsigned bounds[] = { 1,	2,   5,	  10,	25,   50,
				   100, 250, 500, 1000, 5000, 30000 };

_Static_assert(
	ARRAY_LENGTH(bounds) + 1 ==
		ARRAY_LENGTH((struct metric_histogram_data){ 0 }.buckets),
	"a bound for each bucket but the last");

static double seconds(uint64_t duration)
{
	return (double)duration / SECOND;
}

static void head(FILE *out, const char *name, const char *help,
		 const char *type)
{
	fprintf(out, "# HELP ctxprof_%s %s\n# TYPE ctxprof_%s %s\n", name, help,
		name, type);
}

void metric_head(FILE *out, const char *name, const char *help)
{
	head(out, name, help, strstr(name, "_total") ? "counter" : "gauge");
}

void metric_sample(FILE *out, const char *name, const char *label,
		   const char *value, uint64_t count)
{
	fprintf(out, "ctxprof_%s{%s=\"%s\"} %" PRIu64 "\n", name, label, value,
		count);
}

void metric(FILE *out, const char *name, const char *help, uint64_t value)
{
	metric_head(out, name, help);
	if (strstr(name, "_seconds"))
		fprintf(out, "ctxprof_%s %.6f\n", name, seconds(value));
	else
		fprintf(out, "ctxprof_%s %" PRIu64 "\n", name, value);
}

void histogram_add(struct metric_histogram_data *histogram, uint64_t duration)
{
	size_t bucket = 0;

	while (bucket < ARRAY_LENGTH(bounds) &&
	       duration > bounds[bucket] * MILLISECOND)
		bucket++;
	histogram->buckets[bucket]++;
	histogram->sum += duration;
}

void metric_histogram(FILE *out, const char *name, const char *help,
		      const struct metric_histogram_data *histogram)
{
	uint64_t count = 0;

	head(out, name, help, "histogram");
	for (size_t i = 0; i < ARRAY_LENGTH(histogram->buckets); i++) {
		char bound[16] = "+Inf";

		if (i < ARRAY_LENGTH(bounds))
			(void)snprintf(bound, sizeof(bound), "%g",
				       bounds[i] / 1e3);
		count += histogram->buckets[i];
		fprintf(out, "ctxprof_%s_bucket{le=\"%s\"} %" PRIu64 "\n", name,
			bound, count);
	}
	fprintf(out, "ctxprof_%s_sum %.6f\nctxprof_%s_count %" PRIu64 "\n",
		name, seconds(histogram->sum), name, count);
}

static void merge_metrics(const struct ingest_daemon_counters *counters,
			  FILE *out)
{
	metric_head(out, "profiles_total",
		    "Profiles that reached a commit, by outcome.");
	for (enum merge_outcome o = 0; o <= OUTCOME_DEFERRED; o++)
		metric_sample(out, "profiles_total", "outcome",
			      ingest_outcome_name(o), counters->inputs[o]);
	metric(out, "merged_bytes_total",
	       "Size of the profiles that were merged.", counters->bytes);
	metric(out, "commits_total", "Commits that were made.",
	       counters->commits);
	metric(out, "failed_commits_total", "Commits that failed.",
	       counters->failed_commits);
	metric(out, "merging_seconds_total",
	       "Time spent decoding and committing.", counters->busy_time);
	metric(out, "last_commit_timestamp_seconds",
	       "When the last commit was made, or 0.", counters->last_commit);
}

static void spool_metrics(const struct spool_counters *counters, FILE *out)
{
	metric(out, "spool_waiting_files",
	       "Files that were found and not yet taken.", counters->waiting);
	metric(out, "spool_scans_total", "Scans of all directories.",
	       counters->scans);
	metric(out, "spool_overflows_total",
	       "Overflows of the kernel's event queue.", counters->overflows);
	metric(out, "spool_empty_files_total",
	       "Files removed for staying empty.", counters->empty);
	metric(out, "spool_failures_total",
	       "Files that could not be taken or moved.", counters->failures);
}

static void forward_metrics(const struct ingest_daemon *daemon, FILE *out)
{
	const uint64_t reached = daemon->forwarding.reached, now = clock_now();

	if (!reached)
		return;
	metric(out, "forward_lag_seconds",
	       "Age of the oldest change that the receiver may lack.",
	       now > reached ? now - reached : 0);
	metric(out, "forward_failures_total",
	       "Rounds that did not get through.", daemon->forwarding.failures);
	metric(out, "forward_refused",
	       "Windows and notices that the receiver has refused, and lacks.",
	       daemon->forwarding.owed);
	metric(out, "forward_bytes_total",
	       "Size of the roll-ups that were taken.",
	       daemon->forwarding.bytes);
}

/* What cannot be read is left out: the other metrics matter most just then. */
static void store_metrics(struct db *db, FILE *out)
{
	const struct db_info *info;
	struct db_snapshot *snapshot;
	struct ctxprof_error err;
	struct statvfs disk;

	if (!statvfs(db_path(db), &disk))
		metric(out, "store_disk_free_bytes",
		       "Room on the store's file system.",
		       (uint64_t)disk.f_bavail * disk.f_frsize);
	if (db_snapshot_open(&snapshot, db, &err))
		return;
	info = db_snapshot_info(snapshot);
	metric(out, "store_bytes", "Size of the store's file.",
	       info->file_bytes);
	metric(out, "store_series", "Series in the store.", info->series);
	metric(out, "store_remembered_ids",
	       "Profiles that would be known as repeats.",
	       info->remembered_ids);
	metric(out, "store_rejects", "Rejects on record.", info->rejects);
	db_snapshot_close(snapshot);
}

static void process_metrics(FILE *out)
{
	struct buffer status = { 0 };
	struct ctxprof_error err;
	const char *line = NULL;

	metric(out, "cpu_seconds_total", "Processor time used.",
	       clock_read(CLOCK_PROCESS_CPUTIME_ID));
	if (!file_load("/proc/self/status", &status, NULL, &err)) {
		buffer_put(&status, "", 1);
		if (!status.failed)
			line = strstr((const char *)status.data, "RssAnon:");
	}
	if (line)
		metric(out, "memory_bytes",
		       "Resident memory, without the mapped store.",
		       strtoull(strchr(line, ':') + 1, NULL, 10) << 10);
	buffer_release(&status);
}

void metrics_of_daemon(struct ingest_daemon *daemon, FILE *out)
{
	metric_head(out, "build_info", "The release that is running.");
	metric_sample(out, "build_info", "version", CTXPROF_VERSION, 1);
	merge_metrics(&daemon->counters, out);
	if (daemon->spool)
		spool_metrics(spool_counters(daemon->spool), out);
	forward_metrics(daemon, out);
	store_metrics(daemon->db, out);
	process_metrics(out);
}
