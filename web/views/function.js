// One function: its source, callers and callees, contexts and history.

import {ask} from "../answers.js";
import {isContextual} from "../catalog.js";
import {buildChart} from "../charts.js";
import {
	branchContexts,
	chooser,
	chosen,
	chosenPaths,
	chosenRemark,
	chosenSides,
} from "../contexts.js";
import {figures, h, note, section, switcher, tag} from "../dom.js";
import {flameGraph} from "../flame.js";
import {count, counted, percent, unit} from "../format.js";
import {counterListing, listing} from "../listing.js";
import {
	briefPlace,
	functionLink,
	pathColumn,
	pathText,
	place,
} from "../names.js";
import {panel} from "../panel.js";
import {amend, current, go, link, parameter} from "../route.js";
import {
	countColumn,
	meterColumn,
	ranking,
	rowLimit,
	table,
	wholeTable,
} from "../table.js";

const LEVELS = 8; // of each flame graph
const WINDOWS = 200;

const about = (verb, more) => ask(verb, {guid: parameter("guid"), ...more});
const askShapes = () => about("function", ranking("contexts", "weight", 10));

export function title(one) {
	const names = new Set([one.display, one.name, one.guid]);

	document.title = `${one.short} · ctxprof`;
	names.delete(one.short);
	return [
		h("h1", one.short),
		h(
			"p.symbols",
			one.file && h("code", place(one.file, one.line)),
			[...names].map(text => text && h("code", text)),
		),
	];
}

function finding(branch) {
	const [most, least] = [branch.most, branch.least].map(
		side => side.taken.toFixed(0),
	);
	const text = `The branch at ${place(branch.file, branch.line)} is taken ` +
		`${most}% of the time in one context, and ${least}% in another.`;

	return h("p.finding", h("a", link(branchContexts(branch)), text));
}

function shapeFigures(shape, i, {length}) {
	const contextual = isContextual(shape);
	const {branch} = shape;

	return [
		figures({
			Version: length > 1 ? `${i + 1} of ${length}` : null,
			Entries: count(shape.entries),
			[shape.context_count ? "Cost with inlined code" : "Cost"]:
				count(shape.cost),
			Counts: shape.cost == null ? count(shape.sum) : null,
			"With callees": shape.context_count > 0 ? count(shape.weight)
													: null,
			Contexts: contextual ? count(shape.context_count) : null,
			Divergence: shape.context_count > 1 ? percent(shape.divergence)
												: null,
			Kind: contextual ? null : shape.kind,
			Hash: length > 1 && shape.hash ? h("code", shape.hash) : null,
		}),
		shape.never_ran &&
			note(shape.estimate ? "It is in no sample." : "It never ran."),
		branch && finding(branch),
	];
}

// Without a source map there are only the counters' numbers.
function counters(shapes) {
	const sides = shape => Object.fromEntries([
		["All", shape.counters],
		...chosen().flatMap(
			([letter, path]) =>
				shape.contexts
					.filter(context => pathText(context.path) === path)
					.map(context => [letter, context.counters]),
		),
	]);
	const unlisted = chosen().filter(
		([letter]) => !shapes.some(shape => letter in sides(shape)),
	);

	return section(
		"Counters",
		"Only a build by ctxprof-cc tells their lines.",
		unlisted.map(
			([letter]) =>
				note(`Context ${letter} is not among those listed below.`),
		),
		shapes.map(shape => counterListing(sides(shape))),
	);
}

// The branch that differs most may be another function's, inlined into this
// one.
function inlinedBranch({branch}, {lines}) {
	const {a, b} = current().parameters;

	return (
		branch &&
		!lines.some(
			one => one.file === branch.file && one.line === branch.line,
		) &&
		note(
			"Clang inlined the code at ",
			h(
				"a",
				link({a, b, file: branch.file, line: branch.line}, "file"),
				place(branch.file, branch.line),
			),
			" into this function.",
		)
	);
}

function source(shapes) {
	const lines = more => about("source", {"all-lines": 1, limit: 0, ...more});
	const [paths, titles] = chosenSides();

	if (!isContextual(shapes[0])) return counters(shapes);
	const callees = about("callees", {limit: 0});
	const answer = lines(paths).found;

	if (!answer && !lines().found) return counters(shapes);
	return section(
		"Source",
		chosenRemark() || (shapes.some(shape => shape.context_count > 1) && "In all contexts. Choose one or two below."),
		chosenPaths(),
		answer
			? [
					listing(answer, titles, callees.found),
					shapes.map(shape => inlinedBranch(shape, answer)),
				]
			: h("p.empty", "These profiles lack a context that was chosen."),
	);
}

function contexts(shape, i, {length}) {
	const rows = shape.contexts;

	return (
		rows.length > 0 &&
		section(
			length > 1 ? `Contexts of version ${i + 1}` : "Contexts",
			null,
			table(
				"contexts",
				[
					{title: "Show", kind: "picks", cell: chooser},
					{
						...meterColumn("Share", rows, "weight_share"),
						by: "weight",
						hint: "Of its work, with its callees",
					},
					countColumn("Entries", "entries", "entries"),
					pathColumn("Path", rows),
				],
				rows,
				{total: shape.context_count, by: "weight"},
			),
		)
	);
}

function graph(invert, by) {
	const tree = ask("tree", {
		path: parameter("guid"),
		invert,
		by,
		depth: LEVELS,
		limit: 0,
		"min-share": 0.5,
	});

	return flameGraph(tree.value, {
		upwards: Boolean(invert),
		choose: ({guid}) => go({guid}, "function"),
	});
}

function edgeCell(edge) {
	return [
		edge.instrumented === false
			? [edge.name && edge.short, tag("not instrumented")]
			: functionLink(edge),
		edge.indirect && tag("indirect"),
		edge.linked > 0 &&
			tag(
				"link",
				`The counters of ${counted(edge.linked, "call")} ` +
					"are in an ancestor, a root or a flat context",
			),
		briefPlace(edge.callsite_file, edge.callsite_line) ||
			(edge.callsite != null && h("span.place", `@${edge.callsite}`)),
	];
}

// An ordinary profile knows too few of the calls for them to have shares.
const edgeTable = (id, heading, edges, contextual) => wholeTable(
	id,
	[
		contextual &&
			meterColumn(
				"Share",
				edges,
				"weight_share",
				value => value > 0 && percent(value),
			),
		{
			...countColumn("Calls", "calls"),
			kind: contextual ? "number" : "share",
		},
		{
			title: heading,
			kind: "wide",
			key: edge => edge.short,
			cell: edgeCell,
		},
	],
	edges,
	8,
);

function callers(contextual) {
	const answer = about("callers", {limit: 0}).value;
	const hosts = answer.inlined?.hosts ?? [];
	const others = [
		answer.as_root > 0 && `${count(answer.as_root)} as a root`,
		answer.unknown > 0 && `${count(answer.unknown)} from no known callsite`,
	].filter(Boolean);

	return [
		section(
			contextual ? "Callers" : "Indirect callers",
			contextual ? others.length > 0 && `Entries: ${others.join(", ")}.`
					   : "Ordinary profiles do not record direct calls.",
			edgeTable("callers", "Caller", answer.callers, contextual),
		),
		hosts.length > 0 &&
			section(
				"Inlined into",
				"Clang did so before counting.",
				wholeTable(
					"hosts",
					[
						countColumn("Cost", "cost"),
						countColumn("Entries", "entries"),
						{title: "Function", kind: "wide", cell: edgeCell},
					],
					hosts,
					8,
				),
			),
	];
}

function callees(contextual) {
	const edges = about("callees", {limit: 0})
					  .value.callsites.flatMap(
						  ({indirect, targets}) =>
							  targets.map(target => ({...target, indirect})),
					  );

	edges.sort(
		(a, b) => b.weight_share - a.weight_share ||
			Number(b.calls) - Number(a.calls),
	);
	return section(
		contextual ? "Callees" : "Indirect callees",
		null,
		edgeTable("callees", "Callee", edges, contextual),
	);
}

function history() {
	const {
		windows,
		measure,
		window_count: total,
	} = about("history", {limit: rowLimit("history", WINDOWS)}).value;
	const plots = [
		["Total", "weight", unit(measure)],
		["Entries", "entries", "entries"],
		["For each entry of its root", "weight_per_root", unit(measure)],
	].filter(([, member]) => windows.some(window => window[member] != null));

	if (!plots.length) return null;
	const [, plotted, noun] =
		plots.find(plot => plot[1] === parameter("plot")) ?? plots[0];

	return section(
		"History",
		"A bar selects its period and build.",
		switcher(
			Object.fromEntries(
				plots.map(
					(
						[label, member]
					) => [label, [member === plotted, link({plot: member})]],
				),
			),
		),
		buildChart(
			windows,
			window => window[plotted] ?? 0,
			value => `${count(value)} ${noun}`,
		),
		windows.length < total &&
			h(
				"button.more",
				{onClick: () => amend({"history-rows": 4 * windows.length})},
				`Show earlier windows of ${count(total)}`,
			),
	);
}

export function functionView() {
	// The order of the contexts does not hold up the rest.
	const shapes =
		about("function", {by: "weight", limit: 10}).found?.functions;

	if (!shapes) return h("p.empty", "These profiles have no such function.");
	const contextual = isContextual(shapes[0]);
	const {measure} = shapes[0];

	return [
		title(shapes[0]),
		shapes.map(shapeFigures),
		h(
			"div.columns",
			h(
				"div",
				panel(() => source(askShapes().data?.functions ?? shapes), {
					id: "source",
				}),
				panel(() => askShapes().value.functions.map(contexts)),
			),
			h(
				"div",
				shapes.some(shape => shape.context_count > 0) &&
					section(
						"Callers above, callees below",
						`By ${unit(measure)}.`,
						panel(() => graph(1, measure), {id: "above"}),
						panel(() => graph(null, measure), {id: "below"}),
					),
				panel(() => callers(contextual)),
				panel(() => callees(contextual)),
				panel(history, {id: "history"}),
			),
		),
	];
}
