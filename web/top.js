// The view of the hottest functions or contexts.

import {fill, h, problem, searchBox} from "./dom.js";
import {counted} from "./format.js";
import {functionLink, pathColumn} from "./names.js";
import {amended, current, remember} from "./route.js";
import {countColumn, meterColumn, moreLink, rankedTable} from "./table.js";

const DIVERGENCE = "Functions that behave differently from context to " +
	"context, which is where a contextual profile pays.";

function columns({by, contexts, functions}) {
	const rows = contexts ?? functions;

	return [
		by === "divergence" && {
			...meterColumn("Divergence", rows, "divergence"),
			by,
		},
		by === "divergence" && countColumn("Contexts", "contexts"),
		meterColumn("Share", rows, "share"),
		{
			...countColumn("Counts", "sum"),
			by: "sum",
			hint: "The sum of its own counters",
		},
		rows[0]?.entries != null && {
			...countColumn("Entries", "entries"),
			by: "entries",
		},
		contexts ? pathColumn("Context", rows)
				 : {title: "Function", kind: "wide", cell: functionLink},
	].filter(Boolean);
}

async function ranking(ask) {
	const {by, contexts, filter, limit = 100} = current().parameters;
	const answer = await ask("top", {by, contexts, filter, limit});
	const rows = answer.contexts ?? answer.functions;
	const noun = contexts ? "context" : "function";

	return [
		by === "divergence" && h("p.note", DIVERGENCE),
		rankedTable(columns(answer), rows, answer.by),
		moreLink(rows.length, answer.matched) ||
			(rows.length > 0 && h("p.note", counted(rows.length, noun))),
	];
}

function tabs() {
	const {by, contexts} = current().parameters;
	const divergence = !contexts && by === "divergence";

	function tab(name, ariaCurrent, changes) {
		const href = amended({contexts: "", by: "", limit: "", ...changes});

		return h("a", {href, name, ariaCurrent}, name);
	}

	return [
		tab("Functions", !contexts && !divergence),
		tab("Contexts", Boolean(contexts), {contexts: 1}),
		tab("Divergence", divergence, {by: "divergence"}),
	];
}

export async function topView({ask, parameters}) {
	const results = h("div", {id: "top"}, await ranking(ask));
	const switcher = h("nav.switch", tabs());

	// Answers may overtake one another.
	async function search(filter) {
		remember({filter, limit: ""});
		fill(switcher, tabs());
		const content = await ranking(ask).catch(problem);

		if ((current().parameters.filter ?? "") === filter)
			fill(results, content);
	}

	return [
		h(
			"div.toolbar",
			switcher,
			searchBox("Search names", parameters.filter, search),
		),
		results,
	];
}
