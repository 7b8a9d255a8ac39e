/*
 * Pages of the store count towards a process's memory for as long as they are
 * mapped. Whoever reads much of it once lets go of them on the way.
 */
#ifndef STORE_DB_RESIDENT_H
#define STORE_DB_RESIDENT_H

#include "store/db/reader.h"

/* Set `records` and zero the rest. */
struct db_resident {
	const struct db_records *records;
	uint32_t reads;
	uint64_t floor; /* the process's mapped pages, at their fewest */
};

/* Call after about each record read. What was read stays readable. */
void db_resident_trim(struct db_resident *resident);

/* Call at the end: lets go of the rest, unless the visit was short. */
void db_resident_end(struct db_resident *resident);

#endif
