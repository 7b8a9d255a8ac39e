// The view of the hottest functions or contexts.

import { fill, h, problem, searchBox } from "./dom.js";
import { counted, percent } from "./format.js";
import { functionLink, pathLink } from "./names.js";
import { amended, current, remember } from "./route.js";
import { countColumn, moreLink, rankedTable, shareColumn } from "./table.js";

export const DIVERGENCE =
	"How far a function's behaviour differs between its contexts";

const SHARE = shareColumn("Share");
const COUNTS = {
	...countColumn("Counts", "sum"),
	by: "sum",
	hint: "The sum of its own counters",
};
const FUNCTION = { title: "Function", kind: "wide", cell: functionLink };

function columns(rows, contexts, by) {
	if (rows[0]?.entries === null)
		return [SHARE, COUNTS, FUNCTION];
	return [
		SHARE,
		COUNTS,
		{ ...countColumn("Entries", "entries"), by: "entries" },
		...contexts ? [
			{ title: "Context", kind: "wide", cell: row => pathLink(row.path) },
		] : [
			{
				title: "Divergence",
				kind: "number",
				by: "divergence",
				hint: `${DIVERGENCE}; worked out when you sort by it`,
				cell: row => by === "divergence" && percent(row.divergence),
			},
			FUNCTION,
		],
	];
}

async function ranking(ask) {
	const { by = "sum", contexts, filter, limit = 100 } = current().parameters;
	const answer = await ask("top", { by, contexts, filter, limit });
	const rows = answer.contexts ?? answer.functions;

	return [
		rankedTable(columns(rows, contexts, by), rows, by),
		moreLink(rows.length, answer.matched) || rows.length > 0 &&
		h("p.note", counted(rows.length, contexts ? "context" : "function")),
	];
}

export async function topView({ ask, parameters }) {
	const results = h("div", { id: "top" }, await ranking(ask));
	const tab = (title, contexts) => h("a", {
		href: amended({ contexts, by: "", limit: "" }),
		name: title,
		ariaCurrent: !contexts === !parameters.contexts,
	}, title);
	const tabs = () => [tab("Functions", ""), tab("Contexts", 1)];
	const switcher = h("nav.switch", tabs());

	// Answers may overtake one another.
	async function search(filter) {
		remember({ filter, limit: "" });
		fill(switcher, tabs());
		const content = await ranking(ask).catch(problem);

		if ((current().parameters.filter ?? "") === filter)
			fill(results, content);
	}

	return [
		h("div.toolbar", switcher,
		  searchBox("Search names", parameters.filter, search)),
		results,
	];
}
