/*
 * A script server on Duktape; see workload.h for its arguments. Each request
 * compiles and runs one of the scripts below, chosen and fed by the seed.
 */
#include <duktape.h>
#include <sys/mman.h>

#include "workload.h"

static const char prelude[] =
	"var state = 1;"
	"function rand(n) { state = state * 48271 % 2147483647;"
	"  return state % n; }"
	"function word() { var s = '', n = 2 + rand(7);"
	"  while (n--) s += String.fromCharCode(97 + rand(26)); return s; }"
	"function list(n, make) { var a = [];"
	"  while (n--) a.push(make()); return a; }";

static const char *const scripts[] = {
	/* JSON */
	"function value(d) { var k = rand(d ? 6 : 4);"
	"  if (k == 0) return rand(100000); if (k == 1) return word();"
	"  if (k == 2) return rand(1000) / 8; if (k == 3) return !rand(2);"
	"  if (k == 4) return list(rand(6), function () {"
	"    return value(d - 1); });"
	"  var o = {}; for (k = rand(6); k--;) o[word()] = value(d - 1);"
	"  return o; }"
	"var doc = list(60, function () { return value(4); });"
	"JSON.stringify(JSON.parse(JSON.stringify(doc, null, 1))).length",

	/* Sorting */
	"var rows = list(300, function () {"
	"  return { id: rand(10000), name: word() }; });"
	"rows.sort(function (a, b) { return a.id - b.id; });"
	"rows.map(function (r) { return r.name; }).sort().join().length",

	/* Regular expressions */
	"var text = list(250, function () { return rand(4) ? word()"
	"  : word() + '@' + word() + '.org'; }).join(' ');"
	"text.replace(/(\\w+)@(\\w+)\\.(org|com)/g, function (m, a, b) {"
	"  return b.toUpperCase() + ':' + a; }).split(/[aeiou]+\\s*/).length",

	/* Recursion */
	"function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
	"function tree(d) { return d ? [tree(d - 1), tree(d - 1)] : []; }"
	"function size(t) { return t.reduce(function (n, c) {"
	"  return n + size(c); }, 1); }"
	"fib(16 + rand(3)) + size(tree(7 + rand(2)))",

	/* Objects and closures */
	"function Account(name) { this.name = name; this.log = []; }"
	"Object.defineProperty(Account.prototype, 'total', { get: function () {"
	"  return this.log.reduce(function (a, b) { return a + b; }, 0); } });"
	"var bank = {}; list(600, function () { var n = word().slice(0, 1);"
	"  (bank[n] = bank[n] || new Account(n)).log.push(rand(500)); });"
	"Object.keys(bank).filter(function (n) {"
	"  return bank[n].total > 5000; }).length",

	/* Numbers and buffers */
	"var sieve = new Uint8Array(2000 + rand(1000)), sum = 0, i, j;"
	"for (i = 2; i < sieve.length; i++) if (!sieve[i]) {"
	"  sum += parseFloat(Math.sqrt(i).toFixed(3));"
	"  for (j = i * i; j < sieve.length; j += i) sieve[j] = 1; }"
	"Math.floor(sum)",

	/* Strings and encodings */
	"list(200, function () { var s = word() + ' \\u00e9' + word();"
	"  return decodeURIComponent(encodeURIComponent(s)).indexOf('e')"
	"    + Duktape.enc('base64', s).toLowerCase().trim().substr(2); })"
	"  .reverse().join('').length",

	/* The compiler, and errors */
	"var total = 0; list(40, function () { try {"
	"  total += eval('(function (x) { switch (x % 3) { case 0: return '"
	"    + rand(99) + ' * x; case 1: throw new RangeError(\"' + word()"
	"    + '\"); default: for (var k in [1, 2]) x += +k; return x; } })('"
	"    + rand(99) + ')'); } catch (e) { total += e.message.length; } });"
	"total",
};

uint64_t handle_request(duk_context *js, uint64_t request);

__attribute__((noinline)) uint64_t handle_request(duk_context *js,
						  uint64_t request)
{
	size_t count = sizeof(scripts) / sizeof(scripts[0]);
	uint64_t reply;

	duk_push_uint(js, (duk_uint_t)(request >> 40) + 1);
	duk_put_global_string(js, "state");
	if (duk_peval_string(js, scripts[request % count])) {
		fprintf(stderr, "%s\n", duk_safe_to_string(js, -1));
		abort();
	}
	reply = duk_to_uint(js, -1);
	duk_pop(js);
	return reply;
}

/*
 * Duktape seeds its hashes with the low 32 bits of the address of its first
 * allocation. Make those zero, so that every run takes the same branches.
 */
static void *allocate(void *first, duk_size_t size)
{
	const uintptr_t span = (uintptr_t)1 << 32;
	void **heap = first;
	char *area;

	if (*heap)
		return malloc(size);
	area = mmap(NULL, span + size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
		    -1, 0);
	if (area == MAP_FAILED)
		return NULL;
	*heap = area + -(uintptr_t)area % span;
	return mprotect(*heap, size, PROT_READ | PROT_WRITE) ? NULL : *heap;
}

static void *reallocate(void *first, void *block, duk_size_t size)
{
	(void)first;
	return realloc(block, size);
}

static void release(void *first, void *block)
{
	if (block != *(void **)first)
		free(block);
}

static void *serve(void *argument)
{
	struct job *job = argument;
	void *first = NULL;
	duk_context *js =
		duk_create_heap(allocate, reallocate, release, &first, NULL);

	if (!js)
		abort();
	duk_eval_string_noresult(js, prelude);
	for (uint64_t i = 0; i < job->requests; i++)
		job->digest = job->digest * 31 +
			      handle_request(js, next_random(&job->seed));
	duk_destroy_heap(js);
	return NULL;
}

int main(int argc, char **argv)
{
	return run_jobs(argc, argv, serve);
}
