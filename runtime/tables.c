#include "runtime/tables.h"

#include "runtime/identity.h"
#include "runtime/os.h"
#include "runtime/raw/sum.h"
#include "runtime/registry.h"

#define BYTES_A_SECOND ((size_t)16 << 10)
#define LONGEST_WAIT HOUR

static bool are_owed;

/*
 * A child that has written nothing yet. It may be one of thousands, so its last
 * profile has large tables only if the family's are due.
 */
static bool is_new_child;

size_t rt_tables_size(void)
{
	size_t size = 0;

	for (const struct rt_module *module = rt_modules(); module;
	     module = module->next)
		size += module->table_size;
	return size;
}

bool rt_tables_are_due(bool is_last)
{
	const struct rt_family *family = rt_family();
	const uint64_t wait = rt_tables_size() / BYTES_A_SECOND * SECOND;
	const uint64_t waited = clock_read(CLOCK_MONOTONIC_COARSE) -
				load_relaxed(&family->tables_sent);

	return waited >= wait || waited >= LONGEST_WAIT ||
	       (is_last && !is_new_child) ||
	       load_relaxed(&family->tables_digest) != rt_registry_digest();
}

bool rt_tables_are_owed(void)
{
	return are_owed;
}

bool rt_tables_attach(struct raw_profile *profile,
		      const struct raw_memory *memory)
{
	const struct rt_module *module;
	struct raw_extra *tables;
	size_t count = 0;

	for (module = rt_modules(); module; module = module->next)
		count++;
	tables = raw_allocate(memory, count, sizeof(*tables));
	if (!tables)
		return false;
	profile->extras = tables;
	for (module = rt_modules(); module; module = module->next)
		if (module->table_size)
			tables[profile->extra_count++] =
				(struct raw_extra){ RAW_TABLE, module->id,
						    module->table,
						    module->table_size };
	return true;
}

void rt_tables_note(const struct raw_profile *profile, bool is_last)
{
	struct rt_family *family = rt_family();

	if (profile->extra_count) {
		store_relaxed(&family->tables_digest, rt_registry_digest());
		store_relaxed(&family->tables_sent,
			      clock_read(CLOCK_MONOTONIC_COARSE));
	}
	are_owed = !is_last && !profile->extra_count && rt_tables_size();
	if (!is_last)
		is_new_child = false;
}

void rt_tables_after_fork(void)
{
	are_owed = false;
	is_new_child = true;
}
