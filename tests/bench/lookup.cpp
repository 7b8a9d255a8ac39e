// lookup STORE PROFDATA [CONTEXTUAL-STORE]
//
// Looks the functions of PROFDATA up in random order, through libctxprof-store
// and through LLVM's reader in turn, and prints each one's seconds per lookup.
// Both read every counter, and must agree on their sum. A contextual store has
// other counts, and is asked for functions of its own.
#include <ctxprof-store.h>

#include <llvm/ProfileData/InstrProfReader.h>
#include <llvm/Support/VirtualFileSystem.h>

#include <algorithm>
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
		   bool hashed)
{
	const ctxprof_store_function *shapes = nullptr;
	uint64_t sum = 0;
	size_t count = 0;

	for (const Key &key : keys) {
		check(ctxprof_store_lookup(reader, key.guid,
					   hashed ? &key.hash : nullptr,
					   &shapes, &count, &err));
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

struct Timer {
	std::vector<double> seconds;

	template <typename Work> uint64_t time(Work work)
	{
		const auto start = std::chrono::steady_clock::now();
		const uint64_t sum = work();
		const std::chrono::duration<double> took =
			std::chrono::steady_clock::now() - start;

		seconds.push_back(took.count() / LOOKUPS);
		return sum;
	}

	void print_median()
	{
		std::sort(seconds.begin(), seconds.end());
		if (!seconds.empty())
			std::printf("%g\n", seconds[seconds.size() / 2]);
	}
};

bool collect(void *keys, const ctxprof_store_function *function)
{
	static_cast<std::vector<Key> *>(keys)->push_back(
		{ function->guid, 0, "" });
	return true;
}

} // namespace

int main(int argc, char **argv)
{
	if (argc < 3)
		return 2;
	const auto files = llvm::vfs::getRealFileSystem();
	const auto peer = llvm::cantFail(
		llvm::IndexedInstrProfReader::create(argv[2], *files));
	ctxprof_store_reader *ours = open_reader(argv[1]),
			     *contextual = nullptr;
	std::vector<Key> keys, contextual_keys;
	Timer timers[3];

	for (const llvm::NamedInstrProfRecord &record : *peer)
		keys.push_back({ ctxprof_store_guid(record.Name.str().c_str()),
				 record.Hash, record.Name.str() });
	keys = draw(keys);
	if (argc > 3) {
		contextual = open_reader(argv[3]);
		check(ctxprof_store_each_function(contextual, collect,
						  &contextual_keys, &err));
		contextual_keys = draw(contextual_keys);
	}
	for (int round = 0; round < ROUNDS; round++) {
		if (timers[0].time(
			    [&] { return ask_store(ours, keys, true); }) !=
		    timers[1].time([&] { return ask_llvm(*peer, keys); })) {
			std::fputs("the sums differ\n", stderr);
			return 1;
		}
		if (contextual)
			timers[2].time([&] {
				return ask_store(contextual, contextual_keys,
						 false);
			});
	}
	for (Timer &timer : timers)
		timer.print_median();
}
