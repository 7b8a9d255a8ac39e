// The view of one function: its callers, callees, contexts and counters.

import {counterCharts} from "./bars.js";
import {figures, h, section} from "./dom.js";
import {count, counted, percent} from "./format.js";
import {functionLink, pathColumn} from "./names.js";
import {countColumn, meterColumn, moreLink, table} from "./table.js";

const MOST_COUNTERS = 5000;

function edgeCell(edge) {
	const title = `The counters of ${counted(edge.linked, "call")} ` +
		"are in an ancestor, a root or a flat context";

	return h(
		"div.line",
		functionLink(edge),
		edge.indirect && h("span.tag", "indirect"),
		edge.linked > 0 && h("span.tag", {title}, "link"),
	);
}

function edgeTable(id, title, edges) {
	const columns = [
		meterColumn("Share", edges, "share"),
		countColumn("Calls", "calls"),
		countColumn("Callsite", "callsite"),
		{title, kind: "wide", key: edge => edge.short, cell: edgeCell},
	];

	return table(id, columns, edges, 12);
}

function callersSection({callers, as_root: asRoot, unknown}) {
	const others = [
		asRoot > 0 && `${count(asRoot)} as a root`,
		unknown > 0 && `${count(unknown)} from no known callsite`,
	].filter(Boolean);

	return section(
		"Callers",
		others.length > 0 && `Entries: ${others.join(", ")}.`,
		edgeTable("callers", "Caller", callers),
	);
}

function calleesSection({callsites}) {
	const total = callsites.reduce((sum, site) => sum + Number(site.calls), 0);
	const edgesOf = ({indirect, targets}) => targets.map(target => {
		const share = (100 * Number(target.calls)) / (total || 1);

		return {...target, indirect, share};
	});
	const edges = callsites.flatMap(edgesOf);

	edges.sort((a, b) => b.share - a.share);
	return section("Callees", null, edgeTable("callees", "Callee", edges));
}

function contextsSection(shape, id) {
	const chart = counterCharts(shape.counters);

	return section(
		"Contexts",
		"Where the bars differ, the function behaves differently.",
		table(
			id,
			[
				meterColumn("Share", shape.contexts, "share"),
				countColumn("Counts", "sum"),
				countColumn("Entries", "entries"),
				{
					title: "Counters",
					kind: "chart",
					cell: row => chart(row.counters),
				},
				pathColumn("Path", shape.contexts),
			],
			shape.contexts,
			Infinity,
		),
		moreLink(shape.contexts.length, shape.context_count),
	);
}

function countersSection({counters}) {
	const item = (value, i) =>
		h(value ? "li" : "li.zero", h("span.site", i), count(value));

	return section(
		"Counters",
		counters.length > MOST_COUNTERS &&
			`The first ${count(MOST_COUNTERS)} of ${count(counters.length)}.`,
		h("ol.counters", counters.slice(0, MOST_COUNTERS).map(item)),
	);
}

const isContextual = shape => shape.kind.includes("contextual");

// An ordinary profile knows of indirect calls only.
function neighbours(shapes, callers, callees) {
	const complete = shapes.some(isContextual);

	return h(
		"div.pair",
		(complete || callers.callers.length > 0) && callersSection(callers),
		(complete || callees.callsites.length > 0) && calleesSection(callees),
	);
}

function shapeFigures(shape) {
	return figures({
		Entries: count(shape.entries),
		Counts: count(shape.sum),
		Contexts: isContextual(shape) ? count(shape.context_count) : null,
		Divergence: isContextual(shape) ? percent(shape.divergence) : null,
		Kind: isContextual(shape) ? null : shape.kind,
		Hash: shape.hash && h("code", shape.hash),
	});
}

function shapeSections(shape, i, {length}) {
	return [
		length > 1 && h("h2.shape", `Version ${i + 1} of ${length}`),
		length > 1 && shapeFigures(shape),
		isContextual(shape) && contextsSection(shape, `contexts${i}`),
		countersSection(shape),
	];
}

export async function functionView({ask, parameters: {guid, limit = 25}}) {
	const [{functions: shapes}, callers, callees] = await Promise.all([
		ask("function", {guid, limit}),
		ask("callers", {guid, limit: 0}),
		ask("callees", {guid, limit: 0}),
	]);
	const [{display, short, name}] = shapes;

	document.title = `${short} · ctxprof`;
	return [
		h("h1", short),
		h(
			"p.symbols",
			[...new Set([display, name, shapes[0].guid])]
				.filter(text => text && text !== short)
				.map(text => h("code", text)),
		),
		shapes.length === 1 && shapeFigures(shapes[0]),
		neighbours(shapes, callers, callees),
		shapes.map(shapeSections),
	];
}
