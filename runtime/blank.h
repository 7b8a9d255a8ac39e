/*
 * Making a fork cost what the child does, and not what its parent has counted.
 *
 * A child's counters start at zero, and zeroing them copies every page of a
 * tree. So before its first fork, the thread of a large tree writes a blank
 * copy of its full blocks to a file in memory. Each child maps that privately
 * in their place. The kernel then also knows which pages the child has changed,
 * and a dump need read only those.
 *
 * Only the tree's own thread may call these. If any step fails, the child
 * zeroes and reads the whole tree.
 */
#ifndef RUNTIME_BLANK_H
#define RUNTIME_BLANK_H

#include "runtime/tree.h"

/* Before a fork. */
void rt_blank_prepare(struct rt_tree *tree);

/* The first block that has no blank. */
struct raw_live_block *rt_blank_end(const struct rt_tree *tree);

/* Whether a block that has one lies in this chunk. */
bool rt_blank_is_in(const struct rt_tree *tree, const struct rt_chunk *chunk);

/* In the child: rt_tree_restart(), by way of the blanks. */
void rt_blank_restart(struct rt_tree *tree);

/* The blocks are no longer mapped from their blanks. Any thread may say so. */
void rt_blank_displace(void);

/* As rt_tree_sum(), but it may leave out nodes that have no counts. */
bool rt_blank_sum(const struct rt_tree *tree, struct raw_live_scan *scan);

#endif
