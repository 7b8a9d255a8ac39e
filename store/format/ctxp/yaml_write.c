/* Writing the YAML form of CTXP, laid out as llvm-ctxprof-util does. */
#include "store/format/contextual.h"

#include <inttypes.h>

/* What has been written of a context, or of the whole. */
struct yaml_level {
	int indent;
	uint32_t sites; /* begun so far */
	unsigned lists; /* a bit for each kind of child that has its key */
};

/* Writes all before a context's first field, and gives the indent of that. */
static int begin_item(struct yaml_level *parent, const struct node *node,
		      FILE *out)
{
	static const char *const keys[] = {
		[NODE_ROOT] = "Contexts",
		[NODE_FLAT] = "FlatProfiles",
		[NODE_UNHANDLED] = "Unhandled",
		[NODE_CALL] = "Callsites",
	};
	const int indent = parent->indent;

	if (!(parent->lists & 1U << node->kind))
		(void)fprintf(out, "%*s%s:\n", indent, "", keys[node->kind]);
	parent->lists |= 1U << node->kind;
	if (node->kind != NODE_CALL) {
		(void)fprintf(out, "%*s  - ", indent, "");
		return indent + 4;
	}
	for (; parent->sites < node->site; parent->sites++)
		(void)fprintf(out, "%*s  - [  ]\n", indent, "");
	(void)fprintf(out, "%*s  %c - ", indent, "",
		      parent->sites == node->site ? '-' : ' ');
	parent->sites = node->site + 1;
	return indent + 6;
}

static void write_fields(const struct walk *walk, const struct format_fit *fit,
			 int indent, FILE *out)
{
	const uint64_t *cells = walk_cells(walk);

	(void)fprintf(out, "Guid:            %" PRIu64 "\n",
		      node_guid(&walk->path, walk->node));
	if (walk->node->kind == NODE_ROOT)
		(void)fprintf(out, "%*sTotalRootEntryCount: %" PRIu64 "\n",
			      indent, "", format_fit_total(fit, walk));
	(void)fprintf(out, "%*sCounters:        [ %" PRIu64, indent, "",
		      cells[0]);
	for (uint32_t i = 1; i < walk->width; i++)
		(void)fprintf(out, ", %" PRIu64, cells[i]);
	(void)fputs(" ]\n", out);
}

enum ctxprof_status ctxp_yaml_write(const struct tape *fitted,
				    const struct format_fit *fit, FILE *out,
				    struct ctxprof_error *err)
{
	struct yaml_level whole = { 0 };
	struct walk walk;

	walk_start(&walk, fitted, 0, sizeof(whole));
	while (!ferror(out) && walk_next(&walk)) {
		struct yaml_level *level = walk_note(&walk, walk.depth);

		if (!node_is_context(walk.node))
			continue;
		level->indent = begin_item(walk.depth ? level - 1 : &whole,
					   walk.node, out);
		write_fields(&walk, fit, level->indent, out);
	}
	return walk_end(&walk, true, err);
}
