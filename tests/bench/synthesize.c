/*
 * Writes contextual profiles of an imaginary program, for benchmarks. Each file
 * holds a random part of one of the program's call trees, with counts of its
 * own. The same options give the same trees and counts.
 */
#include "base/cli/program.h"
#include "base/clock.h"
#include "base/file.h"
#include "query/series_options.h"
#include "store/format/contextual.h"

#include <inttypes.h>
#include <stdlib.h>

#define MOST_SITES 12

struct settings {
	uint64_t files, contexts, functions, trees, hours, seed;
	double omit;
	bool ctxp;
	struct series series;
};

static uint64_t next(uint64_t *random)
{
	return hash_mix(hash_mix(++*random, 1), 2);
}

static uint64_t below(uint64_t *random, uint64_t limit)
{
	return next(random) % limit;
}

/* Functions have 7 counters on average, most of them few. */
static bool add_functions(struct profile *program, uint64_t count,
			  uint64_t tree)
{
	for (uint64_t i = 0; i <= count; i++) {
		struct function function = { .shape = 1 };
		uint64_t random = i << 32;
		char name[32];

		if (i < count)
			(void)sprintf(name, "f%" PRIu64, i);
		else
			(void)sprintf(name, "root%" PRIu64, tree);
		function.guid = guid_of(span_of(name));
		function.counters =
			1 + (uint32_t)below(&random,
					    UINT64_C(2) << below(&random, 5));
		if (!array_push(&program->functions, function) ||
		    !names_set(&program->names, function.guid, span_of(name)))
			return false;
	}
	return true;
}

/* The last function is the root. */
static enum ctxprof_status grow_tree(struct profile *program,
				     const struct settings *settings,
				     uint64_t number, struct ctxprof_error *err)
{
	struct node node = { .target = settings->functions,
			     .parent = NO_INDEX,
			     .kind = NODE_ROOT };
	uint64_t random = hash_mix(number, 3);

	profile_truncate(program, 0);
	while (program->nodes.count < settings->contexts) {
		if (profile_intern_node(program, &node) == NO_INDEX)
			return fail_nomem(err);
		node = (struct node){
			.target = below(&random, settings->functions),
			.kind = NODE_CALL,
		};
		node.parent = (uint32_t)below(&random, program->nodes.count);
		node.site = (uint32_t)below(&random, MOST_SITES);
	}
	return CTXPROF_OK;
}

/*
 * Counts spread over 20 powers of two, and a third of the branches never ran.
 */
static void fill_counts(uint64_t *cells, uint32_t width, uint64_t *random)
{
	cells[0] = 1 + below(random, UINT64_C(1) << below(random, 20));
	for (uint32_t i = 1; i < width; i++)
		cells[i] = below(random, 3) ? below(random, 2 * cells[0]) : 0;
}

/* Leaves out small subtrees, as runs differ in their rare paths. */
static bool sample(struct profile *run, struct profile *tree, uint32_t *places,
		   double omit, uint64_t *random)
{
	for (uint32_t i = 0; i < tree->nodes.count;) {
		struct node node = tree->nodes.items[i];

		if (i && tree->ends[i] - i <= 8 &&
		    (double)below(random, 10000) < omit * 100) {
			i = tree->ends[i];
			continue;
		}
		if (i)
			node.parent = places[node.parent];
		node.target = profile_intern_function(
			run, node_function(tree, &node));
		if (node.target == NO_INDEX ||
		    (places[i] = profile_append_node(run, &node)) == NO_INDEX)
			return false;
		fill_counts(node_cells(run, &run->nodes.items[places[i]]),
			    node_width(run, &node), random);
		i++;
	}
	return true;
}

static enum ctxprof_status write_ctxp(struct profile *run, FILE *out,
				      struct ctxprof_error *err)
{
	struct format_fit fit = { .totals = FORMAT_TOTALS_STORED };
	struct tape tape = tape_over(run);
	const enum ctxprof_status status =
		format_fit(&tape, &fit, err)
			?: ctxp_write(&tape, &fit, out, err);

	*run = tape.profile;
	format_fit_release(&fit);
	return status;
}

static enum ctxprof_status save(struct profile *run, bool ctxp,
				const char *directory,
				struct ctxprof_error *err)
{
	char path[4096], id[ID_TEXT];
	enum ctxprof_status status;
	FILE *out;

	TRY(profile_sort(run, err));
	(void)snprintf(path, sizeof(path), "%s/%s.%s", directory,
		       id_format(id, &run->id), ctxp ? "ctxp" : "ctxraw");
	if (!(out = fopen(path, "we")))
		return fail_errno(err, "%s", path);
	status = ctxp ? write_ctxp(run, out, err)
		      : ctxraw_write(run, false, out, err);
	if ((ferror(out) | fclose(out)) && !status)
		return fail_errno(err, "%s", path);
	return status;
}

/* Only the first file carries names, as if the rest left that to a table. */
static enum ctxprof_status write_file(const struct cli_call *call,
				      struct profile *tree, uint64_t number,
				      struct ctxprof_error *err)
{
	const struct settings *settings = call->settings;
	const uint64_t hour = number / settings->trees % settings->hours;
	const uint64_t time = clock_now() - hour * HOUR;
	struct profile run = {
		.series = settings->series,
		.stats = { .profiles = 1, .first = time, .last = time }
	};
	uint32_t *places = calloc(tree->nodes.count, sizeof(*places));
	uint64_t random = hash_mix(settings->seed, number);
	enum ctxprof_status status;

	id_new(&run.id);
	if (!places || !sample(&run, tree, places, settings->omit, &random) ||
	    (!number && !names_merge(&run.names, &tree->names)))
		status = fail_nomem(err);
	else
		status = save(&run, settings->ctxp, call->operands[0], err);
	profile_release(&run);
	free(places);
	return status;
}

static enum ctxprof_status write_tree(const struct cli_call *call,
				      uint64_t number,
				      struct ctxprof_error *err)
{
	const struct settings *settings = call->settings;
	struct profile tree = { 0 };
	enum ctxprof_status status;

	if (add_functions(&tree, settings->functions, number))
		status = grow_tree(&tree, settings, number, err);
	else
		status = fail_nomem(err);
	if (!status)
		status = profile_sort(&tree, err);
	for (; !status && number < settings->files; number += settings->trees)
		status = write_file(call, &tree, number, err);
	profile_release(&tree);
	return status;
}

static enum ctxprof_status synthesize(const struct cli_call *call,
				      struct ctxprof_error *err)
{
	const struct settings *settings = call->settings;

	for (uint64_t tree = 0; tree < settings->trees; tree++)
		TRY(write_tree(call, tree, err));
	return CTXPROF_OK;
}

#define NUMBER(field, help)                 \
	{ #field,                           \
	  "N",                              \
	  help,                             \
	  cli_option_positive,              \
	  offsetof(struct settings, field), \
	  0,                                \
	  false }

static const struct cli_option options[] = {
	NUMBER(files, "how many to write (1)"),
	NUMBER(contexts, "in each tree (1000)"),
	NUMBER(functions, "that the trees call (500)"),
	NUMBER(trees, "that the files take turns with (1)"),
	NUMBER(hours, "over which each tree's files are spread (1)"),
	NUMBER(seed, "of the counts and of what is left out (1)"),
	{ "omit", "PERCENT", "of small subtrees, in each file (0)",
	  cli_option_percent, offsetof(struct settings, omit), 0, false },
	{ "ctxp", NULL, "write CTXP instead of raw profiles", cli_option_flag,
	  offsetof(struct settings, ctxp), 0, false },
	{ 0 },
};

static const struct cli_verb verb = {
	.name = "write",
	.operands = "DIR",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "write profiles into DIR",
	.groups = { { options, 0 },
		    { query_series_options,
		      offsetof(struct settings, series) } },
	.settings_size = sizeof(struct settings),
	.defaults =
		&(const struct settings){
			.files = 1,
			.contexts = 1000,
			.functions = 500,
			.trees = 1,
			.hours = 1,
			.seed = 1,
			.series = { .service = "synthetic",
				    .build = "010000000000000000000000000000000"
					     "0000000",
				    .kind = KIND_CONTEXTUAL },
		},
	.run = synthesize,
};

int main(int argc, char **argv)
{
	static const struct cli_verb *const verbs[] = { &verb, NULL };
	static const struct cli_program program = {
		.name = "synthesize",
		.summary = "make profiles for benchmarks",
		.verbs = verbs,
	};

	return cli_program_main(&program, argc, argv);
}
