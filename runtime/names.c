#include "runtime/names.h"
#include "runtime/identity.h"
#include "runtime/io.h"
#include "runtime/raw/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/hex.h"
#include "runtime/os.h"
#include "runtime/raw/checksum.h"
#include "runtime/registry.h"
#include "runtime/settings.h"

#define SUFFIX ".ctxraw"

/* Whatever the umask, nothing is writable by everybody. */
#define FILE_MODE 0664
#define FOLDER_MODE 0775

#define OPEN_FOLDER (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* The folder of `pattern`, as it was before paths could change their meaning.
 */
static struct pinned_folder {
	struct rt_inode inode;
	const char *pattern;
} pinned;

/* Where the user that the program changed to may write. */
static struct user_folder {
	char name[32]; /* within the spool, with a slash; "" for the spool
			  itself */
	struct rt_kept kept;
	bool is_ready;
} user;

/* For the functions that only look at a folder. */
static struct rt_names scratch RT_COLD_DATA;

/* Processes share a pool if they have the same build, service and labels. */
static void pool_signature(char *out)
{
	const struct rt_image *image = &rt_registry_host()->image;
	const char *service = rt_settings.service;
	const char *labels = rt_settings.labels;
	const uint64_t parts[] = {
		raw_checksum(image->build, image->build_size),
		raw_checksum(service, strlen(service)),
		raw_checksum(labels, strlen(labels)),
	};
	uint64_t signature = raw_checksum(parts, sizeof(parts));

	format_hex(out, &signature, sizeof(signature));
}

static bool expand(struct rt_names *names, const char *pattern)
{
	const struct rt_image *image = &rt_registry_host()->image;
	size_t length = 0;

	if (*pattern != '/')
		length = (size_t)snprintf(names->wanted, PATH_MAX, "%s/",
					  rt_settings.directory);
	for (; *pattern && length < PATH_MAX; pattern++) {
		char text[2 * RAW_BUILD_MAX + 1] = { *pattern };
		int field = *pattern == '%' ? *++pattern : 0;
		struct utsname system;

		if (field == 'p')
			snprintf(text, sizeof(text), "%d",
				 (int)rt_process_id());
		else if (field == 'h' && !uname(&system))
			snprintf(text, sizeof(text), "%s", system.nodename);
		else if (field == 'b')
			format_hex(text, image->build, image->build_size);
		else if (field == 'm')
			pool_signature(text);
		names->is_pool |= field == 'm';
		length += (size_t)snprintf(names->wanted + length,
					   PATH_MAX - length, "%s", text);
	}
	return length < PATH_MAX;
}

static int spell(struct rt_names *names, const struct id *id)
{
	char digits[ID_TEXT];
	const char *pattern = rt_settings.pattern;
	const char *suffix;
	int stem;

	id_format(digits, id);
	names->at = AT_FDCWD;
	names->is_pool = false;
	if (!expand(names, *pattern ? pattern : SUFFIX))
		return -ENAMETOOLONG;
	suffix = strrchr(names->wanted, '.');
	if (!suffix || strcmp(suffix, SUFFIX))
		suffix = strchr(names->wanted, '\0');
	stem = (int)(suffix - names->wanted);
	if (snprintf(names->unique, PATH_MAX, "%.*s%s%s" SUFFIX, stem,
		     names->wanted, *pattern ? "." : "", digits) >= PATH_MAX ||
	    snprintf(names->temporary, PATH_MAX, "%s.tmp", names->unique) >=
		    PATH_MAX)
		return -ENAMETOOLONG;
	if (!*pattern)
		memcpy(names->wanted, names->unique, strlen(names->unique) + 1);
	return 0;
}

/* Put `prefix` in place of the first `length` bytes of all three names. */
static int replace_start(struct rt_names *names, size_t length,
			 const char *prefix)
{
	char *const paths[] = { names->wanted, names->unique,
				names->temporary };
	const size_t added = strlen(prefix);

	for (size_t i = 0; i < 3; i++) {
		const size_t rest = strlen(paths[i] + length) + 1;

		if (added + rest > PATH_MAX)
			return -ENAMETOOLONG;
		memmove(paths[i] + added, paths[i] + length, rest);
		memcpy(paths[i], prefix, added);
	}
	return 0;
}

/* The folder of the names, with its last slash. Good until the next call. */
static char *folder_of(const struct rt_names *names)
{
	static char folder[PATH_MAX + sizeof(user.name)] RT_COLD_DATA;
	const size_t length = (size_t)(basename(names->unique) - names->unique);

	*(char *)mempcpy(folder, names->unique, length) = '\0';
	return folder;
}

/* After chroot() the folder is at the end of its old path, if anywhere. */
static int find_pinned(struct rt_names *names)
{
	const char *folder = folder_of(names);
	struct stat status;

	for (const char *at = folder; (at = strchr(at, '/')); at++)
		if (!stat(at, &status) && rt_inode_is(pinned.inode, &status))
			return replace_start(names, (size_t)(at - folder), "");
	return -ENOENT;
}

static int find_writable(struct rt_names *names)
{
	char *folder = folder_of(names);
	const size_t length = strlen(folder);
	const int fd = rt_kept_fd(&user.kept);

	if (!faccessat(AT_FDCWD, folder, W_OK | X_OK, AT_EACCESS) ||
	    errno == ENOENT)
		return 0;
	if (fd >= 0) {
		names->at = fd;
		return replace_start(names, length, "");
	}
	memcpy(folder + length, user.name, sizeof(user.name));
	return replace_start(names, length, folder);
}

int rt_names_choose(struct rt_names *names, const struct id *id)
{
	int error = spell(names, id);

	if (!error && pinned.pattern == rt_settings.pattern)
		error = find_pinned(names);
	if (!error && user.is_ready && !rt_names_is_device(names))
		error = find_writable(names);
	return error;
}

bool rt_names_is_device(const struct rt_names *names)
{
	struct stat status;

	return *rt_settings.pattern &&
	       !fstatat(names->at, names->wanted, &status, 0) &&
	       S_ISCHR(status.st_mode);
}

/* Make all folders on the way to `path`. Gives the first error. */
static int make_folders(int at, char *path)
{
	int error = 0;

	for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdirat(at, path, FOLDER_MODE) && errno != EEXIST && !error)
			error = errno;
		*slash = '/';
	}
	return -error;
}

int rt_names_create_temporary(struct rt_names *names)
{
	const int flags = O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC;
	int fd = openat(names->at, names->temporary, flags, FILE_MODE), error;

	if (fd >= 0 || errno != ENOENT)
		return fd >= 0 ? fd : -errno;
	error = make_folders(names->at, names->temporary);
	fd = openat(names->at, names->temporary, flags, FILE_MODE);
	return fd >= 0 ? fd : error ?: -errno;
}

/* The folder that profiles go to now, made if need be; NULL if there is none.
 */
static char *make_spool(void)
{
	if (spell(&scratch, &(struct id){ 0 }) ||
	    rt_names_is_device(&scratch) ||
	    (pinned.pattern == rt_settings.pattern && find_pinned(&scratch)))
		return NULL;
	make_folders(AT_FDCWD, scratch.temporary);
	return folder_of(&scratch);
}

void rt_names_pin(void)
{
	const char *spool = make_spool();
	struct stat status;

	rt_kept_close(&user.kept);
	if (spool && !stat(spool, &status))
		pinned = (struct pinned_folder){ rt_inode_of(&status),
						 rt_settings.pattern };
}

static bool is_on_open_path(char *folder, uid_t uid)
{
	bool is_open = true;

	for (char *slash = folder;
	     is_open && (slash = strchr(slash + 1, '/'));) {
		struct stat status;

		*slash = '\0';
		is_open = !stat(folder, &status) &&
			  (status.st_uid == uid || status.st_mode & S_IXOTH);
		*slash = '/';
	}
	return is_open;
}

/* The spool's owner is taken to be in its group, and has to remove our files.
 */
static int open_user_folder(int spool, const struct stat *above, uid_t uid)
{
	const mode_t mode = (above->st_mode & (FOLDER_MODE | S_ISGID)) |
			    S_IRWXU | (above->st_uid ? S_IRWXG : 0);
	int length = snprintf(user.name, sizeof(user.name),
			      RAW_USER_FOLDER "%u", uid);
	struct stat status;
	int fd;

	mkdirat(spool, user.name, FOLDER_MODE);
	fd = openat(spool, user.name, OPEN_FOLDER | O_NOFOLLOW);
	memcpy(user.name + length, "/", 2);
	if (fd >= 0 && !fstat(fd, &status) && status.st_uid == geteuid() &&
	    (fchmod(fd, mode) || fchown(fd, uid, above->st_gid))) {
		close(fd);
		return -1;
	}
	return fd;
}

bool rt_names_admit(uid_t uid)
{
	char *spool = make_spool();
	int fd = spool ? open(spool, OPEN_FOLDER) : -1;
	struct stat status;

	rt_kept_close(&user.kept);
	user = (struct user_folder){ .is_ready = fd >= 0 };
	if (fd < 0)
		return true;
	if (!fstat(fd, &status) && status.st_uid != uid &&
	    !(status.st_mode & S_IWOTH)) {
		const int above = fd;

		fd = open_user_folder(above, &status, uid);
		close(above);
	}
	if (fd < 0)
		return false;
	/* A folder that stays open would be a way out of the jail. */
	if (!pinned.pattern)
		rt_keep(&user.kept, fd);
	close(fd);
	return is_on_open_path(spool, uid);
}
