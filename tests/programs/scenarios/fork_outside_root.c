/* A pre-fork server with no threads: 10 requests in the parent, then 5 in a
 * child. The child's profile should hold only its own work, or a sum over
 * processes counts the parent's twice.
 *
 * ROOTS: handle_request
 * EXPECT child#handle_request    = 5
 * EXPECT handle_request          = 15
 */
#include "scenario.h"
#include <sys/wait.h>
#include <unistd.h>

NOINLINE void handle_request(void)
{
	WORK();
}

int main(void)
{
	int status;
	for (int i = 0; i < 10; i++)
		handle_request();
	pid_t child = fork();
	CHECK(child >= 0);
	if (child == 0) {
		for (int i = 0; i < 5; i++)
			handle_request();
		SNAPSHOT("child");
		exit(0);
	}
	CHECK(waitpid(child, &status, 0) == child && status == 0);
	return 0;
}
