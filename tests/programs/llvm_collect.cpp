/*
 * Makes a program use LLVM's interface, with either runtime: collection starts
 * before main, and at exit LLVM's own writer fills the file that CTXP names.
 * The seconds that this took go to standard error.
 */
#include <chrono>
#include <cstdio>
#include <cstdlib>

#include <llvm/ProfileData/PGOCtxProfWriter.h>
#include <llvm/Support/raw_ostream.h>

extern "C" {
void __llvm_ctx_profile_start_collection(unsigned detection_seconds);
bool __llvm_ctx_profile_fetch(llvm::ctx_profile::ProfileWriter &writer);
void __llvm_ctx_profile_free();
}

static void write_profile(const char *path)
{
	std::error_code error;
	llvm::raw_fd_ostream file(path, error);
	llvm::PGOCtxProfileWriter writer(file);

	if (error || !__llvm_ctx_profile_fetch(writer))
		std::_Exit(1);
}

static void finish()
{
	using clock = std::chrono::steady_clock;
	const clock::time_point start = clock::now();

	write_profile(std::getenv("CTXP"));
	std::fprintf(
		stderr, "%.9f\n",
		std::chrono::duration<double>(clock::now() - start).count());
	__llvm_ctx_profile_free();
}

__attribute__((constructor)) static void start()
{
	__llvm_ctx_profile_start_collection(0);
	if (std::atexit(finish))
		std::_Exit(1);
}
