#include "ingest/spool/spool.h"
#include "base/cli/stop.h"
#include "base/clock.h"

#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static char directory[] = "/tmp/ctxprof-spool-XXXXXX";
static struct spool *spool;
static struct ctxprof_error err;

/* Takes the place of the C library's, so that a test can skip a long wait. */
static time_t skipped;

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	const int failed = (int)syscall(SYS_clock_gettime, clock_id, tp);

	tp->tv_sec += skipped;
	return failed;
}

static void set_up(void)
{
	cr_redirect_stderr();
	cr_assert(mkdtemp(directory) && !chdir(directory));
	cr_assert(!stop_init(&err));
}

static int remove_one(const char *path, const struct stat *info, int type,
		      struct FTW *place)
{
	(void)info, (void)type, (void)place;
	return remove(path);
}

static void tear_down(void)
{
	spool_close(spool);
	nftw(directory, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

TestSuite(spool, .init = set_up, .fini = tear_down, .timeout = 60);

static void restart(bool once, size_t batch_size)
{
	static const char *const here[] = { "." };
	const struct spool_options options = {
		.directories = here,
		.directory_count = 1,
		.once = once,
		.batch_size = batch_size,
	};

	spool_close(spool);
	cr_assert(!spool_open(&spool, &options, &err), "%s", err.message);
}

/* Leaves the file open for writing. */
static int start_file(const char *name, const char *text)
{
	const int fd = open(name, O_WRONLY | O_CREAT | O_APPEND, 0600);

	cr_assert(fd >= 0 && dprintf(fd, "%s", text) >= 0);
	return fd;
}

static struct spool_batch next_within(uint64_t wait)
{
	struct spool_batch batch;

	cr_assert(!spool_next(spool, &batch, wait ? clock_uptime() + wait : 0,
			      &err));
	return batch;
}

static struct spool_claim *next_claim(const char *content)
{
	const struct spool_batch batch = next_within(0);
	struct buffer bytes = { 0 };

	cr_assert_eq(batch.count, 1);
	cr_assert(!spool_load(spool, batch.claims[0], &bytes,
			      &(struct open_file){ 0 }, &err));
	cr_assert_eq(bytes.size, strlen(content));
	cr_assert_arr_eq(bytes.data, content, bytes.size);
	buffer_release(&bytes);
	return batch.claims[0];
}

Test(spool, a_claim_keeps_its_id_until_it_is_finished)
{
	struct spool_claim *claim;
	struct id id;

	close(start_file("a.profraw", "one"));
	restart(true, 0);
	id = next_claim("one")->id;
	cr_assert_arr_eq(&next_claim("one")->id, &id, sizeof(id));
	restart(true, 0);
	claim = next_claim("one");
	cr_assert_arr_eq(&claim->id, &id, sizeof(id));
	spool_finish(spool, claim, NULL);
	cr_assert(next_within(0).last);
	restart(true, 0);
	cr_assert(next_within(0).last);
}

Test(spool, a_name_used_again_is_another_profile)
{
	struct spool_claim *claim;
	struct id id;

	restart(false, 0);
	close(start_file("a.profraw", "one"));
	claim = next_claim("one");
	id = claim->id;
	close(start_file("a.profraw", "two"));
	spool_finish(spool, claim, NULL);
	cr_assert_arr_neq(&next_claim("two")->id, &id, sizeof(id));
}

Test(spool, a_writer_that_got_in_before_the_claim_is_waited_for)
{
	int fd;

	cr_assert(!mkdir(".claimed", 0700));
	fd = start_file(".claimed/0123456789abcdef0123456789abcdef", "first");
	restart(false, 0);
	cr_assert_eq(next_within(50 * MILLISECOND).count, 0);
	cr_assert_eq(spool_counters(spool)->waiting, 1);
	cr_assert(dprintf(fd, ", then the rest") > 0 && !close(fd));
	next_claim("first, then the rest");
}

Test(spool, a_reader_holds_a_claim_up_but_not_for_ever)
{
	int fd;

	close(start_file("a.profraw", "text"));
	fd = open("a.profraw", O_RDONLY);
	cr_assert(fd >= 0);
	restart(true, 0);
	cr_assert_eq(next_within(1).count, 0);
	skipped += 10;
	cr_assert_eq(next_within(1).count, 0);
	skipped += 60;
	next_claim("text");
	close(fd);
}

Test(spool, a_reader_does_not_hold_up_a_file_that_clang_did_not_write)
{
	int fd;

	close(start_file("a.profraw", "some other format"));
	fd = open("a.profraw", O_RDONLY);
	cr_assert(fd >= 0);
	restart(true, 0);
	cr_assert_eq(next_within(1).count, 1);
	close(fd);
}

Test(spool, batches_are_bounded_and_a_stop_ends_them)
{
	struct spool_batch batch;

	for (char name[] = "a.profraw"; *name < 'h'; ++*name)
		close(start_file(name, "text"));
	restart(false, 3);
	batch = next_within(0);
	cr_assert(batch.count >= 1 && batch.count <= 3 && !batch.last);
	stop_request();
	batch = next_within(0);
	cr_assert(!batch.count && batch.last);
}
