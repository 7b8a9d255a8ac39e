/*
 * A key-value server on LevelDB; see workload.h for its arguments. Each request
 * writes, reads, scans or deletes some keys of a database in memory.
 */
#include <leveldb/cache.h>
#include <leveldb/db.h>
#include <leveldb/env.h>
#include <leveldb/filter_policy.h>
#include <leveldb/write_batch.h>
#include <memenv.h>

#include <memory>
#include <utility>

#include "workload.h"

/* Compacts in the caller's thread, so that every run takes the same course. */
class foreground_env : public leveldb::EnvWrapper
{
public:
	using EnvWrapper::EnvWrapper;

	void Schedule(void (*function)(void *), void *argument) override
	{
		pending = function;
		pending_argument = argument;
	}

	void compact()
	{
		while (pending)
			std::exchange(pending, nullptr)(pending_argument);
	}

private:
	void (*pending)(void *) = nullptr;
	void *pending_argument = nullptr;
};

static void check(const leveldb::Status &status)
{
	if (!status.ok() && !status.IsNotFound()) {
		fprintf(stderr, "%s\n", status.ToString().c_str());
		abort();
	}
}

static std::string make_key(uint64_t &state)
{
	return "user:" + std::to_string(next_random(&state) % 20000);
}

static uint64_t change(leveldb::DB &db, uint64_t &state, uint64_t count)
{
	leveldb::WriteBatch batch;

	while (count--) {
		std::string key = make_key(state);
		uint64_t choice = next_random(&state);

		if (choice % 8)
			batch.Put(key,
				  std::string(8 + (choice >> 8) % 56, 'v'));
		else
			batch.Delete(key);
	}
	check(db.Write({}, &batch));
	return batch.ApproximateSize();
}

static uint64_t look_up(leveldb::DB &db, uint64_t &state, uint64_t count)
{
	uint64_t size = 0;

	while (count--) {
		std::string value;

		check(db.Get({}, make_key(state), &value));
		size += value.size();
	}
	return size;
}

static uint64_t scan(leveldb::DB &db, uint64_t &state, uint64_t count)
{
	std::unique_ptr<leveldb::Iterator> row(db.NewIterator({}));
	bool forward = next_random(&state) % 4;
	uint64_t size = 0;

	for (row->Seek(make_key(state)); row->Valid() && count; count--) {
		size += row->value().size();
		forward ? row->Next() : row->Prev();
	}
	check(row->status());
	return size;
}

extern "C" __attribute__((noinline)) uint64_t
handle_request(leveldb::DB &db, foreground_env &env, uint64_t request)
{
	uint64_t count = 20 + (request >> 8) % 60;
	uint64_t reply;

	switch (request % 4) {
	case 0:
		reply = change(db, request, count);
		break;
	case 1:
		reply = scan(db, request, 4 * count);
		break;
	default:
		reply = look_up(db, request, count);
	}
	env.compact();
	return reply;
}

static void *serve(void *argument)
{
	job *work = static_cast<job *>(argument);
	std::unique_ptr<leveldb::Env> memory(
		leveldb::NewMemEnv(leveldb::Env::Default()));
	std::unique_ptr<const leveldb::FilterPolicy> filter(
		leveldb::NewBloomFilterPolicy(10));
	foreground_env env(memory.get());
	leveldb::Options options;
	leveldb::DB *db;

	options.env = &env;
	options.create_if_missing = true;
	options.filter_policy = filter.get();
	options.write_buffer_size = 128 << 10;
	check(leveldb::DB::Open(options, "/db", &db));
	for (uint64_t i = 0; i < work->requests; i++)
		work->digest =
			work->digest * 31 +
			handle_request(*db, env, next_random(&work->seed));
	delete db;
	return nullptr;
}

int main(int argc, char **argv)
{
	return run_jobs(argc, argv, serve);
}
