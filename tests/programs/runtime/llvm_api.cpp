/* A program that was written for LLVM's runtime, in version 19 or 22. It prints
 * each node that a fetch shows: depth, GUID, entries and number of callsites.
 * With an argument it first has roots detected for a second.
 *
 * ROOTS: handle_request
 */
#include <chrono>
#include <cinttypes>
#include <llvm/ProfileData/CtxInstrContextNode.h>
#include <unistd.h>

#include "../scenarios/scenario.h"

using llvm::ctx_profile::ContextNode;

extern "C" {

NOINLINE void reply()
{
	WORK();
}
NOINLINE void on_timer()
{
	reply();
}

NOINLINE void handle_request()
{
	reply();
	harness_call(on_timer);
}

void __llvm_ctx_profile_free();
}

static void print(const ContextNode *node, int depth)
{
	for (; node; node = node->next()) {
		printf("%d %" PRIu64 " %" PRIu64 " %u\n", depth, node->guid(),
		       node->entrycount(), node->callsites_size());
		for (uint32_t i = 0; i < node->callsites_size(); i++)
			print(node->subContexts()[i], depth + 1);
	}
}

#if __clang_major__ == 19

extern "C" void __llvm_ctx_profile_start_collection();
extern "C" bool __llvm_ctx_profile_fetch(void *,
					 bool (*)(void *, const ContextNode &));

static void start(unsigned)
{
	__llvm_ctx_profile_start_collection();
}

static bool fetch()
{
	return __llvm_ctx_profile_fetch(nullptr,
					[](void *, const ContextNode &root) {
						print(&root, 0);
						return true;
					});
}

#else

using llvm::ctx_profile::ProfileWriter;

extern "C" void __llvm_ctx_profile_start_collection(unsigned);
extern "C" bool __llvm_ctx_profile_fetch(ProfileWriter &);

struct printer : ProfileWriter {
	void startContextSection() override
	{
	}
	void endContextSection() override
	{
	}
	void startFlatSection() override
	{
	}
	void endFlatSection() override
	{
	}
	void writeFlat(uint64_t, const uint64_t *counters, size_t) override
	{
		CHECK(counters[0]); // main() began before the collection
	}

	void writeContextual(const ContextNode &root,
			     const ContextNode *unhandled,
			     uint64_t total) override
	{
		CHECK(total == root.entrycount());
		print(&root, 0);
		print(unhandled, -1);
	}
};

static void start(unsigned seconds)
{
	__llvm_ctx_profile_start_collection(seconds);
}

static bool fetch()
{
	printer writer;

	return __llvm_ctx_profile_fetch(writer);
}

#endif

int main(int argc, char **)
{
	using clock = std::chrono::steady_clock;
	const auto end = clock::now() + std::chrono::milliseconds(1100);

	start(argc > 1);
	while (argc > 1 && clock::now() < end) {
		on_timer();
		usleep(10000);
	}
	handle_request();
	start(0);
	for (int i = 0; i < 3; i++)
		handle_request();
	CHECK(fetch());
	__llvm_ctx_profile_free();
}
