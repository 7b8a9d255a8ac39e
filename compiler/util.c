#include "compiler/util.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>

__attribute__((format(printf, 2, 0))) static void
say(const char *level, const char *text, va_list arguments)
{
	char message[4096];

	/* One write, so that the lines of a parallel build stay whole. */
	vsnprintf(message, sizeof(message), text, arguments);
	fprintf(stderr, "ctxprof-cc: %s: %s\n", level, message);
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
	if (ferror(file) || fclose(file))
		die("%s: %s", path, strerror(errno));
	return content;
}

char *file_in_memory(const char *text)
{
	const int fd = memfd_create("ctxprof-cc", 0);

	if (fd < 0 || dprintf(fd, "%s", text) < 0)
		die("cannot make a file in memory: %s", strerror(errno));
	return format("/proc/self/fd/%d", fd);
}
