/* Every second request longjmps from two calls down back into the root.
 *
 * ROOTS: handle_request
 * EXPECT handle_request                   = 10
 * EXPECT handle_request/parse             = 10
 * EXPECT handle_request/parse/validate    = 10
 * EXPECT handle_request/parse/store       = 5
 * EXPECT handle_request/recover           = 5
 * EXPECT handle_request/reply             = 10
 */
#include "scenario.h"
#include <setjmp.h>

static jmp_buf on_error;

NOINLINE void store(void)
{
	WORK();
}
NOINLINE void recover(void)
{
	WORK();
}
NOINLINE void reply(void)
{
	WORK();
}

NOINLINE void validate(int request)
{
	if (request % 2)
		longjmp(on_error, 1);
}

NOINLINE void parse(int request)
{
	validate(request);
	store();
}

NOINLINE void handle_request(int request)
{
	if (setjmp(on_error) == 0)
		parse(request);
	else
		recover();
	reply();
}

int main(void)
{
	for (int request = 0; request < 10; request++)
		handle_request(request);
	return 0;
}
