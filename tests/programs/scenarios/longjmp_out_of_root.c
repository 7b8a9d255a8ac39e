/* Request 3 of 10 fails and longjmps back to the main loop.
 *
 * ROOTS: handle_request
 * EXPECT handle_request             = 10
 * EXPECT handle_request/validate    = 10
 * EXPECT handle_request/reply       = 9
 * EXPECT flat:report_error          = 1
 * EXPECT flat:housekeeping          = 10
 */
#include "scenario.h"
#include <setjmp.h>

static jmp_buf on_error;

NOINLINE void reply(void)
{
	WORK();
}
NOINLINE void report_error(void)
{
	WORK();
}
NOINLINE void housekeeping(void)
{
	WORK();
}

NOINLINE void validate(int request)
{
	if (request == 3)
		longjmp(on_error, 1);
}

NOINLINE void handle_request(int request)
{
	validate(request);
	reply();
}

int main(void)
{
	for (volatile int request = 1; request <= 10; request++) {
		if (setjmp(on_error) == 0)
			handle_request(request);
		else
			report_error();
		housekeeping();
	}
	return 0;
}
