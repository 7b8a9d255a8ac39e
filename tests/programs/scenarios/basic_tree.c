/* Two callsites of the same callee get separate contexts.
 *
 * ROOTS: handle_request
 * EXPECT handle_request                       = 100
 * EXPECT handle_request/parse@0               = 100
 * EXPECT handle_request/parse@0/next_token    = 200
 * EXPECT handle_request/parse@1               = 100
 * EXPECT handle_request/parse@1/next_token    = 500
 * EXPECT flat:main->handle_request = 100
 * EXPECT flat:parse->next_token = 7
 * EXPECT flat:parse                           = 1
 * EXPECT flat:next_token                      = 7
 */
#include "scenario.h"

NOINLINE void next_token(void)
{
	WORK();
}

NOINLINE void parse(int tokens)
{
	for (int i = 0; i < tokens; i++)
		next_token();
}

NOINLINE void handle_request(void)
{
	parse(2);
	parse(5);
}

int main(void)
{
	for (int i = 0; i < 100; i++)
		handle_request();
	parse(7);
	return 0;
}
