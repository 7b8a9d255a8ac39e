/*
 * A window that several epochs have added to is split: beside its
 * own sum, which queries read, it has one for each epoch, which roll-ups read.
 * These portions are kept as the windows of a series without a total, one such
 * series for each epoch.
 */
#ifndef STORE_DB_PORTIONS_H
#define STORE_DB_PORTIONS_H

#include "store/db/writer.h"

/* Replace the content of `portions`: keys are epochs, and values series ids. */
enum ctxprof_status db_portions_list(struct db_records *records,
				     uint32_t series, keyed_array *portions,
				     struct ctxprof_error *err);

/* The series id for an epoch's portions, which is assigned if need be. */
enum ctxprof_status db_portion_intern(struct db_txn *txn, uint32_t series,
				      uint32_t epoch, uint32_t *id,
				      struct ctxprof_error *err);

/* Make what a window holds its first portion, unless it is split already. */
enum ctxprof_status db_window_split(struct db_txn *txn, uint32_t series,
				    struct db_sum *sum,
				    struct ctxprof_error *err);

/* Remove a window with its portions, and outdate its series' total. */
enum ctxprof_status db_window_remove(struct db_txn *txn, uint32_t series,
				     const struct db_sum *sum,
				     struct ctxprof_error *err);

/* Make one window of all the `count` hours that a series has in a day. */
enum ctxprof_status db_hours_roll(struct db_txn *txn,
				  const struct db_stored_series *series,
				  struct db_sum *hours, size_t count,
				  struct ctxprof_error *err);

#endif
