/*
 * A short process for the tests of `watch`. It calls work() seven times and,
 * given an argument, says so and waits for its input to end before it exits.
 */
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) int work(int value);

int work(int value)
{
	sink = value;
	return sink;
}

int main(int argc, char **argv)
{
	char byte;

	(void)argv;
	for (int i = 0; i < 7; i++)
		work(i);
	if (argc > 1 && write(STDOUT_FILENO, "\n", 1) == 1)
		while (read(STDIN_FILENO, &byte, 1) > 0)
			continue;
	return 0;
}
