/* Uninstrumented libc calls back into instrumented code. Sorting two elements
 * takes one comparison. The true path is sort_pair -> qsort -> compare ->
 * read_key; qsort has no node, so compare has no known callsite.
 *
 * ROOTS: handle_request
 * EXPECT handle_request                               = 100
 * EXPECT handle_request/sort_pair                     = 100
 * EXPECT handle_request/.../compare                   = 100
 * EXPECT handle_request/.../compare/read_key          = 200
 * EXPECT handle_request/reply                         = 100
 */
#include "scenario.h"

NOINLINE void reply(void)
{
	WORK();
}

NOINLINE int read_key(const void *element)
{
	WORK();
	return *(const int *)element;
}

NOINLINE int compare(const void *a, const void *b)
{
	return read_key(a) - read_key(b);
}

NOINLINE void sort_pair(void)
{
	int pair[2] = { 2, 1 };
	qsort(pair, 2, sizeof pair[0], compare);
}

NOINLINE void handle_request(void)
{
	sort_pair();
	reply();
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		handle_request();
	return 0;
}
