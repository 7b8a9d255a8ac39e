/* What the verbs of ctxprof-query share, on the command line and over HTTP. */
#ifndef QUERY_ANSWER_H
#define QUERY_ANSWER_H

#include "query/cli/program.h"
#include "query/cli/ticker.h"
#include "query/find.h"
#include "query/namer.h"
#include "query/rank.h"
#include "query/request.h"

/* A number that knows whether it was given. */
struct ctxprof_maybe {
	uint64_t value;
	bool given;
};

ctxprof_option_parser ctxprof_option_maybe;

/* The first member of every verb's settings. */
struct ctxprof_ask {
	struct ctxprof_selector selector;
	bool json;

	/* For the verbs that list these options. */
	struct ctxprof_maybe limit;
	bool sensitive; /* --cs */
	const char *guid, *name;
};

extern const struct ctxprof_option ctxprof_ask_options[]; /* --kind, --json */
extern const struct ctxprof_option ctxprof_limit_options[];
extern const struct ctxprof_option ctxprof_pass_options[];
extern const struct ctxprof_option ctxprof_function_options[];

#define CTXPROF_ASK_GROUPS                                         \
	{ ctxprof_series_options,                                  \
	  offsetof(struct ctxprof_ask, selector.series) },         \
		{ ctxprof_period_options,                          \
		  offsetof(struct ctxprof_ask, selector.period) }, \
		{ ctxprof_ask_options, 0 }

/* One run of a verb. Whoever made it releases all of it afterwards. */
struct ctxprof_answer {
	const struct ctxprof_call *call;
	const struct ctxprof_ask *ask;
	bool local;   /* on the command line, so files and stderr are at hand */
	bool as_json; /* otherwise text goes to `screen` */

	/* The answer is whole, so show it even if the verb then fails. */
	bool complete;

	struct ctxprof_screen screen;
	struct ctxprof_ticker ticker; /* stop it before using the terminal */
	struct ctxprof_json json;
	struct ctxprof_namer namer;
	struct ctxprof_reply reply;

	struct ctxprof_db *db;
	struct ctxprof_snapshot *snapshot;
	struct ctxprof_scope scope;
	struct ctxprof_profile profile; /* empty, for the verb to load */
};

/* A verb, as both the command line and HTTP can run it. */
struct ctxprof_question {
	struct ctxprof_verb verb; /* its `run` is ctxprof_question_run */
	enum ctxprof_status (*answer)(struct ctxprof_answer *answer,
				      struct ctxprof_error *err);
};

enum ctxprof_status ctxprof_question_run(const struct ctxprof_call *call,
					 struct ctxprof_error *err);

extern const struct ctxprof_question ctxprof_ask_function, ctxprof_ask_list,
	ctxprof_ask_top, ctxprof_ask_tree, ctxprof_ask_callers,
	ctxprof_ask_callees, ctxprof_ask_diff, ctxprof_ask_rejects,
	ctxprof_ask_export;

extern const struct ctxprof_program ctxprof_query_program;

/* Open `snapshot`, or that and `scope`; see enum ctxprof_need. */
enum ctxprof_status ctxprof_answer_snapshot(struct ctxprof_answer *answer,
					    struct ctxprof_error *err);
enum ctxprof_status ctxprof_answer_open(struct ctxprof_answer *answer,
					unsigned needs,
					struct ctxprof_error *err);

/* Close both early, before slow work that needs neither. */
void ctxprof_answer_let_go(struct ctxprof_answer *answer);

/* The --limit that was given; or else `rows` in text, and all in JSON. */
uint64_t ctxprof_answer_limit(const struct ctxprof_answer *answer,
			      uint64_t rows);

/* Open `scope`, and give the functions of --guid, --name and the operands. */
enum ctxprof_status ctxprof_answer_functions(struct ctxprof_answer *answer,
					     ctxprof_guids *guids,
					     struct ctxprof_error *err);

/* In text, say that a ranking was cut short. */
void ctxprof_answer_rest(struct ctxprof_answer *answer,
			 const struct ctxprof_ranking *ranking);

/* Fails with CTXPROF_USAGE unless profiles of this kind count entries. */
enum ctxprof_status ctxprof_need_entries(uint32_t kind,
					 struct ctxprof_error *err);

/* Counter 0, or null and an empty cell where it does not count entries. */
void ctxprof_json_entries(struct ctxprof_json *json, uint32_t kind,
			  uint64_t entries);
void ctxprof_grid_entries(struct ctxprof_grid *grid, uint32_t kind,
			  uint64_t entries);

/* The member "hash", which is null where it is unknown. */
void ctxprof_json_hash(struct ctxprof_json *json,
		       const struct ctxprof_function *function, uint32_t kind);

/* The members "profiles", "first" and "last". */
void ctxprof_json_coverage(struct ctxprof_json *json,
			   const struct ctxprof_stats *stats);

/* "12 profiles from 2027-01-02T15:04:05Z to 2027-01-02T16:00:00Z". */
#define CTXPROF_COVERAGE_TEXT 96
const char *ctxprof_format_coverage(char text[CTXPROF_COVERAGE_TEXT],
				    const struct ctxprof_stats *stats);

/* The members "service", "build" and "labels". */
void ctxprof_json_series(struct ctxprof_json *json,
			 const struct ctxprof_series *series);

#endif
