/*
 * A script server on Lua 5.4; see workload.h for its arguments. Each request
 * calls one of the handlers below, chosen and fed by the seed.
 */
#include <lauxlib.h>
#include <lualib.h>

#include "workload.h"

static const char handlers[] =
	"local state = 1 "
	"local function rand(n) state = state * 48271 % 2147483647"
	"  return state % n end "
	"local function list(n, make) local t = {}"
	"  for i = 1, n do t[i] = make(i) end return t end "
	"local function letter() return 97 + rand(26) end "
	"local function word()"
	"  return string.char(table.unpack(list(2 + rand(7), letter))) end "
	"local function fib(n)"
	"  return n < 2 and n or fib(n - 1) + fib(n - 2) end "
	"local Point = {} Point.__index = Point "
	"function Point.new(x, y)"
	"  return setmetatable({ x = x, y = y }, Point) end "
	"function Point.__add(a, b) return Point.new(a.x + b.x, a.y + b.y) end "
	"function Point:norm() return math.sqrt(self.x ^ 2 + self.y ^ 2) end "
	"local handlers = {"

	/* Sorting */
	"function () local rows = list(20 + rand(40), function ()"
	"    return { id = rand(10000), name = word() } end)"
	"  table.sort(rows, function (a, b) return a.id < b.id end)"
	"  return rows[1].id + #rows[#rows].name end,"

	/* Patterns */
	"function () local text = table.concat(list(20 + rand(30), function ()"
	"    return rand(4) > 0 and word() or word() .. '@' .. word() end), ' "
	"')"
	"  local n = 0"
	"  for _ in text:gsub('(%w+)@(%w+)', function (a, b)"
	"    return b:upper() .. ':' .. a end):gmatch('[aeiou]+%s*') do"
	"    n = n + 1 end return n end,"

	/* Recursion */
	"function () return fib(13 + rand(4)) end,"

	/* Objects */
	"function () local sum = Point.new(0, 0)"
	"  for _ = 1, 50 + rand(100) do"
	"    sum = sum + Point.new(rand(9), rand(9) / 4) end"
	"  return math.floor(sum:norm()) end,"

	/* Hash tables and formatting */
	"function () local seen, size = {}, 0"
	"  for _ = 1, 40 + rand(40) do local key = word():sub(1, 2)"
	"    seen[key] = (seen[key] or 0) + 1 end"
	"  for key, n in pairs(seen) do"
	"    size = size + #('%s=%d'):format(key, n) end return size end,"

	/* Coroutines and arithmetic */
	"function () local sum, limit = 0, 300 + rand(600)"
	"  for prime in coroutine.wrap(function () local sieve = {}"
	"    for i = 2, limit do if not sieve[i] then coroutine.yield(i)"
	"      for j = i * i, limit, i do sieve[j] = true end end end end) do"
	"    sum = sum + prime end return sum end,"

	/* The compiler, and errors */
	"function () local total = 0 for _ = 1, 4 + rand(6) do"
	"  local ok, result = pcall(load('local x = ... if x % 3 == 0 then"
	"    return ' .. rand(99) .. ' * x elseif x % 3 == 1 then error(\"'"
	"    .. word() .. '\") end for k = 1, 2 do x = x + k end return x'),"
	"    rand(99)) total = total + (ok and result or #result) end"
	"  return total end }"

	"function handle(choice, seed) state = seed"
	"  return handlers[1 + choice % #handlers]() end";

uint64_t handle_request(lua_State *lua, uint64_t request);

__attribute__((noinline)) uint64_t handle_request(lua_State *lua,
						  uint64_t request)
{
	uint64_t reply;

	lua_getglobal(lua, "handle");
	lua_pushinteger(lua, (lua_Integer)(request & 0xffffff));
	lua_pushinteger(lua, (lua_Integer)(request >> 40) + 1);
	lua_call(lua, 2, 1);
	reply = (uint64_t)lua_tointeger(lua, -1);
	lua_pop(lua, 1);
	return reply;
}

static void *serve(void *argument)
{
	struct job *job = argument;
	lua_State *lua = luaL_newstate();

	if (!lua)
		abort();
	luaL_openlibs(lua);
	if (luaL_dostring(lua, handlers))
		lua_error(lua);
	for (uint64_t i = 0; i < job->requests; i++)
		job->digest = job->digest * 31 +
			      handle_request(lua, next_random(&job->seed));
	lua_close(lua);
	return NULL;
}

int main(int argc, char **argv)
{
	return run_jobs(argc, argv, serve);
}
