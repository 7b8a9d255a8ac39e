/* Calls work() seven times for each empty line that it reads, and answers it.
 */
#include <unistd.h>

static volatile int sink;

__attribute__((noinline)) int work(int value);

int work(int value)
{
	return sink = value;
}

int main(void)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1) == 1 && byte == '\n') {
		for (int i = 0; i < 7; i++)
			work(i);
		if (write(STDOUT_FILENO, &byte, 1) != 1)
			return 1;
	}
	return 0;
}
