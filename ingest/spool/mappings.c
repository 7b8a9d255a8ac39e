/*
 * Finding the processes that write to a file through a mapping alone.
 *
 * On overlayfs a mapping holds the file of the layer below, so once its process
 * has closed the descriptor, neither a lease nor a lock shows it. /proc does.
 */
#include "ingest/spool/internal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* "7f01000-7f02000 rw-s 00000000 fe:00 1234   /path" */
static bool parse_line(char *line, struct spool_mapping *mapping)
{
	char *at;

	mapping->start = strtoull(line, &at, 16);
	at = strchr(at, ' ');
	if (!at || strlen(at) < sizeof(" rw-s") || at[4] != 's')
		return false;
	mapping->writable = at[2] == 'w';
	(void)strtoull(at + 5, &at, 16);
	mapping->device = strtoull(at, &at, 16) << 32;
	mapping->device |= strtoull(at + (*at == ':'), &at, 16);
	mapping->inode = strtoull(at, &at, 10);
	at = strrchr(at, '/') ?: at;
	(void)snprintf(mapping->name, sizeof(mapping->name), "%s",
		       at + (*at == '/'));
	return true;
}

/* Appends the shared mappings of a process. On false, errno says why. */
static bool read_maps(const char *process, spool_mapping_list *list)
{
	char path[sizeof("/proc//maps") + NAME_MAX], *line = NULL;
	struct spool_mapping mapping;
	size_t size = 0;
	FILE *maps;
	int code = 0;

	(void)snprintf(path, sizeof(path), "/proc/%s/maps", process);
	maps = fopen(path, "re");
	if (!maps)
		return false;
	while (!code && getline(&line, &size, maps) > 0)
		if (parse_line(line, &mapping) && !array_push(list, mapping))
			code = ENOMEM;
	if (!code && !feof(maps))
		code = errno;
	free(line);
	(void)fclose(maps);
	errno = code;
	return !code;
}

bool spool_mappings_scan(struct spool_mappings *mappings)
{
	const uint64_t start = clock_uptime();
	DIR *processes = opendir("/proc");
	const struct dirent *process;
	bool good = processes && !access("/proc/self/maps", R_OK);

	mappings->list.count = 0;
	mappings->partial = access("/proc/1", F_OK); /* as hidepid does */
	while (good && (process = readdir(processes))) {
		if (*process->d_name < '1' || *process->d_name > '9' ||
		    read_maps(process->d_name, &mappings->list))
			continue;
		if (errno == EACCES || errno == EPERM)
			mappings->partial = true;
		else
			good = errno == ENOENT || errno == ESRCH;
	}
	if (processes)
		closedir(processes);
	mappings->time = good ? start : 0;
	return good;
}

/*
 * Kernels differ in the device and inode that they show for such a file, so
 * this maps it to see. False if that fails.
 */
static bool identify(int fd, struct spool_mapping *identity)
{
	void *map = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
	spool_mapping_list own = { 0 };
	bool found = false;

	if (map == MAP_FAILED)
		return false;
	(void)read_maps("self", &own);
	array_each(mapping, &own) {
		if (mapping->start == (uintptr_t)map) {
			*identity = *mapping;
			found = true;
		}
	}
	free(own.items);
	munmap(map, 1);
	return found;
}

static bool resembles(const struct spool_mapping *mapping, const char *name,
		      const struct stat *info)
{
	return mapping->inode == info->st_ino ||
	       !strncmp(mapping->name, name,
			MIN(strlen(name), sizeof(mapping->name) - 1));
}

static enum spool_state search(const struct spool_mappings *mappings,
			       const char *name, int fd)
{
	struct spool_mapping file;
	bool identified = false;
	struct stat info;

	if (fstat(fd, &info))
		return SPOOL_TROUBLE;
	array_each(mapping, &mappings->list) {
		if (!mapping->writable || !resembles(mapping, name, &info))
			continue;
		identified = identified || identify(fd, &file);
		if (!identified || (mapping->device == file.device &&
				    mapping->inode == file.inode))
			return SPOOL_IN_USE;
	}
	return mappings->partial && info.st_uid != geteuid() ? SPOOL_TROUBLE
							     : SPOOL_READY;
}

bool spool_mappings_have(const struct spool_mappings *mappings,
			 const char *path)
{
	bool any = false, found;
	int fd;

	array_each(mapping, &mappings->list)
		any |= mapping->writable;
	fd = any ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	if (fd < 0)
		return false;
	found = search(mappings, basename(path), fd) == SPOOL_IN_USE;
	close(fd);
	return found;
}

enum spool_state spool_find_mappings(struct spool *spool,
				     const struct spool_entry *entry, int fd)
{
	struct spool_mappings *mappings = &spool->mappings;
	const uint64_t last_look = entry->due - entry->delay;
	enum spool_state state = SPOOL_TROUBLE;

	pthread_mutex_lock(&mappings->lock);
	if (mappings->time > last_look || spool_mappings_scan(mappings))
		state = search(mappings, spool_name(entry), fd);
	pthread_mutex_unlock(&mappings->lock);
	return state;
}
