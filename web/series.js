// The view of what the store holds: ingest history, series and rejects.

import {history, sparkline, timeAxis} from "./bars.js";
import {figures, h, section} from "./dom.js";
import {
	buildOf,
	bytes,
	count,
	labelsOf,
	minute,
	shortBuild,
} from "./format.js";
import {link} from "./route.js";
import {countColumn, moreLink, table, textColumn} from "./table.js";

// Each series can have thousands of windows.
const MOST_HISTORIES = 500;

function seriesLink(series) {
	return h(
		"a",
		{
			href: link("top", {
				service: series.service,
				build: buildOf(series),
				label: labelsOf(series),
				kind: series.kind,
			}),
		},
		series.service || "(unnamed)",
	);
}

function remarks({kind, origin, spilled, saturated}) {
	return [
		kind,
		origin && h("span.tag", {title: `from store ${origin}`}, "roll-up"),
		spilled > 0 &&
			h(
				"span.tag.warning",
				{
					title: `${count(spilled)} entries lost their context ` +
						"to the memory budget",
				},
				"spilled",
			),
		saturated &&
			h(
				"span.tag.warning",
				{title: "Some counts reached the 64-bit ceiling"},
				"saturated",
			),
	];
}

function seriesTable(list, axis) {
	return table(
		"series",
		[
			textColumn("Service", series => series.service, seriesLink),
			textColumn(
				"Build",
				buildOf,
				series => h(
					"code", {title: series.build}, shortBuild(buildOf(series))
				),
			),
			textColumn("Labels", labelsOf),
			textColumn("Kind", series => series.kind, remarks),
			countColumn("Profiles", "profiles"),
			countColumn("Contexts", "contexts"),
			{...countColumn("Size", "bytes"), cell: row => bytes(row.bytes)},
			textColumn("Latest", series => minute(series.last)),
			axis && {
				title: "History",
				kind: "chart",
				cell: series => sparkline(axis, series.windows),
			},
		].filter(Boolean),
		list,
	);
}

function rejectsTable(rejects) {
	return table(
		"rejects",
		[
			textColumn("Time", reject => minute(reject.time)),
			textColumn("Service", reject => reject.service),
			textColumn("Input", reject => reject.name),
			textColumn("Code", reject => reject.code),
			{title: "Reason", kind: "prose", cell: reject => reject.reason},
		],
		rejects,
		Infinity,
	);
}

function welcome() {
	return section(
		"No profiles yet",
		"Send some from each host, or add files:",
		h("pre", `ctxprof-ingest push --to ${new URL(".", location)} DIR`),
		h("pre", "ctxprof-ingest add FILE..."),
	);
}

function overview(store, series, rejected) {
	const profiles =
		series.reduce((sum, one) => sum + BigInt(one.profiles), 0n);
	const windows = series.flatMap(one => one.windows ?? []);
	const axis = windows.length > 0 && timeAxis(windows);
	const note = series.length > MOST_HISTORIES
		? `Select up to ${MOST_HISTORIES} series to see it.`
		: "By the time that profiles cover. A bar selects its period.";

	return [
		figures({
			Series: count(series.length),
			Profiles: count(profiles),
			Rejected: count(rejected),
			Store: bytes(store.bytes),
		}),
		section("Ingest history", note, axis && history(axis, windows)),
		section("Series", null, seriesTable(series, axis)),
	];
}

export async function seriesView({ask, parameters, all}) {
	let [{store, series}, {total, rejects}] = await Promise.all([
		ask("list", {limit: 0}),
		ask("rejects", {limit: parameters.limit ?? 20}),
	]);

	if (series.length && series.length <= MOST_HISTORIES)
		({series} = await ask("list", {windows: 1}));
	return [
		all.length ? overview(store, series, total) : welcome(),
		section(
			"Rejects",
			"Inputs that were not merged, newest first.",
			rejectsTable(rejects),
			moreLink(rejects.length, total),
		),
	];
}
