#include "compiler/response.h"

#include <stdlib.h>

#define BLANKS " \t\r\n"
#define MAX_NESTING 32

/* Unquote the word at `*rest` in place and step past it. */
static const char *take_word(char **rest)
{
	char *const word = *rest;
	char *from = word, *to = word;
	char quote = 0;

	for (; *from && (quote || !strchr(BLANKS, *from)); from++) {
		if (*from == '\\' && from[1])
			*to++ = *++from;
		else if (*from == quote)
			quote = 0;
		else if (!quote && (*from == '"' || *from == '\''))
			quote = *from;
		else
			*to++ = *from;
	}
	*rest = from + (*from != '\0');
	*to = '\0';
	return word;
}

static void expand(struct words *words, const char *word, unsigned depth)
{
	size_t size = 0;
	char *rest = *word == '@' ? read_file(word + 1, &size) : NULL;

	if (!rest) {
		words_add(words, word);
		return;
	}
	if (depth == MAX_NESTING)
		die("%s: response files include each other", word + 1);
	if (strlen(rest) != size)
		die("%s: a response file must be UTF-8 text, not UTF-16",
		    word + 1);
	if (starts_with(rest, "\xef\xbb\xbf"))
		rest += 3;
	while (*(rest += strspn(rest, BLANKS))) {
		const char *next = take_word(&rest);

		if (*next)
			expand(words, next, depth + 1);
	}
}

void response_expand(struct words *words, const char *const *arguments)
{
	for (; *arguments; arguments++)
		expand(words, *arguments, 0);
}

char *response_write(const char *const *arguments)
{
	char *text = NULL;
	size_t size;
	FILE *file = must(open_memstream(&text, &size));

	for (; *arguments; arguments++) {
		for (const char *at = *arguments; *at; at++) {
			if (strchr(BLANKS "\\'\"", *at))
				fputc('\\', file);
			fputc(*at, file);
		}
		fputc('\n', file);
	}
	fclose(file);
	return format("@%s", file_in_memory(must(text)));
}
