// What bench_ingest.py compares ctxprof with:
//
// load DIR      loads each file with PGOCtxProfileReader
// write IN OUT  prints the seconds that PGOCtxProfileWriter takes
// sweep DIR     reads each file, and removes it
#include <llvm/ProfileData/PGOCtxProfReader.h>
#include <llvm/ProfileData/PGOCtxProfWriter.h>
#include <llvm/Support/Allocator.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>

#include <chrono>
#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

using llvm::ctx_profile::ContextNode;

static llvm::PGOCtxProfile load(const char *path)
{
	const llvm::ExitOnError check(std::string(path) + ": ");
	const auto file = check(
		llvm::errorOrToExpected(llvm::MemoryBuffer::getFile(path)));

	return check(
		llvm::PGOCtxProfileReader(file->getBuffer()).loadProfiles());
}

// The writer takes trees in the runtime's layout.
static ContextNode *lay_out(llvm::BumpPtrAllocator &memory,
			    const llvm::PGOCtxProfContext &context,
			    ContextNode *next)
{
	const auto &sites = context.callsites();
	const uint32_t width = context.counters().size();
	const uint32_t count = sites.empty() ? 0 : sites.rbegin()->first + 1;
	auto *node = new (memory.Allocate(
		ContextNode::getAllocSize(width, count), alignof(ContextNode)))
		ContextNode(context.guid(), width, count, next);

	llvm::copy(context.counters(), node->counters());
	std::fill_n(node->subContexts(), count, nullptr);
	for (const auto &[site, targets] : sites)
		for (const auto &[guid, target] : targets)
			node->subContexts()[site] = lay_out(
				memory, target, node->subContexts()[site]);
	return node;
}

static int write_copy(const char *from, const char *to)
{
	const llvm::PGOCtxProfile profile = load(from);
	llvm::BumpPtrAllocator memory;
	std::vector<const ContextNode *> roots;
	std::error_code error;

	roots.reserve(profile.Contexts.size());
	for (const auto &[guid, root] : profile.Contexts)
		roots.push_back(lay_out(memory, root, nullptr));

	const auto start = std::chrono::steady_clock::now();
	{
		llvm::raw_fd_ostream out(to, error);
		llvm::PGOCtxProfileWriter writer(out);

		writer.startContextSection();
		for (const ContextNode *root : roots)
			writer.writeContextual(*root, nullptr, 1);
		writer.endContextSection();
	}
	const std::chrono::duration<double> time =
		std::chrono::steady_clock::now() - start;

	return error || std::printf("%f\n", time.count()) < 0;
}

static bool sweep(const char *name)
{
	static char bytes[1 << 16];
	const int fd = open(name, O_RDONLY);

	return fd >= 0 && read(fd, bytes, sizeof(bytes)) > 0 && !close(fd) &&
	       !unlink(name);
}

static int each_file(const char *path, bool (*work)(const char *name))
{
	DIR *directory = chdir(path) ? nullptr : opendir(".");
	bool done = directory;

	for (const dirent *file; done && (file = readdir(directory));)
		done = file->d_name[0] == '.' || work(file->d_name);
	if (directory)
		closedir(directory);
	return !done;
}

int main(int argc, char **argv)
{
	const llvm::StringRef verb = argc > 2 ? argv[1] : "";

	if (verb == "load")
		return each_file(argv[2], [](const char *name) {
			return !load(name).Contexts.empty();
		});
	if (verb == "sweep")
		return each_file(argv[2], sweep);
	return verb == "write" && argc == 4 ? write_copy(argv[2], argv[3]) : 2;
}
