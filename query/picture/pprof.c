/*
 * pprof's profile.proto. Each line of a function is one location, and
 * each frame that counts anything is one sample.
 */
#include "query/picture/frames.h"
#include "query/picture/protobuf.h"

#include <sys/param.h>

/* Field numbers, by message. */
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT = 2
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUE = 2,
	SAMPLE_LABEL = 3
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT = 2
};
enum {
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_BUILD = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILES = 8,
	MAPPING_HAS_LINES = 9,
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
	FUNCTION_LINE = 5,
};

#define ONLY_MAPPING 1

/* The sample types. The last is there only if cost is known. */
static const struct {
	const char *name;
	enum picture_measure measure;
} types[] = {
	{ "entries", PICTURE_ENTRIES },
	{ "counts", PICTURE_SUM },
	{ "cost", PICTURE_COST },
};

struct pprof {
	struct picture_frames frames;
	struct protobuf stream;
	struct buffer outer, inner; /* messages under construction */
	uint64_t strings;
	size_t type_count;
	struct key_map locations;     /* by function and line */
	uint64_t base_key, base_text; /* the label of a baseline's samples */
};

/* Adds to the string table, and gives the position there. */
static uint64_t add_string(struct pprof *pprof, const char *text)
{
	protobuf_bytes(&pprof->stream.message, PROFILE_STRING, text,
		       strlen(text));
	return pprof->strings++;
}

static void add_message(struct pprof *pprof, unsigned field)
{
	protobuf_nest(&pprof->stream.message, field, &pprof->outer);
}

static void add_sample_type(struct pprof *pprof, const char *name,
			    enum picture_measure measure)
{
	const uint64_t string = add_string(pprof, name);

	protobuf_number(&pprof->outer, TYPE_NAME, string);
	protobuf_number(&pprof->outer, TYPE_UNIT, add_string(pprof, "count"));
	add_message(pprof, PROFILE_SAMPLE_TYPE);
	if (measure == pprof->frames.measure)
		protobuf_number(&pprof->stream.message,
				PROFILE_DEFAULT_SAMPLE_TYPE, string);
}

static void add_header(struct pprof *pprof, const struct profile *profile)
{
	struct buffer *message = &pprof->stream.message;
	const struct stats *stats = &profile->stats;

	add_string(pprof, "");
	pprof->type_count = ARRAY_LENGTH(types) - !pprof->frames.with_lines;
	for (size_t i = 0; i < pprof->type_count; i++)
		add_sample_type(pprof, types[i].name, types[i].measure);
	protobuf_number(message, PROFILE_COMMENT,
			add_string(pprof, "ctxprof: " PICTURE_CAVEAT));
	protobuf_number(message, PROFILE_TIME, stats->first);
	protobuf_number(message, PROFILE_DURATION, stats->last - stats->first);

	/* Without this, pprof goes looking for a binary to take names from. */
	protobuf_number(&pprof->outer, MAPPING_ID, ONLY_MAPPING);
	protobuf_number(&pprof->outer, MAPPING_FILE,
			add_string(pprof, profile->series.service));
	protobuf_number(&pprof->outer, MAPPING_BUILD,
			add_string(pprof, profile->series.build));
	protobuf_number(&pprof->outer, MAPPING_HAS_FUNCTIONS, true);
	protobuf_number(&pprof->outer, MAPPING_HAS_FILES,
			pprof->frames.with_lines);
	protobuf_number(&pprof->outer, MAPPING_HAS_LINES,
			pprof->frames.with_lines);
	add_message(pprof, PROFILE_MAPPING);

	pprof->base_key = add_string(pprof, "pprof::base");
	pprof->base_text = add_string(pprof, "true");
}

static void add_function(struct pprof *pprof,
			 const struct picture_frame_function *function)
{
	struct buffer *outer = &pprof->outer;
	const struct query_location at = function->definition;
	char path[PATH_MAX];

	if (!function->drawn)
		return;
	/* No symbol: pprof abridges a name that is equal to it. */
	protobuf_number(outer, FUNCTION_ID, function->id);
	protobuf_number(outer, FUNCTION_NAME,
			add_string(pprof, function->label));
	if (at.file) {
		protobuf_number(
			outer, FUNCTION_FILE,
			add_string(pprof, query_whole_path(path, at.directory,
							   at.file)));
		protobuf_number(outer, FUNCTION_LINE, at.line);
	}
	add_message(pprof, PROFILE_FUNCTION);
}

/* Gives the id of a frame's location, which it adds if that is new. */
static uint32_t add_location(struct pprof *pprof, const struct walk *walk)
{
	const uint32_t line = walk->node->site;
	const uint64_t key = (uint64_t)line << 32 | walk->node->target;
	uint32_t id = key_map_get(&pprof->locations, key);
	struct buffer *outer = &pprof->outer;

	if (id != NO_INDEX)
		return id;
	id = (uint32_t)pprof->locations.entries.count + 1;
	pprof->stream.message.failed |=
		!key_map_put(&pprof->locations, key, id);
	protobuf_number(outer, LOCATION_ID, id);
	protobuf_number(outer, LOCATION_MAPPING, ONLY_MAPPING);
	protobuf_number(&pprof->inner, LINE_FUNCTION,
			picture_frames_function(&pprof->frames, walk)->id);
	if (line)
		protobuf_number(&pprof->inner, LINE_NUMBER, line);
	protobuf_nest(outer, LOCATION_LINE, &pprof->inner);
	add_message(pprof, PROFILE_LOCATION);
	return id;
}

/* Values are signed, and a baseline's are negative. */
static void add_sample(struct pprof *pprof, struct bytes stack,
		       const uint64_t counts[PICTURE_MEASURES], bool baseline)
{
	if (!counts_sum(counts, PICTURE_MEASURES))
		return;
	protobuf_bytes(&pprof->outer, SAMPLE_LOCATIONS, stack.data, stack.size);
	for (size_t i = 0; i < pprof->type_count; i++) {
		const uint64_t value = MIN(counts[types[i].measure], INT64_MAX);

		protobuf_number(&pprof->outer, SAMPLE_VALUE,
				baseline ? -value : value);
	}
	if (baseline) {
		protobuf_number(&pprof->inner, LABEL_KEY, pprof->base_key);
		protobuf_number(&pprof->inner, LABEL_TEXT, pprof->base_text);
		protobuf_nest(&pprof->outer, SAMPLE_LABEL, &pprof->inner);
	}
	add_message(pprof, PROFILE_SAMPLE);
}

/*
 * A sample lists its locations from the leaf up, so the encoded stack grows
 * downwards from the end of a buffer, and each frame adds only its own.
 */
static enum ctxprof_status add_samples(struct pprof *pprof,
				       struct ctxprof_error *err)
{
	const struct picture_frames *frames = &pprof->frames;
	uint8_t room[PICTURE_FRAMES_LEVELS * VARINT_SIZE];
	size_t sizes[PICTURE_FRAMES_LEVELS] = { 0 }; /* the stack, by depth */
	struct walk walk;

	walk_start(&walk, &frames->tape, 0, 0);
	while (protobuf_drain(&pprof->stream) && walk_next(&walk)) {
		uint64_t now[PICTURE_MEASURES], before[PICTURE_MEASURES];
		uint8_t id[VARINT_SIZE];
		struct bytes stack;
		size_t length;

		if (!walk.depth)
			continue;
		for (enum picture_measure i = 0; i < PICTURE_MEASURES; i++) {
			now[i] = picture_frames_own(frames, &walk,
						    PICTURE_FRAME_NOW, i);
			before[i] = picture_frames_baseline(frames, &walk, i);
		}
		length = (size_t)(varint_store(id, add_location(pprof, &walk)) -
				  id);
		stack.size = sizes[walk.depth] = sizes[walk.depth - 1] + length;
		stack.data =
			memcpy(room + sizeof(room) - stack.size, id, length);
		add_sample(pprof, stack, now, false);
		add_sample(pprof, stack, before, true);
	}
	return walk_end(&walk, true, err);
}

enum ctxprof_status picture_pprof_write(const struct tape *tape,
					const struct picture_options *options,
					FILE *out, struct ctxprof_error *err)
{
	struct pprof pprof = { 0 };
	const struct picture_frames *frames = &pprof.frames;
	enum ctxprof_status status;

	status = picture_frames_init(&pprof.frames, tape, options, true, err);
	if (status)
		goto done;
	status = protobuf_init(&pprof.stream, out, err);
	if (status)
		goto done;
	add_header(&pprof, &tape->profile);
	for (size_t i = 0;
	     i < frames->functions.count && protobuf_drain(&pprof.stream); i++)
		add_function(&pprof,
			     &frames->functions.items[frames->ranked[i]]);
	status =
		add_samples(&pprof, err) ?: protobuf_finish(&pprof.stream, err);
done:
	key_map_release(&pprof.locations);
	buffer_release(&pprof.outer);
	buffer_release(&pprof.inner);
	protobuf_release(&pprof.stream);
	picture_frames_release(&pprof.frames);
	return status;
}
