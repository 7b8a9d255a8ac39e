// lookup STORE PROFDATA
//
// Looks the functions of PROFDATA up in random order. Each round prints the
// seconds per lookup through libctxprof-store by name and by GUID, and through
// LLVM's reader by name. All read every counter, and must agree on the sum.
#include <ctxprof-store.h>

#include <llvm/ProfileData/InstrProfReader.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <string>
#include <vector>

namespace
{

constexpr size_t LOOKUPS = 500000;
constexpr int ROUNDS = 5;

struct Key {
	uint64_t guid, hash;
	std::string name;
};

ctxprof_error err;

void check(ctxprof_status status)
{
	if (status) {
		std::fprintf(stderr, "%s\n", err.message);
		std::exit(1);
	}
}

// Copies, so that both sides walk their keys in memory order.
std::vector<Key> draw(const std::vector<Key> &all)
{
	// NOLINTNEXTLINE(bugprone-random-generator-seed): runs must repeat
	std::mt19937_64 random(1);
	std::vector<Key> keys;

	keys.reserve(LOOKUPS);
	while (keys.size() < LOOKUPS)
		keys.push_back(all[random() % all.size()]);
	return keys;
}

ctxprof_store_reader *open_reader(const char *path)
{
	ctxprof_store *store = nullptr;
	ctxprof_store_reader *reader = nullptr;

	check(ctxprof_store_open(&store, path, CTXPROF_STORE_READ, &err));
	check(ctxprof_store_reader_open(&reader, store, nullptr, &err));
	return reader;
}

uint64_t ask_store(ctxprof_store_reader *reader, const std::vector<Key> &keys,
		   bool by_name)
{
	const ctxprof_store_function *shapes = nullptr;
	uint64_t sum = 0;
	size_t count = 0;

	for (const Key &key : keys) {
		check(ctxprof_store_lookup(
			reader,
			by_name ? ctxprof_store_guid(key.name.c_str())
				: key.guid,
			&key.hash, &shapes, &count, &err));
		sum = std::accumulate(shapes->counters,
				      shapes->counters + shapes->counter_count,
				      sum);
	}
	return sum;
}

uint64_t ask_llvm(llvm::IndexedInstrProfReader &reader,
		  const std::vector<Key> &keys)
{
	std::vector<uint64_t> counts;
	uint64_t sum = 0;

	for (const Key &key : keys) {
		llvm::cantFail(
			reader.getFunctionCounts(key.name, key.hash, counts));
		sum = std::accumulate(counts.begin(), counts.end(), sum);
	}
	return sum;
}

template <typename Work> uint64_t print_time(Work work, char separator)
{
	const auto start = std::chrono::steady_clock::now();
	const uint64_t sum = work();
	const std::chrono::duration<double> took =
		std::chrono::steady_clock::now() - start;

	std::printf("%g%c", took.count() / LOOKUPS, separator);
	return sum;
}

} // namespace

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	const auto files = llvm::vfs::getRealFileSystem();
	const auto peer = llvm::cantFail(
		llvm::IndexedInstrProfReader::create(argv[2], *files));
	ctxprof_store_reader *ours = open_reader(argv[1]);
	std::vector<Key> keys;

	for (const llvm::NamedInstrProfRecord &record : *peer)
		keys.push_back({ ctxprof_store_guid(record.Name.str().c_str()),
				 record.Hash, record.Name.str() });
	keys = draw(keys);
	for (int round = 0; round < ROUNDS; round++) {
		const uint64_t by_name = print_time(
			[&] { return ask_store(ours, keys, true); }, ' ');
		const uint64_t by_guid = print_time(
			[&] { return ask_store(ours, keys, false); }, ' ');
		const uint64_t theirs =
			print_time([&] { return ask_llvm(*peer, keys); }, '\n');

		if (by_name != theirs || by_guid != theirs) {
			std::fputs("the sums differ\n", stderr);
			return 1;
		}
	}
}
