// The hottest functions or contexts, and the functions whose contexts differ.

import {ask} from "../answers.js";
import {isContextual, selectedSeries} from "../catalog.js";
import {branchContexts} from "../contexts.js";
import {h, note, searchBox, section, switcher} from "../dom.js";
import {counted} from "../format.js";
import {briefPlace, functionColumn, pathColumn} from "../names.js";
import {panel} from "../panel.js";
import {amend, link, parameter} from "../route.js";
import {countColumn, meterColumn, ranking, rowLimit, table} from "../table.js";

const ROWS = 100;

const searched = () => parameter("filter").trim();
const hasContexts = () => selectedSeries().some(isContextual);

function branchCell({guid, branch}) {
	return (
		branch &&
		h(
			"a",
			link({guid, ...branchContexts(branch)}, "function"),
			`${branch.most.taken.toFixed(0)}% vs ${
				branch.least.taken.toFixed(
					0,
				)}%`,
			briefPlace(branch.file, branch.line),
		)
	);
}

function divergence() {
	if (!hasContexts())
		return h(
			"p.empty",
			"Divergence compares a function's calling " +
				"contexts, and ordinary profiles have none. Build with ctxprof-cc " +
				"to record them.",
		);
	const {functions: rows, matched: total} = ask("top", {
												  by: "divergence",
												  filter: searched(),
												  "min-share": searched() && 0,
												  limit: rowLimit("top", ROWS),
											  }).value;

	return [
		note(
			"Functions that behave differently from context to context.",
			!searched() &&
				" Those with less than 0.01% of all counts are left out, unless you search.",
		),
		table(
			"top",
			[
				meterColumn("Divergence", rows, "divergence"),
				countColumn("Contexts", "contexts"),
				meterColumn("Share", rows, "share"),
				functionColumn(rows),
				rows.some(row => row.branch) && {
					title: "Branch taken",
					kind: "minor",
					cell: branchCell,
				},
			],
			rows,
			{total},
		),
	];
}

function hottest() {
	const contexts = parameter("contexts"), filter = searched();
	const answer = ask("top", {
					   ...ranking("top", "", ROWS),
					   contexts,
					   filter,
				   }).value;
	const {by, matched: total} = answer;
	const rows = answer.contexts ?? answer.functions;
	const has = name => rows[0]?.[name] != null;
	const own = has("cost") ? {
		...countColumn("Cost", "cost", "cost"),
		hint: contexts
			? "Its own instructions"
			: "The instructions of its source, wherever that was inlined"
	}
							: {
								  ...countColumn("Counts", "sum", "sum"),
								  hint: "The sum of its own counters",
							  };

	return [
		table(
			"top",
			[
				meterColumn("Share", rows, "share"),
				has("weight") &&
					countColumn("With callees", "weight", "weight"),
				own,
				has("entries") && countColumn("Entries", "entries", "entries"),
				contexts ? pathColumn("Context", rows) : functionColumn(rows),
			],
			rows,
			{total, by},
		),
		total > 0 &&
			note(
				`${counted(total, contexts ? "context" : "function")} that ran`,
			),
	];
}

// A search also finds what a ranking has no place for.
function neverRan() {
	const answer = ask("unused", {
					   match: searched(),
					   limit: rowLimit("unused", 20),
				   }).found;

	if (!answer)
		return note(
			"Functions that never ran are not searched: the store lacks this build's function table.",
		);
	const {functions: rows, unused: total, estimate} = answer;

	return (
		total > 0 &&
		section(
			estimate ? "In no sample" : "Never ran",
			null,
			table("unused", [functionColumn(rows)], rows, {total}),
		)
	);
}

export function topView() {
	const contexts = parameter("contexts") !== "";
	const diverging = !contexts && parameter("by") === "divergence";
	const inclusive = parameter("top").endsWith("weight");
	const tab = changes =>
		link({contexts: "", by: "", top: "", "top-rows": "", ...changes});

	return [
		h(
			"div.toolbar",
			switcher({
				Functions: [!contexts && !diverging && !inclusive, tab()],
				"With callees": hasContexts() &&
					[
						!contexts && inclusive,
						tab({top: "-weight"}),
					],
				Contexts: [contexts, tab({contexts: 1})],
				Divergence: [diverging, tab({by: "divergence"})],
			}),
			searchBox(
				"Search names",
				parameter("filter"),
				filter => amend({filter, "top-rows": ""}),
			),
		),
		panel(diverging ? divergence : hottest),
		searched() && panel(neverRan),
	];
}
