/*
 * Messages, memory and files for the driver and the plug-in, which run one
 * command and end: what cannot be done is fatal.
 */
#ifndef COMPILER_UTIL_H
#define COMPILER_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define FORMATS __attribute__((format(printf, 1, 2)))

/* Exits with 1, as a compiler does. */
_Noreturn void die(const char *text, ...) FORMATS;
void warning(const char *text, ...) FORMATS;

/* Gives what an allocation gave, or dies. */
void *must(void *allocated) __attribute__((returns_nonnull));

/* The same for a call that returns false when memory is out. */
static inline void require(bool succeeded)
{
	if (!succeeded)
		die("out of memory");
}

/* A new string. */
char *format(const char *text, ...) FORMATS;

/* Words that belong to somebody else. NULL follows the last, if any. */
struct words {
	const char **items;
	size_t count;
};

void words_append(struct words *words, const char *const *more);
#define words_add(words, ...) \
	words_append(words, (const char *const[]){ __VA_ARGS__, NULL })

/* Whether a list that ends with NULL has `word`, or a prefix of it. */
bool is_listed(const char *word, const char *const *list);
bool has_listed_prefix(const char *word, const char *const *list);

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

/* The content with a zero after it, or NULL if the file cannot be opened. */
char *read_file(const char *path, size_t *size);

/* A path by which the programs that we start can read `text`. */
char *file_in_memory(const char *text);

#endif
