#include "runtime/sources.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "runtime/io.h"
#include "runtime/os.h"
#include "runtime/raw/sum.h"
#include "runtime/registry.h"
#include "runtime/tables.h"

/* A spool's notes share so many names, so that they cannot pile up. */
#define NOTES 16

/*
 * An extended attribute of a spool, which names the last file to carry some
 * modules' maps. Where it cannot be set, each process sends them.
 */
struct carrier_note {
	uint64_t modules;
	char file[NAME_MAX + 1];
};

static struct last_sending {
	uint64_t modules, time;
} last;

static int open_folder(const struct rt_names *names)
{
	static char folder[PATH_MAX];
	const size_t length = (size_t)(basename(names->unique) - names->unique);

	memcpy(mempcpy(folder, names->unique, length), ".", 2);
	return openat(names->at, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static const char *note_name(uint64_t modules)
{
	static char name[sizeof("user.ctxprof.sources.15")];

	snprintf(name, sizeof(name), "user.ctxprof.sources.%u",
		 (unsigned)(modules % NOTES));
	return name;
}

static bool are_waiting(int folder, uint64_t modules)
{
	struct carrier_note note = { 0 };

	return fgetxattr(folder, note_name(modules), &note, sizeof(note) - 1) >
		       0 &&
	       note.modules == modules &&
	       !faccessat(folder, note.file, F_OK, 0);
}

static void leave_note(int folder, uint64_t modules, const char *path)
{
	struct carrier_note note = { .modules = modules };

	snprintf(note.file, sizeof(note.file), "%s", basename(path));
	fsetxattr(folder, note_name(modules), &note,
		  sizeof(note.modules) + strlen(note.file), 0);
}

/* A pool keeps the maps that other processes gave it. */
static bool has_map(const struct raw_profile *profile, uint64_t module)
{
	for (uint32_t i = 0; i < profile->extra_count; i++)
		if (profile->extras[i].type == RAW_SOURCE &&
		    profile->extras[i].module == module)
			return true;
	return false;
}

/* Gives NULL if there is nothing to add, or no memory for it. */
static const void *add_maps(struct rt_dump *dump, size_t *size)
{
	size_t room = dump->size;
	uint8_t *bytes;

	for (struct rt_module *module = rt_modules(); module;
	     module = module->next)
		if (!has_map(&dump->profile, module->id) &&
		    rt_registry_read_map(module))
			room += RAW_SECTION_OVERHEAD + module->map_size;
	bytes = room > dump->size ? raw_allocate(&dump->memory, room, 1) : NULL;
	if (!bytes)
		return NULL;
	memcpy(bytes, dump->bytes, dump->size);
	for (const struct rt_module *module = rt_modules(); module;
	     module = module->next)
		if (module->map && !has_map(&dump->profile, module->id))
			*size = raw_append(
				bytes, &(struct raw_extra){
					       RAW_SOURCE, module->id,
					       module->map, module->map_size });
	return bytes;
}

int rt_sources_write(int fd, struct rt_dump *dump, const struct rt_names *names,
		     const char *name)
{
	const uint64_t modules = rt_registry_digest(), now = clock_uptime();
	const bool are_due = rt_tables_size() &&
			     (names->is_pool || modules != last.modules ||
			      now - last.time >= HOUR);
	const int folder = are_due && !names->is_pool ? open_folder(names) : -1;
	size_t size = 0;
	const void *bytes =
		are_due && !(folder >= 0 && are_waiting(folder, modules))
			? add_maps(dump, &size)
			: NULL;
	int error = bytes ? rt_write_all(fd, bytes, size) : 0;

	if (bytes && !error) {
		last = (struct last_sending){ modules, now };
		if (folder >= 0)
			leave_note(folder, modules, name);
	}
	if (folder >= 0)
		close(folder);

	/* Counts matter more than lines, and may still fit. */
	if (error && (ftruncate(fd, 0) || lseek(fd, 0, SEEK_SET)))
		return error;
	return bytes && !error ? 0 : rt_write_all(fd, dump->bytes, dump->size);
}
