/* A program to try ctxprof on: two callers use one function differently. */
#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

NOINLINE unsigned next_token(const char **text);
NOINLINE unsigned parse(const char *text);
NOINLINE unsigned handle_request(const char *header, const char *body);

unsigned next_token(const char **text)
{
	unsigned value = 0;

	for (; **text && **text != ' '; ++*text) {
		if (isdigit((unsigned char)**text))
			value = 10 * value + (unsigned)(**text - '0');
		else
			value ^= (unsigned)tolower((unsigned char)**text);
	}
	*text += strspn(*text, " ");
	return value;
}

unsigned parse(const char *text)
{
	unsigned sum = 0;

	while (*text)
		sum += next_token(&text);
	return sum;
}

unsigned handle_request(const char *header, const char *body)
{
	const unsigned route = parse(header);

	return route + parse(body);
}

int main(void)
{
	unsigned sum = 0;
	char body[64];

	for (int i = 0; i < 1000; i++) {
		(void)snprintf(body, sizeof(body), "%d %d %d", i, 7 * i, i * i);
		sum += handle_request("POST /sum", body);
	}
	printf("served 1000 requests: %u\n", sum);
	return 0;
}
