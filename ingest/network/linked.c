/* The network, in the executable that has it. */
#include "ingest/network/network.h"
#include "ingest/push/push.h"
#include "ingest/server/server.h"

enum ctxprof_status ctxprof_network_load(const struct ctxprof_network **out,
					 struct ctxprof_error *err)
{
	static const struct ctxprof_network network = {
		.server_start = ctxprof_server_start,
		.server_stop = ctxprof_server_stop,
		.push = ctxprof_push,
	};

	(void)err;
	*out = &network;
	return CTXPROF_OK;
}
