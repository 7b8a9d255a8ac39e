/*
 * A document server on nlohmann/json; see workload.h for its arguments. Each
 * request builds a document from the seed and takes it through one conversion.
 */
#include <nlohmann/json.hpp>

#include "workload.h"

using nlohmann::json;

static std::string make_word(uint64_t &state)
{
	std::string word(2 + next_random(&state) % 9, ' ');

	for (char &letter : word)
		letter = static_cast<char>('a' + next_random(&state) % 26);
	return next_random(&state) % 16 ? word : word + "\t\u00e9";
}

static json make_value(uint64_t &state, int depth)
{
	uint64_t choice = next_random(&state);
	uint64_t size = (choice >> 8) % 7;
	json value;

	switch (choice % (depth ? 7 : 4)) {
	case 0:
		return static_cast<int64_t>(choice >> 44) - 1000;
	case 1:
		return make_word(state);
	case 2:
		return static_cast<double>(choice >> 40) / 64;
	case 3:
		return size > 2;
	case 4:
		while (size--)
			value.push_back(make_value(state, depth - 1));
		return value;
	default:
		while (size--) {
			std::string key = make_word(state);

			value[key] = make_value(state, depth - 1);
		}
		return value;
	}
}

static json convert(const json &document, uint64_t request)
{
	switch (request % 6) {
	case 0:
		return json::parse(document.dump());
	case 1:
		return json::parse(document.dump(2, ' ', true));
	case 2:
		return json::from_cbor(json::to_cbor(document));
	case 3:
		return json::from_msgpack(json::to_msgpack(document));
	case 4:
		return document.flatten().unflatten();
	default:
		json changed = document;

		changed.erase(0);
		return document.patch(json::diff(document, changed));
	}
}

extern "C" __attribute__((noinline)) uint64_t handle_request(uint64_t request)
{
	uint64_t state = request;
	json document;

	for (int i = 0; i < 40; i++)
		document.push_back(make_value(state, 4));
	json reply = convert(document, request);
	return reply.dump().size() + (reply == document);
}

static void *serve(void *argument)
{
	job *work = static_cast<job *>(argument);

	for (uint64_t i = 0; i < work->requests; i++)
		work->digest = work->digest * 31 +
			       handle_request(next_random(&work->seed));
	return nullptr;
}

int main(int argc, char **argv)
{
	return run_jobs(argc, argv, serve);
}
