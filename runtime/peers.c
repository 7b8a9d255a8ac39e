#include "runtime/peers.h"

struct rt_peer {
	struct rt_local *local;
	const struct rt_module *module;
	uint64_t loading;
};

static bool is_loaded(const struct rt_peer *peer)
{
	return load_relaxed(&peer->module->loading) == peer->loading;
}

void rt_peers_add(struct rt_tree *tree, const struct rt_call *call)
{
	uint64_t loading = load_relaxed(&call->module->loading);
	uint32_t i = 0;

	/* A module that is gone gives up its place. */
	while (i < tree->peer_count && tree->peers[i].module != call->module &&
	       is_loaded(&tree->peers[i]))
		i++;
	if (i == tree->peer_capacity) {
		struct rt_peer *peers =
			rt_allocate((2 * i + 2) * sizeof(*peers));

		if (!peers)
			return;
		for (uint32_t old = 0; old < i; old++)
			peers[old] = tree->peers[old];
		tree->peers = peers;
		tree->peer_capacity = 2 * i + 2;
	}
	/* Exit unloads modules, whose code may still run. */
	tree->peers[i] = (struct rt_peer){ call->local, call->module,
					   loading ?: UINT64_MAX };
	if (i == tree->peer_count)
		tree->peer_count++;
	call->local->lease = tree->lease;
}

struct rt_edge **rt_peers_claim(struct rt_tree *tree,
				const struct rt_call *call)
{
	struct rt_edge **slot = rt_local_claim(call->local, call->address);
	uint32_t count = tree->peer_count, i = tree->last_peer;

	if (slot || count < 2)
		return slot;
	for (uint32_t left = count; left--; i++) {
		const struct rt_peer *peer;

		i = i < count ? i : 0;
		peer = &tree->peers[i];
		if (is_loaded(peer) &&
		    (slot = rt_local_claim(peer->local, call->address))) {
			tree->last_peer = i;
			break;
		}
	}
	return slot;
}

void rt_peers_set_weight(const struct rt_tree *tree, uint32_t weight)
{
	rt_local.weight = weight;
	rt_local.counting = weight;
	for (uint32_t i = 0; i < tree->peer_count; i++)
		if (is_loaded(&tree->peers[i]))
			tree->peers[i].local->counting = weight;
}
