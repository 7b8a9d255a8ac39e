/* Writing the YAML form of CTXP, laid out as llvm-ctxprof-util does. */
#include "store/format/contextual.h"

#include <inttypes.h>

struct yaml_writer {
	const struct profile *profile;
	const struct format_fit *fit;
	FILE *out;
};

static void write_context(const struct yaml_writer *writer, uint32_t position,
			  int indent);

/* Writes the children of one kind as a list under `key`, if there are any. */
static void write_list(const struct yaml_writer *writer, const char *key,
		       uint32_t parent, enum node_kind kind, int indent)
{
	each_child(child, writer->profile, parent) {
		if (writer->profile->nodes.items[child].kind != kind)
			continue;
		if (key)
			(void)fprintf(writer->out, "%*s%s:\n", indent, "", key);
		key = NULL;
		(void)fprintf(writer->out, "%*s  - ", indent, "");
		write_context(writer, child, indent + 4);
	}
}

static void write_callsites(const struct yaml_writer *writer, uint32_t parent,
			    int indent)
{
	uint32_t sites = 0; /* begun so far */

	each_child(child, writer->profile, parent) {
		const struct node *node = &writer->profile->nodes.items[child];

		if (node->kind != NODE_CALL)
			continue;
		if (!sites)
			(void)fprintf(writer->out, "%*sCallsites:\n", indent,
				      "");
		for (; sites < node->site; sites++)
			(void)fprintf(writer->out, "%*s  - [  ]\n", indent, "");
		(void)fprintf(writer->out, "%*s  %c - ", indent, "",
			      sites == node->site ? '-' : ' ');
		sites = node->site + 1;
		write_context(writer, child, indent + 6);
	}
}

/* The first line is indented already. Recurses no deeper than clang will. */
static void write_context(const struct yaml_writer *writer, uint32_t position,
			  int indent)
{
	const struct profile *profile = writer->profile;
	const struct node *node = &profile->nodes.items[position];
	const uint64_t *cells = node_cells(profile, node);

	(void)fprintf(writer->out, "Guid:            %" PRIu64 "\n",
		      node_guid(profile, node));
	if (node->kind == NODE_ROOT)
		(void)fprintf(writer->out,
			      "%*sTotalRootEntryCount: %" PRIu64 "\n", indent,
			      "",
			      format_fit_total(writer->fit, profile, position));
	(void)fprintf(writer->out, "%*sCounters:        [ %" PRIu64, indent, "",
		      cells[0]);
	for (uint32_t i = 1; i < node_width(profile, node); i++)
		(void)fprintf(writer->out, ", %" PRIu64, cells[i]);
	(void)fputs(" ]\n", writer->out);
	write_list(writer, "Unhandled", position, NODE_UNHANDLED, indent);
	write_callsites(writer, position, indent);
}

enum ctxprof_status ctxp_yaml_write(const struct profile *fitted,
				    const struct format_fit *fit, FILE *out,
				    struct ctxprof_error *err)
{
	const struct yaml_writer writer = { fitted, fit, out };

	(void)err;
	write_list(&writer, "Contexts", NO_INDEX, NODE_ROOT, 0);
	write_list(&writer, "FlatProfiles", NO_INDEX, NODE_FLAT, 0);
	return CTXPROF_OK;
}
