/*
 * Messages, memory and files for a program that runs one command and ends:
 * what cannot be done is fatal.
 */
#ifndef COMPILER_SUPPORT_H
#define COMPILER_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

/* Exits with 1, as a compiler does. */
_Noreturn void die(const char *text, ...) PRINTF_LIKE;
void warning(const char *text, ...) PRINTF_LIKE;

/* Gives what an allocation gave, or dies. */
void *must(void *allocated) __attribute__((returns_nonnull));

/* A new string. */
char *format(const char *text, ...) PRINTF_LIKE;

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

/* Write the content of `path` to `to`. */
void copy_file(FILE *to, const char *path);

/* Whether it names something that can be read or written only once. */
bool is_stream(const char *path);

/* A new string: `path` with `suffix` in place of its own. */
char *with_suffix(const char *path, const char *suffix);

FILE *open_file(const char *path, const char *mode);
void close_file(FILE *file, const char *path);

#endif
