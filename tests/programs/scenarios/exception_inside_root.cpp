/* Every second request throws; the root itself catches.
 *
 * ROOTS: handle_request
 * EXPECT handle_request             = 10
 * EXPECT handle_request/validate    = 10
 * EXPECT handle_request/recover     = 5
 * EXPECT handle_request/reply       = 10
 */
#include "scenario.h"

extern "C" {

NOINLINE void recover()
{
	WORK();
}
NOINLINE void reply()
{
	WORK();
}

NOINLINE void validate(int request)
{
	if (request % 2)
		throw request;
}

NOINLINE void handle_request(int request)
{
	try {
		validate(request);
	} catch (int) {
		recover();
	}
	reply();
}

} // extern "C"

int main()
{
	for (int request = 0; request < 10; request++)
		handle_request(request);
}
