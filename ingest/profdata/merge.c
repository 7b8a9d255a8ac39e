#include "ingest/profdata/merge.h"

#include "base/cli/print.h"
#include "base/file.h"
#include "ingest/profdata/sum.h"
#include "store/format/elf/extract.h"
#include "store/format/instrprof/export.h"
#include "store/format/instrprof/remap.h"

#include <limits.h>
#include <regex.h>
#include <sys/param.h>
#include <unistd.h>

/* The release whose indexed version --write-prev-version asks for. */
#define PREVIOUS_RELEASE 18

struct name_filter {
	const char *pattern; /* NULL if there is none */
	bool compiled;	     /* or else it is plain text */
	regex_t regex;
};

struct profdata_job {
	const struct profdata_command *command;
	unsigned release;
	struct name_filter wanted, unwanted;
	struct names renames;
	struct symfile_set symfiles;
	struct ingest_sources sources;
	struct profdata_sum sum;
	struct output_file output;
	bool leave_to_llvm;
};

/* A pattern that starts with '?' is a name as Microsoft's compiler has it. */
static enum ctxprof_status make_filter(struct name_filter *filter,
				       const char *pattern,
				       struct ctxprof_error *err)
{
	char cause[128];
	int code;

	if (!pattern || !*pattern)
		return CTXPROF_OK;
	filter->pattern = pattern;
	if (*pattern == '?')
		return CTXPROF_OK;
	code = regcomp(&filter->regex, pattern, REG_EXTENDED | REG_NOSUB);
	filter->compiled = !code;
	if (!code)
		return CTXPROF_OK;
	regerror(code, &filter->regex, cause, sizeof(cause));
	return fail(err, CTXPROF_USAGE, "'%s': %s", pattern, cause);
}

static bool filter_matches(const struct name_filter *filter, const char *name)
{
	return filter->compiled ? !regexec(&filter->regex, name, 0, NULL, 0)
				: !!strstr(name, filter->pattern);
}

static bool keep_function(void *context, struct span name)
{
	const struct profdata_job *job = context;

	return (!job->wanted.pattern ||
		filter_matches(&job->wanted, name.text)) &&
	       !(job->unwanted.pattern &&
		 filter_matches(&job->unwanted, name.text));
}

static void warn_of(void *context, const char *sentence)
{
	(void)context;
	cli_say("warning: %s", sentence);
}

/* Debuggers keep the binary with the id abcdef in .build-id/ab/cdef.debug. */
static enum ctxprof_status fetch_symfile(void *context, const char *build,
					 struct buffer *bytes,
					 struct ctxprof_error *err)
{
	const struct profdata_job *job = context;
	char path[PATH_MAX], its[MAX_BUILD + 1];

	array_each(folder, &job->command->debug_directories) {
		(void)snprintf(path, sizeof(path), "%s/.build-id/%.2s/%s.debug",
			       *folder, build, build + 2);
		/* A memory profile names libraries too, which need nothing. */
		if (!access(path, F_OK) &&
		    symfile_load(bytes, its, path, err) != CTXPROF_NOT_FOUND)
			return bytes->size && !bytes->failed
				       ? CTXPROF_OK
				       : error_status(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status add_weighted(struct ingest_sources *sources,
					const char *word,
					struct ctxprof_error *err)
{
	const size_t digits = strcspn(word, ",");
	uint64_t weight;

	if (!word[digits] ||
	    !parse_u64((struct span){ word, digits }, &weight) || !weight)
		return fail(err, CTXPROF_USAGE,
			    "--weighted-input: expected a weight of at least "
			    "1, a comma and a path, found '%s'",
			    word);
	return ingest_sources_add(sources, word + digits + 1, weight, err);
}

static enum ctxprof_status find_inputs(struct profdata_job *job,
				       struct ctxprof_error *err)
{
	const struct profdata_command *command = job->command;
	struct ingest_sources *sources = &job->sources;

	sources->every_file = true;
	array_each(path, &command->inputs)
		TRY(ingest_sources_add(sources, *path, 1, err));
	array_each(word, &command->weighted_inputs)
		TRY(add_weighted(sources, *word, err));
	if (command->list && *command->list)
		TRY(ingest_sources_add_list(sources, command->list, 1, err));
	if (!sources->list.count)
		return fail(err, CTXPROF_USAGE, "no input files were given");
	return CTXPROF_OK;
}

/* Whether a second program could read the same inputs. */
static bool can_start_over(const struct profdata_job *job)
{
	array_each(source, &job->sources.list)
		if (source->piped || source->member)
			return false;
	return !job->sources.took_stdin;
}

static enum ctxprof_status judge_inputs(struct profdata_job *job,
					struct ctxprof_error *err)
{
	const struct profdata_sum *sum = &job->sum;
	const unsigned mode = job->command->failure_mode;
	const size_t count = job->sources.list.count;

	/* Given the wrong binary or none, LLVM would write nonsense. */
	job->leave_to_llvm = sum->too_foreign &&
			     sum->too_foreign + sum->empty == count &&
			     !job->symfiles.missed && can_start_over(job);
	for (size_t i = 0; i < count; i++) {
		const char *name =
			ingest_source_name(&job->sources.list.items[i]);

		if (!sum->faults[i])
			continue;
		if (job->leave_to_llvm)
			return fail(err, CTXPROF_UNSUPPORTED, "%s: %s", name,
				    sum->faults[i]->message);
		cli_say("warning: %s: %s", name, sum->faults[i]->message);
	}
	if ((mode == PROFDATA_FAIL_IF_ANY && sum->invalid) ||
	    (mode == PROFDATA_FAIL_IF_ALL && sum->invalid == count))
		return fail(err, CTXPROF_CORRUPT,
			    "no profile can be merged: %zu of %zu input%s %s "
			    "invalid",
			    sum->invalid, count, cli_plural(count),
			    sum->invalid == 1 ? "is" : "are");
	return CTXPROF_OK;
}

/* LLVM adds up all kinds but these, though a compiler can use no such sum. */
static enum ctxprof_status judge_kinds(const struct profdata_sum *sum,
				       struct ctxprof_error *err)
{
	const uint32_t kind = sum->profile.series.kind;

	if (!sum->mixed)
		return CTXPROF_OK;
	if (kind & KIND_ENTRY_ONLY &&
	    kind & (KIND_ENTRY_FIRST | KIND_LOOP_ENTRIES))
		return fail(err, CTXPROF_MISMATCH,
			    "profiles of function entries alone cannot be "
			    "merged with those of blocks");
	warn_of(NULL, "the inputs were instrumented in different ways, and a "
		      "compiler may misread their sum");
	return CTXPROF_OK;
}

static enum ctxprof_status write_output(struct profdata_job *job,
					struct ctxprof_error *err)
{
	const struct profdata_command *command = job->command;
	const bool text = command->encoding == PROFDATA_TEXT;
	const struct instrprof_options options = {
		.release = command->previous_version && !text ? PREVIOUS_RELEASE
							      : job->release,
		.never_ask = true,
		.sparse = command->sparse,
		.without_traces = !command->traces || !command->trace_length,
		.without_vtable_names = !command->vtable_names,
		.memprof_version = command->memprof_version,
		.memprof_brief = !command->memprof_full,
		.keep = job->wanted.pattern || job->unwanted.pattern
				? keep_function
				: NULL,
		.note = warn_of,
		.context = job,
	};

	TRY(output_open(&job->output, command->output, err));
	job->output.unsynced = true; /* a build can make it again */
	if (!text && isatty(fileno(job->output.stream)))
		return fail(err, CTXPROF_USAGE,
			    "an indexed profile is binary: give -o FILE");
	TRY((text ? proftext_write : profdata_write)(
		&job->sum.profile, &options, job->output.stream, err));
	return output_commit(&job->output, err);
}

static enum ctxprof_status run(struct profdata_job *job,
			       struct ctxprof_error *err)
{
	const struct profdata_command *command = job->command;
	struct profile *profile = &job->sum.profile;

	TRY(make_filter(&job->wanted, command->function, err));
	TRY(make_filter(&job->unwanted, command->no_function, err));
	job->leave_to_llvm = true; /* if a binary is not ELF */
	array_each(path, &command->binaries)
		TRY(symfile_set_load(&job->symfiles, *path, err));
	job->leave_to_llvm = false;
	if (command->remapping && *command->remapping)
		TRY(instrprof_remap_load(&job->renames, command->remapping,
					 NULL, NULL, err));
	TRY(find_inputs(job, err));
	if (command->list_inputs) {
		array_each(source, &job->sources.list)
			(void)printf("%" PRIu64 ",%s\n", source->weight,
				     source->path);
		return CTXPROF_OK;
	}
	TRY(profdata_sum_run(&job->sum, err));
	TRY(judge_inputs(job, err));
	TRY(judge_kinds(&job->sum, err));
	TRY(instrprof_rename(profile, &job->renames, err));
	if (profile->stats.saturated)
		warn_of(NULL, "some counts are saturated at 2^64-3");
	return write_output(job, err);
}

enum ctxprof_status profdata_merge(const struct profdata_command *command,
				   unsigned release, struct ctxprof_error *err)
{
	struct profdata_job job = {
		.command = command,
		.release = release,
		.symfiles = { .fetch = fetch_symfile, .context = &job },
		.sum = {
			.sources = &job.sources,
			.threads = (unsigned)MIN(command->threads, UINT_MAX),
			.options = {
				.symfiles = &job.symfiles,
				.wild_counts = command->failure_mode != PROFDATA_FAIL_IF_ANY,
				.blank_files = true,
				.traces = command->traces,
				.trace_length = command->trace_length,
			},
		},
	};
	const enum ctxprof_status status = run(&job, err);

	output_release(&job.output);
	profdata_sum_release(&job.sum);
	ingest_sources_release(&job.sources);
	names_release(&job.renames);
	symfile_set_release(&job.symfiles);
	if (job.wanted.compiled)
		regfree(&job.wanted.regex);
	if (job.unwanted.compiled)
		regfree(&job.unwanted.regex);
	return status == CTXPROF_UNSUPPORTED && !job.leave_to_llvm
		       ? CTXPROF_CORRUPT
		       : status;
}
