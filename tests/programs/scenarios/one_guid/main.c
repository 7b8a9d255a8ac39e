/* util.c is compiled twice under one name, so its static function has one GUID
 * and two counter counts. Both are called from one callsite.
 *
 * ROOTS: handle_request
 * EXPECT handle_request = 100
 * EXPECT handle_request/helper = 200
 * EXPECT handle_request/reply = 200
 */
#include "../scenario.h"

extern void (*const small_helper)(int), (*const large_helper)(int);

NOINLINE void reply(void)
{
	WORK();
}

NOINLINE void handle_request(int request)
{
	for (volatile int i = 0; i < 2; i++) {
		(i ? large_helper : small_helper)(request);
		reply();
	}
}

int main(void)
{
	for (int request = 0; request < 100; request++)
		handle_request(request);
	return 0;
}
