// A coroutine that copies between suspensions, and ends by throwing.
#include <coroutine>
#include <cstdio>
#include <cstring>

struct Pieces {
	struct promise_type {
		const char *piece = "";

		Pieces get_return_object()
		{
			return { Handle::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		std::suspend_always yield_value(const char *next)
		{
			piece = next;
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
			piece = "thrown";
		}
	};
	using Handle = std::coroutine_handle<promise_type>;

	Handle handle;
};

__attribute__((noinline)) Pieces pieces(const char *text)
{
	char piece[16] = "";

	for (size_t size = 0; text[size]; size++) {
		std::memcpy(piece, text, size);
		co_yield piece;
	}
	throw 1;
}

int main()
{
	const char *volatile text = "twelve bytes";
	const Pieces::Handle handle = pieces(text).handle;

	while (!handle.done()) {
		handle.resume();
		std::puts(handle.promise().piece);
	}
	handle.destroy();
}
