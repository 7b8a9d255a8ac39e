#include "compiler/support.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/stat.h>

__attribute__((format(printf, 2, 0))) static void
say(const char *level, const char *text, va_list arguments)
{
	char message[4096];

	/* One write, so that the lines of a parallel build stay whole. */
	vsnprintf(message, sizeof(message), text, arguments);
	fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, level,
		message);
}

void die(const char *text, ...)
{
	va_list arguments;

	va_start(arguments, text);
	say("error", text, arguments);
	va_end(arguments);
	exit(1);
}

void warning(const char *text, ...)
{
	va_list arguments;

	va_start(arguments, text);
	say("warning", text, arguments);
	va_end(arguments);
}

void *must(void *allocated)
{
	if (!allocated)
		die("out of memory");
	return allocated;
}

char *format(const char *text, ...)
{
	va_list arguments;
	char *result;
	int length;

	va_start(arguments, text);
	length = vasprintf(&result, text, arguments);
	va_end(arguments);
	return must(length < 0 ? NULL : result);
}

void words_append(struct words *words, const char *const *more)
{
	for (; more && *more; more++) {
		words->items = must(reallocarray(words->items, words->count + 2,
						 sizeof(*words->items)));
		words->items[words->count++] = *more;
		words->items[words->count] = NULL;
	}
}

bool is_listed(const char *word, const char *const *list)
{
	for (; list && *list; list++)
		if (!strcmp(word, *list))
			return true;
	return false;
}

bool has_listed_prefix(const char *word, const char *const *list)
{
	for (; *list; list++)
		if (starts_with(word, *list))
			return true;
	return false;
}

char *read_file(const char *path, size_t *size)
{
	FILE *file = fopen(path, "re");
	size_t capacity = 1 << 15;
	char *content = NULL;

	if (!file)
		return NULL;
	*size = 0;
	do {
		capacity *= 2;
		content = must(realloc(content, capacity));
		*size += fread(content + *size, 1, capacity - *size, file);
	} while (*size == capacity && !feof(file) && !ferror(file));
	content[*size] = '\0';
	close_file(file, path);
	return content;
}

void copy_file(FILE *to, const char *path)
{
	size_t size;
	char *content = read_file(path, &size);

	if (!content)
		die("%s: %s", path, strerror(errno));
	fwrite(content, 1, size, to);
	free(content);
}

bool is_stream(const char *path)
{
	struct stat status;

	return !strcmp(path, "-") || starts_with(path, "/dev/std") ||
	       (!stat(path, &status) && !S_ISREG(status.st_mode));
}

char *with_suffix(const char *path, const char *suffix)
{
	const char *dot = strrchr(basename(path), '.');

	return format("%.*s%s",
		      (int)(dot ? (size_t)(dot - path) : strlen(path)), path,
		      suffix);
}

FILE *open_file(const char *path, const char *mode)
{
	FILE *file = fopen(path, mode);

	if (!file)
		die("%s: %s", path, strerror(errno));
	return file;
}

void close_file(FILE *file, const char *path)
{
	const bool failed = ferror(file);

	if (fclose(file) || failed)
		die("%s: %s", path, strerror(errno));
}
