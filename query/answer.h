/* What the verbs of ctxprof-query share, on the command line and over HTTP. */
#ifndef QUERY_ANSWER_H
#define QUERY_ANSWER_H

#include "base/cli/program.h"
#include "base/cli/ticker.h"
#include "query/find.h"
#include "query/namer.h"
#include "query/rank.h"
#include "query/series_options.h"
#include "query/weight.h"

/* What was written. The texts are constants. */
struct query_reply {
	const char *content_type;

	/* For an export; otherwise NULL and zeros. */
	const char *file_name; /* such as "profile.profdata" */
	struct stats stats;
	uint64_t rejected;
};

/* A number that knows whether it was given. */
struct query_maybe {
	uint64_t value;
	bool given;
};

cli_option_parser query_option_maybe;

/* For a parser of one's own: set a size_t to 0 for one word, 1 for the other.
 */
enum ctxprof_status query_option_either(const char *first, const char *second,
					void *field, const char *text,
					struct ctxprof_error *err);

/* The first member of every verb's settings. */
struct query_ask {
	struct selector selector;
	bool json;

	/* For the verbs that list these options. */
	struct query_maybe limit;
	uint64_t offset;
	bool csir; /* --cs */
	const char *guid, *name, *remap;
};

extern const struct cli_option query_ask_options[];   /* --kind, --json */
extern const struct cli_option query_limit_options[]; /* and --offset */
extern const struct cli_option query_csir_options[];
extern const struct cli_option query_function_options[];

#define QUERY_ASK_GROUPS                                         \
	{ query_selector_options,                                \
	  offsetof(struct query_ask, selector.series) },         \
		{ query_period_options,                          \
		  offsetof(struct query_ask, selector.period) }, \
		{ query_ask_options, 0 }

/* One run of a verb. Whoever made it releases all of it afterwards. */
struct query_answer {
	const struct cli_call *call;
	const struct query_ask *ask;
	bool local;   /* on the command line, so files and stderr are at hand */
	bool as_json; /* otherwise text goes to `screen` */

	/* Unless it is `local`: the folders whose source it may show. */
	const struct cli_words *served_dirs;

	/* The answer is whole, so show it even if the verb then fails. */
	bool complete;

	struct screen screen;
	struct cli_ticker ticker; /* stop it before using the terminal */
	struct json_writer json;
	struct query_namer namer;
	struct query_reply reply;

	struct db *db;
	struct db_snapshot *snapshot;
	struct scope scope;
	struct query_maps maps;
	struct profile profile;	      /* empty, for the verb to load */
	struct query_weight *weights; /* NULL, for the verb to fill */
};

/* A verb, as both the command line and HTTP can run it. */
struct query_question {
	struct cli_verb verb; /* its `run` is query_question_run */
	enum ctxprof_status (*answer)(struct query_answer *answer,
				      struct ctxprof_error *err);
};

enum ctxprof_status query_question_run(const struct cli_call *call,
				       struct ctxprof_error *err);

extern const struct query_question query_ask_function, query_ask_list,
	query_ask_top, query_ask_tree, query_ask_callers, query_ask_callees,
	query_ask_diff, query_ask_rejects, query_ask_export, query_ask_source,
	query_ask_history, query_ask_unused;

extern const struct cli_program query_program;

/*
 * Open `snapshot`, or that and `scope` unless it is open; see enum scope_need.
 * If the scope holds estimates, the answer will say from how many samples.
 */
enum ctxprof_status query_answer_snapshot(struct query_answer *answer,
					  struct ctxprof_error *err);
enum ctxprof_status query_answer_open(struct query_answer *answer,
				      unsigned needs,
				      struct ctxprof_error *err);

/* Close both early, before slow work that needs neither. */
void query_answer_let_go(struct query_answer *answer);

/*
 * The rows that --offset and --limit ask for, with the verb's default limits.
 * A default of 0 shows all on the command line, and 1,000 over HTTP.
 */
struct query_page query_answer_page(const struct query_answer *answer,
				    uint64_t in_text, uint64_t in_json);

/* Append the functions that a name or GUID means. */
enum ctxprof_status query_answer_add_function(struct query_answer *answer,
					      const char *word,
					      query_guids *guids,
					      struct ctxprof_error *err);

/* Open `scope`, and give the functions of --guid, --name and the operands. */
enum ctxprof_status query_answer_functions(struct query_answer *answer,
					   query_guids *guids,
					   struct ctxprof_error *err);

/* The same for one function. Of several, those that ran come into question. */
enum ctxprof_status query_answer_function(struct query_answer *answer,
					  uint64_t *guid,
					  struct ctxprof_error *err);

/* In text, explain the mark of folded recursion if it has been shown. */
void query_answer_footnote(struct query_answer *answer);

/* In text, say how many of a list's `rows` follow the page, if any do. */
void query_answer_rest(struct query_answer *answer, struct query_page page,
		       uint64_t rows);

/* Fails with CTXPROF_USAGE unless profiles of this kind count entries. */
enum ctxprof_status query_need_entries(uint32_t kind,
				       struct ctxprof_error *err);

/* Counter 0, or null and an empty cell where it does not count entries. */
void query_json_entries(struct json_writer *json, uint32_t kind,
			uint64_t entries);
void query_grid_entries(struct grid *grid, uint32_t kind, uint64_t entries);

/* "never ran", or as much of that as the profiles can vouch for. */
const char *query_never_ran(struct query_answer *answer);

/* A quotient, or an empty cell if there is none. */
void query_grid_ratio(struct grid *grid, uint64_t count, uint64_t per);

/* The member "measure": what weights are in. */
void query_json_measure(struct json_writer *json, enum query_measure measure);

/* The member "cost", which is null unless that is the measure. */
void query_json_cost(struct json_writer *json, enum query_measure measure,
		     uint64_t cost);

/* The member "hash", which is null where it is unknown. */
void query_json_hash(struct json_writer *json, const struct function *function,
		     uint32_t kind);

/* The members "profiles", "samples", "first" and "last". */
void query_json_coverage(struct json_writer *json, const struct stats *stats);

/* "12 profiles from 2027-01-02T15:04:05Z to 2027-01-02T16:00:00Z". */
#define QUERY_COVERAGE_TEXT 160
const char *query_format_coverage(char text[QUERY_COVERAGE_TEXT],
				  const struct stats *stats);

/* The members "service", "build" and "labels". */
void query_json_series(struct json_writer *json, const struct series *series);

#endif
