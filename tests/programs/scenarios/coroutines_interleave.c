/* Two coroutines on one thread take turns inside two different roots.
 *
 * ROOTS: upload download
 * EXPECT upload = 1
 * EXPECT upload/send_chunk = 10
 * EXPECT upload/yield = 10
 * EXPECT download = 1
 * EXPECT download/receive_chunk = 10
 * EXPECT download/yield = 10
 * EXPECT flat:schedule = 22
 */
#include "scenario.h"
#include <ucontext.h>

static ucontext_t scheduler, coroutines[2];
static char stacks[2][64 * 1024];

NOINLINE void send_chunk(void)
{
	WORK();
}
NOINLINE void receive_chunk(void)
{
	WORK();
}
NOINLINE void yield(int self)
{
	swapcontext(&coroutines[self], &scheduler);
}
NOINLINE void schedule(int next)
{
	swapcontext(&scheduler, &coroutines[next]);
}

NOINLINE void upload(void)
{
	for (int i = 0; i < 10; i++) {
		send_chunk();
		yield(0);
	}
}

NOINLINE void download(void)
{
	for (int i = 0; i < 10; i++) {
		yield(1);
		receive_chunk();
	}
}

int main(void)
{
	for (int i = 0; i < 2; i++) {
		getcontext(&coroutines[i]);
		coroutines[i].uc_stack.ss_sp = stacks[i];
		coroutines[i].uc_stack.ss_size = sizeof(stacks[i]);
		coroutines[i].uc_link = &scheduler;
		makecontext(&coroutines[i], i ? download : upload, 0);
	}
	for (int turn = 0; turn < 22; turn++)
		schedule(turn % 2);
	return 0;
}
