/* Every second request throws through the root, and main catches. What libc
 * then calls back is not under the root.
 *
 * ROOTS: handle_request
 * EXPECT handle_request = 10
 * EXPECT handle_request/validate = 10
 * EXPECT handle_request/unlock = 10
 * EXPECT handle_request/reply = 5
 * EXPECT flat:report_error = 5
 */
#include "scenario.h"

extern "C" {

NOINLINE void unlock()
{
	WORK();
}
NOINLINE void reply()
{
	WORK();
}
NOINLINE void report_error()
{
	WORK();
}

struct guard {
	__attribute__((always_inline)) ~guard()
	{
		unlock();
	}
};

NOINLINE void validate(int request)
{
	if (request % 2)
		throw request;
}

NOINLINE void handle_request(int request)
{
	guard held;

	validate(request);
	reply();
}

} // extern "C"

int main()
{
	for (int request = 0; request < 10; request++) {
		try {
			handle_request(request);
		} catch (int) {
			harness_call(report_error);
		}
	}
}
