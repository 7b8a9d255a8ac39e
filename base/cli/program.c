#include "base/cli/program.h"

#include "base/cli/heap.h"
#include "base/cli/suggest.h"
#include "base/file.h"

#include <errno.h>
#include <stdlib.h>

struct common {
	const char *db;
	bool help, version;
};

static const struct cli_option common_options[] = {
	{ "db", "PATH", "the store (default $CTXPROF_DB, or ./ctxprof.db)",
	  cli_option_text, .offset = offsetof(struct common, db) },
	{ "help", NULL, "show this help", cli_option_flag,
	  .offset = offsetof(struct common, help), .letter = 'h' },
	{ "version", NULL, "show the version", cli_option_flag,
	  .offset = offsetof(struct common, version) },
	{ 0 },
};

static const struct cli_option_group common_groups[] = {
	{ common_options, 0 },
	{ NULL, 0 },
};

struct setting {
	const struct cli_option *option;
	const char *value;
};

/* A command line, taken apart before its verb is known. */
struct cli_command {
	const struct cli_program *program;
	const struct cli_verb *verb;
	struct common common;
	ARRAY(struct setting) settings;
	ARRAY(const char *) operands;
};

static void print_options(const struct cli_option_group *groups)
{
	enum {
		HELP_COLUMN = 26
	};

	/* NOLINTNEXTLINE(*.ArrayBound): a zeroed group ends them */
	for (; groups->options; groups++) {
		for (const struct cli_option *option = groups->options;
		     option->name; option++) {
			int used;

			if (!option->help)
				continue;
			used = printf("  ");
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

static void print_verb_help(const struct cli_program *program,
			    const struct cli_verb *verb)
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

static void print_help(const struct cli_program *program)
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
static const struct cli_option *find_in(const struct cli_option_group *groups,
					const char *word,
					struct cli_suggestion *suggestion)
{
	for (; groups->options; groups++) {
		for (const struct cli_option *option = groups->options;
		     option->name; option++) {
			if (word[1] == '-'
				    ? !strcmp(suggestion->typed, option->name)
				    : word[1] == option->letter &&
					      (option->argument || !word[2]))
				return option;
			cli_suggestion_offer(suggestion, option->name);
		}
	}
	return NULL;
}

/* Looks among the verb's options or, until there is a verb, among all. */
static enum ctxprof_status find_option(const struct cli_command *command,
				       const char *word,
				       const struct cli_option **option,
				       struct ctxprof_error *err)
{
	const struct cli_verb *const *verbs = command->program->verbs;
	const char *name = word + 1 + (word[1] == '-');
	char typed[128];
	struct cli_suggestion suggestion = { .typed = typed };

	snprintf(typed, sizeof(typed), "%.*s", (int)strcspn(name, "="), name);
	*option = find_in(common_groups, word, &suggestion);
	if (!*option && command->verb)
		*option = find_in(command->verb->groups, word, &suggestion);
	for (; !*option && !command->verb && *verbs; verbs++)
		*option = find_in((*verbs)->groups, word, &suggestion);
	if (*option)
		return CTXPROF_OK;
	if (word[1] == '-')
		cli_suggestion_fail(&suggestion, "option", "--", err);
	else if (word[2] && suggestion.best)
		error_set(err, CTXPROF_USAGE,
			  "unknown option '%s'; did you mean '--%s'?", word,
			  suggestion.best);
	else
		error_set(err, CTXPROF_USAGE, "unknown option '%s'", word);
	return CTXPROF_USAGE;
}

/* Takes the option at `**words`, stepping on to its value if that follows. */
static enum ctxprof_status take_option(struct cli_command *command,
				       char ***words, struct ctxprof_error *err)
{
	const char *word = **words, *equals = strchr(word, '=');
	struct setting setting = { 0 };

	TRY(find_option(command, word, &setting.option, err));
	if (word[1] != '-' && word[2])
		setting.value = word + 2;
	else if (equals)
		setting.value = equals + 1;
	else if (setting.option->argument && !(setting.value = *++*words))
		return fail(err, CTXPROF_USAGE, "%s needs its %s", word,
			    setting.option->argument);

	for (size_t i = 0; common_options[i].name; i++)
		if (setting.option == &common_options[i])
			return cli_option_set(common_groups, &command->common,
					      setting.option->name,
					      setting.value, true, err);
	if (!array_push(&command->settings, setting))
		return fail_nomem(err);
	return CTXPROF_OK;
}

static enum ctxprof_status split(struct cli_command *command, char **words,
				 struct ctxprof_error *err)
{
	bool options = true;

	for (; *words; words++) {
		const char *word = *words;

		if (options && !strcmp(word, "--"))
			options = false;
		else if (options && word[0] == '-' && word[1])
			TRY(take_option(command, &words, err));
		else if (!command->verb && !strcmp(word, "help"))
			command->common.help = true;
		else if (!command->verb)
			TRY(cli_program_verb(command->program, word,
					     &command->verb, err));
		else if (!array_push(&command->operands, word))
			return fail_nomem(err);
	}
	return CTXPROF_OK;
}

static enum ctxprof_status run_verb(const struct cli_command *command,
				    struct ctxprof_error *err)
{
	const struct cli_verb *verb = command->verb;
	struct cli_call call = {
		.verb = verb,
		.db = command->common.db,
		.operands = command->operands.items,
		.operand_count = command->operands.count,
	};
	enum ctxprof_status status = CTXPROF_OK;

	if (call.operand_count < verb->min_operands)
		return fail(err, CTXPROF_USAGE, "%s needs %s", verb->name,
			    verb->operands);
	if (call.operand_count > verb->max_operands)
		return fail(err, CTXPROF_USAGE, "unexpected argument '%s'",
			    call.operands[verb->max_operands]);
	if (!verb->daemon)
		cli_heap_prepare();
	call.settings = cli_verb_settings(verb);
	if (!call.settings)
		return fail_nomem(err);
	for (size_t i = 0; !status && i < command->settings.count; i++)
		status = cli_option_set(verb->groups, call.settings,
					command->settings.items[i].option->name,
					command->settings.items[i].value, true,
					err);
	if (!status)
		status = verb->run(&call, err);
	free(call.settings);
	return status;
}

static enum ctxprof_status run(struct cli_command *command, char **words,
			       struct ctxprof_error *err)
{
	const struct cli_program *program = command->program;

	TRY(split(command, words, err));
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
		return fail(err, CTXPROF_USAGE, "a verb is needed");
	return CTXPROF_OK;
}

static int exit_status(enum ctxprof_status status)
{
	if (!status)
		return 0;
	if (status == CTXPROF_NOT_FOUND || status == CTXPROF_MISMATCH ||
	    status_rejects(status))
		return 1;
	return status == CTXPROF_USAGE || status == CTXPROF_AMBIGUOUS ? 2 : 3;
}

int cli_program_main(const struct cli_program *program, int argc, char **argv)
{
	static char line[BUFSIZ];
	struct cli_command command = {
		.program = program,
		.common.db = default_store_path(),
	};
	struct ctxprof_error err = { 0 };
	enum ctxprof_status status;

	/* Each message is then one write, whoever shares the log. */
	setvbuf(stderr, line, _IOLBF, sizeof(line));
	status = run(&command, argv + (argc > 0), &err);
	if ((fflush(stdout) || ferror(stdout)) && !status && errno != EPIPE) {
		error_set_errno(&err, "standard output");
		status = CTXPROF_IO;
	}
	if (status && err.message[0])
		cli_say("%s", err.message);
	if (status == CTXPROF_USAGE)
		fprintf(stderr, "Try '%s %s%s--help'.\n", program->name,
			command.verb ? command.verb->name : "",
			command.verb ? " " : "");
	free(command.settings.items);
	free(command.operands.items);
	return exit_status(status);
}

enum ctxprof_status cli_program_verb(const struct cli_program *program,
				     const char *name,
				     const struct cli_verb **verb,
				     struct ctxprof_error *err)
{
	struct cli_suggestion suggestion = { .typed = name };

	for (size_t i = 0; program->verbs[i]; i++) {
		if (!strcmp(program->verbs[i]->name, name)) {
			*verb = program->verbs[i];
			return CTXPROF_OK;
		}
		cli_suggestion_offer(&suggestion, program->verbs[i]->name);
	}
	cli_suggestion_fail(&suggestion, "verb", "", err);
	return CTXPROF_USAGE;
}

void *cli_verb_settings(const struct cli_verb *verb)
{
	/* One byte more, since a verb may have no settings. */
	void *settings = calloc(1, verb->settings_size + 1);

	if (settings && verb->defaults)
		memcpy(settings, verb->defaults, verb->settings_size);
	return settings;
}
