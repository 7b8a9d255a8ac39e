/*
 * A configuration server on LibYAML; see workload.h for its arguments. Each
 * request builds a document from the seed, writes it as text and parses that.
 */
#include <stdbool.h>
#include <yaml.h>

#include "workload.h"

static int check(int result)
{
	if (!result)
		abort();
	return result;
}

static int add_scalar(yaml_document_t *document, uint64_t *state, bool is_key)
{
	static const char letters[] = "etaoinshrdlucmfw0123456789    :#'\n";
	static const yaml_scalar_style_t styles[] = {
		YAML_SINGLE_QUOTED_SCALAR_STYLE,
		YAML_DOUBLE_QUOTED_SCALAR_STYLE,
		YAML_LITERAL_SCALAR_STYLE,
		YAML_FOLDED_SCALAR_STYLE,
	};
	uint64_t choice = next_random(state);
	bool plain = is_key || choice % 3;
	int length = 2 + (int)((choice >> 8) % (plain ? 9 : 60));
	yaml_char_t text[64];

	for (int i = 0; i < length; i++)
		text[i] = (yaml_char_t)
			letters[next_random(state) %
				(plain ? 26 : sizeof(letters) - 1)];
	return check(yaml_document_add_scalar(
		document, NULL, text, length,
		plain ? YAML_ANY_SCALAR_STYLE : styles[(choice >> 32) % 4]));
}

/* The first node that is added becomes the root, here always a collection. */
static int add_node(yaml_document_t *document, uint64_t *state, int depth)
{
	uint64_t choice = next_random(state);
	uint64_t size = 2 + (choice >> 8) % 6;
	bool flow = depth == 1 && (choice >> 32) % 2;
	int node;

	if (!depth || (depth < 3 && choice % 5 < 2))
		return add_scalar(document, state, false);
	if (choice % 5 == 2) {
		node = check(yaml_document_add_sequence(
			document, NULL,
			flow ? YAML_FLOW_SEQUENCE_STYLE
			     : YAML_BLOCK_SEQUENCE_STYLE));
		while (size--)
			check(yaml_document_append_sequence_item(
				document, node,
				add_node(document, state, depth - 1)));
		return node;
	}
	node = check(yaml_document_add_mapping(
		document, NULL,
		flow ? YAML_FLOW_MAPPING_STYLE : YAML_BLOCK_MAPPING_STYLE));
	while (size--) {
		int key = add_scalar(document, state, true);

		check(yaml_document_append_mapping_pair(
			document, node, key,
			add_node(document, state, depth - 1)));
	}
	return node;
}

uint64_t handle_request(uint64_t request);

__attribute__((noinline)) uint64_t handle_request(uint64_t request)
{
	unsigned char text[1 << 17];
	yaml_document_t document;
	yaml_emitter_t emitter;
	yaml_parser_t parser;
	size_t size = 0;
	uint64_t nodes;

	check(yaml_document_initialize(&document, NULL, NULL, NULL, 1, 1));
	add_node(&document, &request, 3);
	check(yaml_emitter_initialize(&emitter));
	yaml_emitter_set_output_string(&emitter, text, sizeof(text), &size);
	check(yaml_emitter_dump(&emitter, &document));
	check(yaml_emitter_close(&emitter));
	yaml_emitter_delete(&emitter);

	check(yaml_parser_initialize(&parser));
	yaml_parser_set_input_string(&parser, text, size);
	check(yaml_parser_load(&parser, &document));
	nodes = (uint64_t)(document.nodes.top - document.nodes.start);
	yaml_document_delete(&document);
	yaml_parser_delete(&parser);
	return size + nodes;
}

static void *serve(void *argument)
{
	struct job *job = argument;

	for (uint64_t i = 0; i < job->requests; i++)
		job->digest = job->digest * 31 +
			      handle_request(next_random(&job->seed));
	return NULL;
}

int main(int argc, char **argv)
{
	return run_jobs(argc, argv, serve);
}
