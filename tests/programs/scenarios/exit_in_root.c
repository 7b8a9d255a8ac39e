/* The tenth request is a shutdown command that calls exit().
 *
 * ROOTS: handle_request
 * EXPECT handle_request              = 10
 * EXPECT handle_request/reply        = 9
 * EXPECT handle_request/shut_down = 1
 * EXPECT handle_request/shut_down/flush_logs = 1
 */
#include "scenario.h"

NOINLINE void reply(void)
{
	WORK();
}

NOINLINE void flush_logs(void)
{
	WORK();
}

NOINLINE void shut_down(void)
{
	flush_logs();
	exit(0);
}

NOINLINE void handle_request(int request)
{
	if (request == 10)
		shut_down();
	reply();
}

int main(void)
{
	for (int request = 1; request <= 10; request++)
		handle_request(request);
	return 1;
}
