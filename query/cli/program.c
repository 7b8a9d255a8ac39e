#include "query/cli/program.h"

#include "query/cli/heap.h"
#include "query/cli/suggest.h"

#include <errno.h>
#include <stdlib.h>

struct common {
	const char *db;
	bool help, version;
};

static const struct ctxprof_option common_options[] = {
	{ "db", "PATH", "the store (default $CTXPROF_DB, or ./ctxprof.db)",
	  ctxprof_option_text, .offset = offsetof(struct common, db) },
	{ "help", NULL, "show this help", ctxprof_option_flag,
	  .offset = offsetof(struct common, help), .letter = 'h' },
	{ "version", NULL, "show the version", ctxprof_option_flag,
	  .offset = offsetof(struct common, version) },
	{ 0 },
};

static const struct ctxprof_option_group common_groups[] = {
	{ common_options, 0 },
	{ NULL, 0 },
};

struct setting {
	const struct ctxprof_option *option;
	const char *value;
};

/* A command line, taken apart before its verb is known. */
struct command {
	const struct ctxprof_program *program;
	const struct ctxprof_verb *verb;
	struct common common;
	CTXPROF_ARRAY(struct setting) settings;
	CTXPROF_ARRAY(const char *) operands;
};

static void print_options(const struct ctxprof_option_group *groups)
{
	enum {
		HELP_COLUMN = 26
	};

	/* NOLINTNEXTLINE(*.ArrayBound): a zeroed group ends them */
	for (; groups->options; groups++) {
		for (const struct ctxprof_option *option = groups->options;
		     option->name; option++) {
			int used = printf("  ");

			if (option->letter)
				used += printf("-%c, ", option->letter);
			used += printf("--%s", option->name);
			if (option->argument)
				used += printf(" %s", option->argument);
			if (used + 2 > HELP_COLUMN) {
				putchar('\n');
				used = 0;
			}
			printf("%*s%s\n", HELP_COLUMN - used, "", option->help);
		}
	}
}

static void print_verb_help(const struct ctxprof_program *program,
			    const struct ctxprof_verb *verb)
{
	printf("usage: %s %s [OPTION...]%s%s\n%s\n", program->name, verb->name,
	       verb->operands ? " " : "", verb->operands ? verb->operands : "",
	       verb->summary);
	if (verb->details)
		printf("\n%s", verb->details);
	puts("\nOptions:");
	print_options(verb->groups);
	print_options(common_groups);
}

static void print_help(const struct ctxprof_program *program)
{
	printf("usage: %s [OPTION...] VERB [ARGUMENT...]\n%s\n\nVerbs:\n",
	       program->name, program->summary);
	for (size_t i = 0; program->verbs[i]; i++)
		printf("  %-10s %s\n", program->verbs[i]->name,
		       program->verbs[i]->summary);
	puts("\nOptions:");
	print_options(common_groups);
	if (program->examples)
		printf("\nExamples:\n%s", program->examples);
	printf("\nSee '%s VERB --help' and %s(1).\n", program->name,
	       program->name);
}

/* `word` is "--name", "--name=value", "-l" or "-lvalue". */
static const struct ctxprof_option *
find_in(const struct ctxprof_option_group *groups, const char *word,
	struct ctxprof_suggestion *suggestion)
{
	for (; groups->options; groups++) {
		for (const struct ctxprof_option *option = groups->options;
		     option->name; option++) {
			if (word[1] == '-'
				    ? !strcmp(suggestion->typed, option->name)
				    : word[1] == option->letter &&
					      (option->argument || !word[2]))
				return option;
			ctxprof_suggestion_offer(suggestion, option->name);
		}
	}
	return NULL;
}

/* Looks among the verb's options or, until there is a verb, among all. */
static enum ctxprof_status find_option(const struct command *command,
				       const char *word,
				       const struct ctxprof_option **option,
				       struct ctxprof_error *err)
{
	const struct ctxprof_verb *const *verbs = command->program->verbs;
	const char *name = word + 1 + (word[1] == '-');
	char typed[128];
	struct ctxprof_suggestion suggestion = { .typed = typed };

	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(name, "="), name);
	*option = find_in(common_groups, word, &suggestion);
	if (!*option && command->verb)
		*option = find_in(command->verb->groups, word, &suggestion);
	for (; !*option && !command->verb && *verbs; verbs++)
		*option = find_in((*verbs)->groups, word, &suggestion);
	if (*option)
		return CTXPROF_OK;
	if (word[1] == '-')
		ctxprof_suggestion_fail(&suggestion, "option", "--", err);
	else if (word[2] && suggestion.best)
		ctxprof_error_set(err, CTXPROF_USAGE,
				  "unknown option '%s'; did you mean '--%s'?",
				  word, suggestion.best);
	else
		ctxprof_error_set(err, CTXPROF_USAGE, "unknown option '%s'",
				  word);
	return CTXPROF_USAGE;
}

/* Takes the option at `**words`, stepping on to its value if that follows. */
static enum ctxprof_status take_option(struct command *command, char ***words,
				       struct ctxprof_error *err)
{
	const char *word = **words, *equals = strchr(word, '=');
	struct setting setting = { 0 };

	CTXPROF_TRY(find_option(command, word, &setting.option, err));
	if (word[1] != '-' && word[2])
		setting.value = word + 2;
	else if (equals)
		setting.value = equals + 1;
	else if (setting.option->argument && !(setting.value = *++*words))
		return ctxprof_fail(err, CTXPROF_USAGE, "%s needs its %s", word,
				    setting.option->argument);

	for (size_t i = 0; common_options[i].name; i++)
		if (setting.option == &common_options[i])
			return ctxprof_option_set(
				common_groups, &command->common,
				setting.option->name, setting.value, true, err);
	if (!ctxprof_array_push(&command->settings, setting))
		return ctxprof_fail_nomem(err);
	return CTXPROF_OK;
}

static enum ctxprof_status split(struct command *command, char **words,
				 struct ctxprof_error *err)
{
	bool options = true;

	for (; *words; words++) {
		const char *word = *words;

		if (options && !strcmp(word, "--"))
			options = false;
		else if (options && word[0] == '-' && word[1])
			CTXPROF_TRY(take_option(command, &words, err));
		else if (!command->verb && !strcmp(word, "help"))
			command->common.help = true;
		else if (!command->verb)
			CTXPROF_TRY(ctxprof_program_verb(command->program, word,
							 &command->verb, err));
		else if (!ctxprof_array_push(&command->operands, word))
			return ctxprof_fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status run_verb(const struct command *command,
				    struct ctxprof_error *err)
{
	const struct ctxprof_verb *verb = command->verb;
	struct ctxprof_call call = {
		.verb = verb,
		.db = command->common.db,
		.operands = command->operands.items,
		.operand_count = command->operands.count,
	};
	enum ctxprof_status status = CTXPROF_OK;

	if (call.operand_count < verb->min_operands)
		return ctxprof_fail(err, CTXPROF_USAGE, "%s needs %s",
				    verb->name, verb->operands);
	if (call.operand_count > verb->max_operands)
		return ctxprof_fail(err, CTXPROF_USAGE,
				    "unexpected argument '%s'",
				    call.operands[verb->max_operands]);
	call.settings = ctxprof_verb_settings(verb);
	if (!call.settings)
		return ctxprof_fail_nomem(err);
	for (size_t i = 0; !status && i < command->settings.count; i++)
		status = ctxprof_option_set(
			verb->groups, call.settings,
			command->settings.items[i].option->name,
			command->settings.items[i].value, true, err);
	if (!status)
		status = verb->run(&call, err);
	free(call.settings);
	return status;
}

static enum ctxprof_status run(struct command *command, char **words,
			       struct ctxprof_error *err)
{
	const struct ctxprof_program *program = command->program;

	CTXPROF_TRY(split(command, words, err));
	if (!command->verb && command->settings.count)
		command->verb = program->implied;

	if (command->common.version)
		printf("%s %s\n", program->name, CTXPROF_VERSION);
	else if (command->common.help && command->verb)
		print_verb_help(program, command->verb);
	else if (command->common.help)
		print_help(program);
	else if (command->verb)
		return run_verb(command, err);
	else
		return ctxprof_fail(err, CTXPROF_USAGE, "a verb is needed");
	return CTXPROF_OK;
}

static int exit_status(enum ctxprof_status status)
{
	if (!status)
		return 0;
	if (status == CTXPROF_NOT_FOUND || status == CTXPROF_MISMATCH ||
	    ctxprof_status_rejects(status))
		return 1;
	return status == CTXPROF_USAGE || status == CTXPROF_AMBIGUOUS ? 2 : 3;
}

int ctxprof_program_main(const struct ctxprof_program *program, int argc,
			 char **argv)
{
	static char line[BUFSIZ];
	struct command command = {
		.program = program,
		.common.db = ctxprof_db_default_path(),
	};
	struct ctxprof_error err = { 0 };
	enum ctxprof_status status;

	/* Each message is then one write, whoever shares the log. */
	setvbuf(stderr, line, _IOLBF, sizeof(line));
	ctxprof_heap_prepare();
	status = run(&command, argv + (argc > 0), &err);
	if ((fflush(stdout) || ferror(stdout)) && !status && errno != EPIPE) {
		ctxprof_error_set_errno(&err, "standard output");
		status = CTXPROF_IO;
	}
	if (status && err.message[0])
		ctxprof_say("%s", err.message);
	if (status == CTXPROF_USAGE)
		fprintf(stderr, "Try '%s %s%s--help'.\n", program->name,
			command.verb ? command.verb->name : "",
			command.verb ? " " : "");
	free(command.settings.items);
	free(command.operands.items);
	return exit_status(status);
}

enum ctxprof_status ctxprof_program_verb(const struct ctxprof_program *program,
					 const char *name,
					 const struct ctxprof_verb **verb,
					 struct ctxprof_error *err)
{
	struct ctxprof_suggestion suggestion = { .typed = name };

	for (size_t i = 0; program->verbs[i]; i++) {
		if (!strcmp(program->verbs[i]->name, name)) {
			*verb = program->verbs[i];
			return CTXPROF_OK;
		}
		ctxprof_suggestion_offer(&suggestion, program->verbs[i]->name);
	}
	ctxprof_suggestion_fail(&suggestion, "verb", "", err);
	return CTXPROF_USAGE;
}

void *ctxprof_verb_settings(const struct ctxprof_verb *verb)
{
	/* One byte more, since a verb may have no settings. */
	void *settings = calloc(1, verb->settings_size + 1);

	if (settings && verb->defaults)
		memcpy(settings, verb->defaults, verb->settings_size);
	return settings;
}
