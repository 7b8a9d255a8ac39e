#include "ingest/profdata/command.h"

#include "base/text.h"

#include <stdlib.h>

enum syntax {
	/* These need no value, and take one only after "=". */
	FLAG,	/* a bool */
	SWITCH, /* sets an unsigned to `value`, and takes none at all */

	/* These take one after "=", or else the next word. */
	NUMBER, /* a uint64_t */
	CHOICE, /* an unsigned: its place among the words of `argument` */
	TEXT,
	TEXTS,

	LEFT_TO_LLVM,
};

struct profdata_option {
	const char *name;
	enum syntax syntax;
	size_t offset; /* 0 for one that has no effect here */
	const char *argument;
	const char *help;
	unsigned value;
};

_Static_assert(offsetof(struct profdata_command, inputs) == 0,
	       "no option has the offset 0");

#define AT(field) .offset = offsetof(struct profdata_command, field)

static const struct profdata_option options[] = {
	{ "output", TEXT, AT(output), "FILE", "write FILE; also -o" },
	{ "input-files", TEXT, AT(list), "LIST",
	  "merge each [WEIGHT,]PATH line of LIST; also -f" },
	{ "weighted-input", TEXTS, AT(weighted_inputs), "WEIGHT,PATH",
	  "multiply the counts of PATH" },
	{ "failure-mode", CHOICE, AT(failure_mode), "any|all|warn",
	  "how many invalid inputs fail the merge" },
	{ "num-threads", NUMBER, AT(threads), "N",
	  "by default, all processors; also -j" },
	{ "sparse", FLAG, AT(sparse), NULL,
	  "leave out functions that never ran" },
	{ "text", SWITCH, AT(encoding), NULL, "write the text format",
	  PROFDATA_TEXT },
	{ "function", TEXT, AT(function), "REGEX", "only these functions" },
	{ "no-function", TEXT, AT(no_function), "REGEX",
	  "not these functions" },
	{ "remapping-file", TEXT, AT(remapping), "FILE",
	  "rename by lines of 'OLD NEW'; also -r" },
	{ "debug-info", TEXTS, AT(binaries), "BINARY",
	  "for profiles correlated by debug information" },
	{ "binary-file", TEXTS, AT(binaries), "BINARY",
	  "for profiles correlated by the binary" },
	{ "profiled-binary", TEXTS, AT(binaries), "BINARY",
	  "for raw memory profiles" },
	{ "debug-file-directory", TEXTS, AT(debug_directories), "DIR",
	  "find binaries by build id in DIR/.build-id" },
	{ "keep-vtable-symbols", FLAG, AT(vtable_names), NULL,
	  "keep the names of vtables" },
	{ "dump-input-file-list", FLAG, AT(list_inputs), NULL,
	  "list the inputs and their weights, and stop" },

	{ "o", TEXT, AT(output) },
	{ "f", TEXT, AT(list) },
	{ "j", NUMBER, AT(threads) },
	{ "r", TEXT, AT(remapping) },
	{ "binary", SWITCH, AT(encoding), .value = PROFDATA_INDEXED },
	{ "extbinary", SWITCH, AT(encoding), .value = PROFDATA_INDEXED },
	{ "correlate", CHOICE, AT(correlate), "|debug-info|binary" },
	{ "temporal-profile-trace-reservoir-size", NUMBER, AT(traces) },
	{ "temporal-profile-max-trace-length", NUMBER, AT(trace_length) },
	{ "memprof-version", CHOICE, AT(memprof_version), "0|1|2|3|4" },
	{ "memprof-full-schema", FLAG, AT(memprof_full) },
	{ "write-prev-version", FLAG, AT(previous_version) },
	{ "version", FLAG, AT(version) },
	{ "h", FLAG, AT(help) },
	{ "help", FLAG, AT(help) },
	{ "help-hidden", FLAG, AT(help) },
	{ "help-list", FLAG, AT(help) },
	{ "help-list-hidden", FLAG, AT(help) },

	/* In LLVM too, these change nothing in an instrumented profile. */
	{ "instr", .syntax = SWITCH },
	{ "color", .syntax = FLAG },
	{ "compress-all-sections", .syntax = FLAG },
	{ "drop-profile-symbol-list", .syntax = FLAG },
	{ "gen-partial-profile", .syntax = FLAG },
	{ "sample-merge-cold-context", .syntax = FLAG },
	{ "sample-trim-cold-context", .syntax = FLAG },
	{ "split-layout", .syntax = FLAG },
	{ "use-md5", .syntax = FLAG },
	{ "convert-sample-profile-layout", CHOICE, .argument = "nest|flat" },
	{ "instr-prof-cold-threshold", .syntax = NUMBER },
	{ "max-debug-info-correlation-warnings", .syntax = NUMBER },
	{ "memprof-random-hotness-seed", .syntax = NUMBER },
	{ "output-size-limit", .syntax = NUMBER },
	{ "prof-sym-list", .syntax = TEXT },
	{ "sample-frame-depth-for-cold-context", .syntax = NUMBER },
	{ "suppl-min-size-threshold", .syntax = NUMBER },
	{ "zero-counter-threshold", .syntax = TEXT },

	{ "sample", .syntax = LEFT_TO_LLVM },
	{ "supplement-instr-with-sample", .syntax = LEFT_TO_LLVM },
	{ "gcc", .syntax = LEFT_TO_LLVM },
	{ "debuginfod", .syntax = LEFT_TO_LLVM },
	{ "memprof-random-hotness", .syntax = LEFT_TO_LLVM },
};

/* The place of `word` among choices that '|' separates. */
static bool choose(const char *choices, const char *word, unsigned *place)
{
	for (*place = 0;; ++*place) {
		const size_t length = strcspn(choices, "|");

		if (length == strlen(word) && !memcmp(choices, word, length))
			return true;
		if (!choices[length])
			return false;
		choices += length + 1;
	}
}

/* `value` is NULL if none was given. */
static enum ctxprof_status set(struct profdata_command *command,
			       const struct profdata_option *option,
			       const char *value, struct ctxprof_error *err)
{
	profdata_words unused = { 0 }; /* the largest kind of field */
	void *field = option->offset ? (char *)command + option->offset
				     : (void *)&unused;
	const char *expected = option->argument;
	unsigned place;

	switch (option->syntax) {
	case FLAG:
		expected = "true or false";
		if (!choose("0|false|False|FALSE|1|true|True|TRUE|",
			    value ?: "", &place))
			break;
		memcpy(field, &(bool){ place >= 4 }, sizeof(bool));
		return CTXPROF_OK;
	case SWITCH:
		expected = "no value";
		if (value)
			break;
		memcpy(field, &option->value, sizeof(unsigned));
		return CTXPROF_OK;
	case NUMBER:
		expected = "a number";
		if (!parse_u64(span_of(value), field))
			break;
		return CTXPROF_OK;
	case CHOICE:
		if (!choose(option->argument, value, &place))
			break;
		memcpy(field, &place, sizeof(place));
		return CTXPROF_OK;
	case TEXT:
		memcpy(field, (const void *)&value, sizeof(value));
		return CTXPROF_OK;
	case TEXTS:
		if (*value && !array_push((profdata_words *)field, value))
			return fail_nomem(err);
		return CTXPROF_OK;
	case LEFT_TO_LLVM:
		return fail(err, CTXPROF_UNSUPPORTED,
			    "--%s is left to llvm-profdata", option->name);
	}
	return fail(err, CTXPROF_USAGE, "--%s: expected %s, found '%s'",
		    option->name, expected, value);
}

/* Takes the option at `**words`, and steps to its last word. */
static enum ctxprof_status take_option(struct profdata_command *command,
				       char *const **words,
				       struct ctxprof_error *err)
{
	const char *word = **words, *name = word + 1 + (word[1] == '-');
	const size_t length = strcspn(name, "=");
	const char *value = name[length] ? name + length + 1 : NULL;

	for (size_t i = 0; i < ARRAY_LENGTH(options); i++) {
		const struct profdata_option *option = &options[i];

		if (strncmp(option->name, name, length) || option->name[length])
			continue;
		if (!value && option->syntax >= NUMBER &&
		    option->syntax != LEFT_TO_LLVM && !(value = *++*words))
			return fail(err, CTXPROF_USAGE, "%s needs a value",
				    word);
		return set(command, option, value, err);
	}
	return fail(err, CTXPROF_UNSUPPORTED, "unknown option '%s'", word);
}

enum ctxprof_status profdata_command_parse(struct profdata_command *command,
					   char *const *words,
					   struct ctxprof_error *err)
{
	enum {
		UNSET = 5,
		OLDEST_WRITTEN = 3
	};
	bool only_inputs = false;

	*command = (struct profdata_command){ .traces = 100,
					      .trace_length = 10000,
					      .memprof_version = UNSET };
	for (; *words; words++) {
		if (only_inputs || **words != '-' || !words[0][1]) {
			if (!array_push(&command->inputs, *words))
				return fail_nomem(err);
		} else if (!strcmp(*words, "--")) {
			only_inputs = true;
		} else {
			TRY(take_option(command, &words, err));
		}
	}
	if (command->memprof_version < OLDEST_WRITTEN)
		return fail(err, CTXPROF_UNSUPPORTED,
			    "--memprof-version=%u is left to llvm-profdata",
			    command->memprof_version);
	if (command->memprof_version == UNSET)
		command->memprof_version = 0;
	if (command->correlate && !command->debug_directories.count)
		return fail(err, CTXPROF_USAGE,
			    "--correlate needs --debug-file-directory");
	return CTXPROF_OK;
}

void profdata_command_release(struct profdata_command *command)
{
	free((void *)command->inputs.items);
	free((void *)command->weighted_inputs.items);
	free((void *)command->binaries.items);
	free((void *)command->debug_directories.items);
}

void profdata_command_help(FILE *out)
{
	(void)fputs("Usage: ctxprof-profdata merge [OPTION...] FILE|DIR...\n\n"
		    "Merge instrumented profiles as llvm-profdata does. Other "
		    "verbs, and sample\nprofiles, go to an llvm-profdata on "
		    "PATH.\n\nOptions take one dash or two:\n",
		    out);
	for (const struct profdata_option *option = options; option->help;
	     option++) {
		const int width = fprintf(out, "  --%s%s%s", option->name,
					  option->argument ? "=" : "",
					  option->argument ?: "");

		(void)fprintf(out, "%*s%s\n", 32 - width, "", option->help);
	}
	(void)fputs("\nctxprof-profdata(1) has the rest.\n", out);
}
