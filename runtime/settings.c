#include "runtime/settings.h"
#include "runtime/identity.h"
#include "runtime/io.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/limits.h"
#include "base/units.h"
#include "runtime/arena.h"
#include "runtime/os.h"

#define BYTE_ORDER_MARK "\357\273\277"

struct rt_settings rt_settings = {
	.directory = ".",
	.pattern = "",
	.service = "",
	.labels = "",
	.roots = "",
	.memory = 256 << 20,
	.sample = RT_UNLIMITED,
	.signals = true,
	.exit_dump = true,
};

/* ctxprof-cc defines this as its --ctxprof-dir. */
extern const char __ctxprof_dir[] __attribute__((weak, visibility("hidden")));

static bool continuous_is_asked_for;

/* Used under the lock. */
static char path[2 * PATH_MAX] RT_COLD_DATA;

struct text {
	struct text *next;
	char bytes[];
};

/* <ctype.h> needs a locale, which a very early hook does not have yet. */
static bool is_blank(char c)
{
	return c == ' ' || (c >= '\t' && c <= '\r');
}

const char *rt_keep_text(const char *text, size_t length)
{
	static struct text *kept;
	struct text *copy;

	for (; length && is_blank(*text); length--)
		text++;
	while (length && is_blank(text[length - 1]))
		length--;
	for (copy = kept; copy; copy = copy->next)
		if (!strncmp(copy->bytes, text, length) && !copy->bytes[length])
			return copy->bytes;

	copy = rt_allocate(sizeof(*copy) + length + 1);
	if (!copy)
		return NULL;
	memcpy(copy->bytes, text, length);
	copy->next = kept;
	store_release(&kept, copy);
	return copy->bytes;
}

static bool parse_switch(bool *out, const char *text)
{
	static const char *const on[] = { "1", "on", "yes", "true" };
	static const char *const off[] = { "0", "off", "no", "false" };

	for (size_t i = 0; i < sizeof(on) / sizeof(on[0]); i++) {
		if (is_word(text, on[i]) || is_word(text, off[i])) {
			*out = is_word(text, on[i]);
			return true;
		}
	}
	return false;
}

static bool is_printable(const char *text, size_t limit)
{
	for (size_t i = 0; text[i]; i++)
		if (i == limit || (unsigned char)text[i] < ' ' ||
		    text[i] == 127)
			return false;
	return true;
}

static bool take_directory(const char *text)
{
	if (strlen(text) >= PATH_MAX)
		return false;
	if (*text != '/' && getcwd(path, PATH_MAX)) {
		size_t length = strlen(path);
		char *copy;

		if (strcmp(text, "."))
			snprintf(path + length, sizeof(path) - length, "/%s",
				 text);
		length = strlen(path) + 1;
		copy = rt_allocate(length);
		text = copy ? memcpy(copy, path, length) : text;
	}
	rt_settings.directory = text;
	return true;
}

static bool take_pattern(const char *text)
{
	for (const char *at = text; (at = strchr(at, '%')); at += 2)
		if (!at[1] || !strchr("phbm%", at[1]))
			return false;
	if (strlen(text) >= PATH_MAX)
		return false;
	store_release(&rt_settings.pattern, text);
	return true;
}

static bool take_service(const char *text)
{
	if (!is_printable(text, MAX_SERVICE))
		return false;
	rt_settings.service = text;
	return true;
}

static bool take_labels(const char *text)
{
	const char *at = text;

	for (size_t count = 1; *(at += strspn(at, ", ")); count++) {
		size_t key = strcspn(at, ",=");

		if (!key || at[key] != '=' || count > MAX_LABELS)
			return false;
		at += strcspn(at, ",");
	}
	if (!is_printable(text, MAX_LABEL_TEXT))
		return false;
	rt_settings.labels = text;
	return true;
}

static bool take_roots(const char *text)
{
	rt_settings.roots = text;
	return true;
}

static bool take_interval(const char *text)
{
	return parse_duration(text, &rt_settings.interval_ns);
}

static bool take_recursion(const char *text)
{
	if (!is_word(text, "unlimited"))
		return parse_count(text, &rt_settings.recursion);
	rt_settings.recursion = RT_UNLIMITED;
	return true;
}

static bool take_memory(const char *text)
{
	return parse_size(text, &rt_settings.memory);
}

static bool take_sample(const char *text)
{
	uint64_t rate;

	if (!parse_count(text, &rate) || rate > UINT32_MAX)
		return false;
	rt_settings.sample = rate;
	return true;
}

static bool take_continuous(const char *text)
{
	continuous_is_asked_for = parse_switch(&rt_settings.continuous, text);
	return continuous_is_asked_for;
}

static bool take_signals(const char *text)
{
	return parse_switch(&rt_settings.signals, text);
}

static const struct variable {
	const char *name;
	bool (*take)(const char *text);
	const char *expected;
} variables[] = {
	{ "CTXPROF_DIR", take_directory, "a shorter path" },
	{ "CTXPROF_FILE", take_pattern, "a name with %p, %h, %b, %m or %%" },
	{ "CTXPROF_SERVICE", take_service, "a name of up to 255 bytes" },
	{ "CTXPROF_LABELS", take_labels,
	  "up to 32 of key=value, in up to 1023 bytes" },
	{ "CTXPROF_ROOTS", take_roots, "" },
	{ "CTXPROF_INTERVAL", take_interval, "a time such as 60s" },
	{ "CTXPROF_RECURSION", take_recursion, "a number or unlimited" },
	{ "CTXPROF_MEMORY", take_memory, "a size such as 256M" },
	{ "CTXPROF_SAMPLE", take_sample, "a number such as 100" },
	{ "CTXPROF_CONTINUOUS", take_continuous, "0 or 1" },
	{ "CTXPROF_SIGNALS", take_signals, "0 or 1" },
};

static void name_service(void)
{
	const char *name = program_invocation_short_name;
	const ssize_t length = readlink("/proc/self/exe", path, PATH_MAX);

	if (length > 0) {
		path[length] = '\0';
		name = basename(path);
	}
	name = rt_keep_text(name, strnlen(name, MAX_SERVICE));
	if (!name || !take_service(name))
		take_service("unnamed");
}

void rt_settings_read(void)
{
	rt_settings.has_linked_directory =
		__ctxprof_dir && take_directory(__ctxprof_dir);
	if (!rt_settings.has_linked_directory)
		take_directory(".");
	for (size_t i = 0; i < sizeof(variables) / sizeof(variables[0]); i++) {
		const struct variable *variable = &variables[i];
		const char *text = secure_getenv(variable->name);

		if (text && !strncmp(text, BYTE_ORDER_MARK, 3))
			text += 3;
		/* A copy: servers overwrite their environment with a title. */
		if (text && (text = rt_keep_text(text, strlen(text))) &&
		    *text && !variable->take(text))
			rt_report(0, "ignoring %s=%.100s: expected %s",
				  variable->name, text, variable->expected);
	}
	if (!*rt_settings.service)
		name_service();

	/*
	 * The first process of a container ignores a SIGTERM that it does not
	 * handle, and then gets SIGKILL.
	 */
	if (rt_process_id() == 1 && !continuous_is_asked_for &&
	    !*rt_settings.pattern)
		rt_settings.continuous = true;
}

void rt_settings_after_fork(void)
{
	if (!continuous_is_asked_for)
		rt_settings.continuous = false;
}

static int set(bool (*take)(const char *text), const char *text)
{
	struct rt_signal_guard guard;
	int error;

	if (!rt_lock(&guard, 0))
		return -EDEADLK;
	text = text ? rt_keep_text(text, strlen(text)) : "";
	error = !text ? -ENOMEM : take(text) ? 0 : -EINVAL;
	rt_unlock(&guard);
	return error;
}

int rt_settings_set_pattern(const char *pattern)
{
	return set(take_pattern, pattern);
}

int rt_settings_set_labels(const char *labels)
{
	return set(take_labels, labels);
}
