#include "ingest/nats/shards.h"

#include "base/cli/log.h"
#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <xxhash.h>

/* Agents still have whatever is older. */
#define MAX_AGE HOUR

/*
 * Shorter than an agent's wait for a receipt: a repeat that the stream swallows
 * brings none.
 */
#define DUPLICATE_WINDOW (2 * SECOND)
#define REDELIVERY_WAIT (4 * SECOND)

enum {
	REPLICAS = 3,
	MAX_MESSAGE = 1 << 20,
	MAX_UNACKNOWLEDGED = 256, /* of one shard */
};

unsigned nats_shard_of(const struct series *series)
{
	const uint64_t service =
		XXH3_64bits(series->service, strlen(series->service));

	return XXH3_64bits_withSeed(series->build, strlen(series->build),
				    service) %
	       INGEST_SHARDS;
}

static natsStatus create_stream(jsStreamInfo **info, jsCtx *stream,
				bool large_cluster)
{
	const char *subjects = NATS_SUBJECTS;
	jsStreamConfig config;
	jsErrCode code = 0;
	natsStatus status;

	jsStreamConfig_Init(&config);
	config.Name = NATS_STREAM;
	config.Subjects = &subjects;
	config.SubjectsLen = 1;
	config.Retention = js_WorkQueuePolicy;
	config.Storage = js_FileStorage;
	config.Discard = js_DiscardNew;
	config.MaxMsgSize = MAX_MESSAGE;
	config.MaxAge = MAX_AGE;
	config.Duplicates = DUPLICATE_WINDOW;
	config.Replicas = REPLICAS;
	status = js_AddStream(info, stream, &config, NULL, &code);
	if (code == JSStreamReplicasNotSupportedErr)
		config.Replicas = 1; /* the server is no part of a cluster */
	else if (!large_cluster && (code == JSClusterNoPeersErr ||
				    code == JSInsufficientResourcesErr))
		config.Replicas = 2;
	else
		return status;
	return js_AddStream(info, stream, &config, NULL, NULL);
}

/* One that exists is left as it is: its operator may have tuned it. */
static enum ctxprof_status secure_stream(const struct nats_shards *shards,
					 jsCtx *stream, bool *empty,
					 struct ctxprof_error *err)
{
	jsStreamInfo *info = NULL;
	natsStatus status =
		js_GetStreamInfo(&info, stream, NATS_STREAM, NULL, NULL);
	bool work_queue;

	if (status == NATS_NOT_FOUND)
		status = create_stream(&info, stream, shards->large_cluster);
	TRY(nats_check(status, "set up the stream " NATS_STREAM, err));
	work_queue = info->Config->Retention == js_WorkQueuePolicy;
	*empty = !info->State.Msgs;
	jsStreamInfo_Destroy(info);
	if (!work_queue)
		return fail(err, CTXPROF_USAGE,
			    "the NATS stream " NATS_STREAM
			    " must have work queue retention");
	return CTXPROF_OK;
}

/* The name of the shard's consumer, or NULL. `*store` is its end. */
static const char *find_consumer(const jsConsumerNamesList *names,
				 unsigned shard, const char **store)
{
	char prefix[16];
	const size_t length = (size_t)snprintf(prefix, sizeof(prefix),
					       NATS_CONSUMER, shard, "");

	for (int i = 0; names && i < names->Count; i++) {
		if (!strncmp(names->List[i], prefix, length)) {
			*store = names->List[i] + length;
			return names->List[i];
		}
	}
	return NULL;
}

static natsStatus create_consumer(const struct nats_shards *shards,
				  jsCtx *stream, unsigned shard)
{
	char name[NATS_SUBJECT_SIZE], filter[NATS_SUBJECT_SIZE], shared[24];
	jsConsumerConfig config;

	(void)snprintf(shared, sizeof(shared), "%" PRIu64,
		       shards->shared_before);
	(void)snprintf(name, sizeof(name), NATS_CONSUMER, shard, shards->store);
	(void)snprintf(filter, sizeof(filter), NATS_SHARD, shard);
	jsConsumerConfig_Init(&config);
	config.Durable = name;
	config.Description = shared;
	config.FilterSubject = filter;
	config.DeliverPolicy = js_DeliverAll;
	config.AckPolicy = js_AckExplicit;
	config.AckWait = REDELIVERY_WAIT;
	config.MaxAckPending = MAX_UNACKNOWLEDGED;
	return js_AddConsumer(NULL, stream, NATS_STREAM, &config, NULL, NULL);
}

static enum ctxprof_status check_owners(const struct nats_shards *shards,
					const jsConsumerNamesList *names,
					struct ctxprof_error *err)
{
	for (unsigned shard = 0; shard < INGEST_SHARDS; shard++) {
		const char *owner;

		if (shards->wanted >> shard & 1 &&
		    find_consumer(names, shard, &owner) &&
		    strcmp(owner, shards->store))
			return fail(
				err, CTXPROF_USAGE,
				"shard %u belongs to the store %s; choose "
				"others with --shards, or retire that store "
				"and give --take-shards",
				shard, owner);
	}
	return CTXPROF_OK;
}

/*
 * Learns until when other stores have had a shard; its consumer's description
 * hands that on. Release 0.1.0 created consumers that push, and they cannot be
 * changed.
 */
static natsStatus inspect(struct nats_shards *shards, jsCtx *stream,
			  const char *name, bool ours, bool *pushing)
{
	jsConsumerInfo *info = NULL;
	const natsStatus status = js_GetConsumerInfo(&info, stream, NATS_STREAM,
						     name, NULL, NULL);
	uint64_t shared = 0;

	if (status)
		return status;
	*pushing = info->Config->DeliverSubject;
	if (!ours && info->Delivered.Consumer)
		shared = ((uint64_t)info->Delivered.Last ?: clock_now()) +
			 SECOND;
	else if (info->Config->Description)
		(void)parse_u64(span_of(info->Config->Description), &shared);
	shards->shared_before = MAX(shards->shared_before, shared);
	jsConsumerInfo_Destroy(info);
	return status;
}

static enum ctxprof_status secure_shard(struct nats_shards *shards,
					jsCtx *stream,
					const jsConsumerNamesList *names,
					unsigned shard,
					struct ctxprof_error *err)
{
	const char *owner, *name = find_consumer(names, shard, &owner);
	const bool ours = name && !strcmp(owner, shards->store);
	bool pushing = false;

	if (!(shards->wanted >> shard & 1))
		return ours ? fail(err, CTXPROF_USAGE,
				   "shard %u belongs to this store "
				   "until another takes it; include it "
				   "in --shards",
				   shard)
			    : CTXPROF_OK;
	if (name && (!ours || !shards->secured))
		TRY(nats_check(inspect(shards, stream, name, ours, &pushing),
			       "look at a shard", err));
	if (ours && !pushing)
		return CTXPROF_OK;
	if (name)
		TRY(nats_check(js_DeleteConsumer(stream, NATS_STREAM, name,
						 NULL, NULL),
			       "take a shard", err));
	if (name && !ours)
		cli_log("took shard %u from the store %s", shard, owner);
	return nats_check(create_consumer(shards, stream, shard),
			  "create a shard's consumer", err);
}

enum ctxprof_status nats_shards_secure(struct nats_shards *shards,
				       const struct nats_link *link,
				       struct ctxprof_error *err)
{
	jsCtx *stream = link->stream;
	jsConsumerNamesList *names = NULL;
	enum ctxprof_status status = CTXPROF_OK;
	natsStatus listed;
	bool empty;

	TRY(secure_stream(shards, stream, &empty, err));
	listed = js_ConsumerNames(&names, stream, NATS_STREAM, NULL, NULL);
	if (listed != NATS_NOT_FOUND)
		status = nats_check(listed, "list the shards", err);
	if (!status && !shards->take)
		status = check_owners(shards, names, err);
	for (unsigned shard = 0; !status && shard < INGEST_SHARDS; shard++)
		status = secure_shard(shards, stream, names, shard, err);
	if (!status) {
		shards->take = false;
		shards->secured = true;
	}
	for (unsigned shard = 0; !status && !empty && shard < INGEST_SHARDS;
	     shard++) {
		const char *owner;

		/* Trouble with these is no reason to stop serving our own. */
		if (!(shards->wanted >> shard & 1) &&
		    nats_evict(&shards->eviction, link, shard,
			       find_consumer(names, shard, &owner)))
			break;
	}
	jsConsumerNamesList_Destroy(names);
	return status;
}
