// What the store holds: ingest over time, series and rejects.

import {ask} from "../answers.js";
import {hasToken} from "../api.js";
import {allSeries, buildOf, labelsOf, total} from "../catalog.js";
import {ingestChart, sparkline, timeAxis} from "../charts.js";
import {figures, h, note, section, tag} from "../dom.js";
import {bytes, count, counted, minute, shortBuild} from "../format.js";
import {panel, withProfiles} from "../panel.js";
import {link} from "../route.js";
import {
	countColumn,
	rowLimit,
	table,
	textColumn,
	wholeTable,
} from "../table.js";

// Each series can have thousands of windows.
const MOST_HISTORIES = 500;

const labelText = one => labelsOf(one).join(", ");
const buildColumn = textColumn(
	"Build",
	buildOf,
	one => one.build && h("code", {title: one.build}, shortBuild(one.build)),
);

// The menus follow from the first four, which may select other series too.
const seriesLink = series => h(
	"a",
	link(
		{
			service: series.service,
			build: buildOf(series),
			label: labelsOf(series).join(","),
			kind: series.kind,
			series: series.id,
		},
		"top",
	),
	series.service || "(unnamed)",
);

function remarks({kind, origin, samples, spilled, saturated}) {
	return [
		kind,
		origin &&
			tag(`from ${origin.slice(-8)}`, `A roll-up of store ${origin}`),
		samples > 0 && tag(`estimate from ${counted(samples, "sample")}`),
		spilled > 0 &&
			tag(
				"spilled",
				`${
					count(
						spilled,
					)} entries lost their context to the memory budget`,
			),
		saturated && tag("saturated", "Some counts reached the 64-bit ceiling"),
	];
}

function overview() {
	let {store, series} = ask("list", {limit: 0}).value;
	const charted = series.length <= MOST_HISTORIES;

	if (charted) ({series} = ask("list", {limit: 0, windows: 1}).value);
	const windows = series.flatMap(one => one.windows ?? []);
	const axis = windows.length > 0 && timeAxis(windows);

	return [
		figures({
			Series: count(series.length),
			Profiles: count(total(series).profiles),
			Rejected: count(askRejects().value.total),
			Store: bytes(store.bytes),
		}),
		section(
			"Ingest history",
			charted
				? "By the time that profiles cover. A bar selects its period."
				: `Select up to ${MOST_HISTORIES} series to see it.`,
			axis && ingestChart(axis, windows),
		),
		section(
			"Series",
			null,
			wholeTable(
				"list",
				[
					textColumn("Service", one => one.service, seriesLink),
					buildColumn,
					textColumn("Labels", labelText),
					textColumn("Kind", one => one.kind, remarks),
					countColumn("Profiles", "profiles"),
					countColumn("Contexts", "contexts"),
					{
						...countColumn("Size", "bytes"),
						cell: one => bytes(one.bytes),
					},
					{
						...textColumn("Latest", one => minute(one.last)),
						kind: "time",
					},
					axis && {
						title: "History",
						kind: "chart",
						cell: one => sparkline(axis, one.windows ?? []),
					},
				],
				series,
				100,
			),
		),
	];
}

const askRejects = () => ask("rejects", {limit: rowLimit("rejects", 20)});

function rejects() {
	const answer = askRejects().value;

	return section(
		"Rejects",
		"Inputs that were not merged, newest first.",
		table(
			"rejects",
			[
				{
					title: "Time",
					kind: "time",
					cell: reject => minute(reject.time),
				},
				textColumn("Service", reject => reject.service),
				buildColumn,
				textColumn("Labels", labelText),
				textColumn("Input", reject => reject.name),
				textColumn("Code", reject => reject.code),
				{title: "Reason", kind: "prose", cell: reject => reject.reason},
			],
			answer.rejects,
			{total: answer.total},
		),
	);
}

function welcome() {
	const url = `'${new URL(".", location).href.replaceAll("'", "%27")}'`;
	const token = hasToken() ? " --token-file upload.token" : "";

	return section(
		"No profiles yet",
		"This page follows as soon as one arrives.",
		note("Build a program that counts, and run it:"),
		h("pre", "ctxprof-cc -O2 -o app app.c"),
		h("pre", "CTXPROF_DIR=spool ./app"),
		note(
			"Send the folder's profiles here. It may also hold .profraw files from clang -fprofile-generate.",
			hasToken() &&
				" The file upload.token holds a token from the server's --token-file.",
		),
		h("pre", `ctxprof-ingest push --once --to ${url}${token} spool`),
	);
}

export const seriesView = () =>
	[panel(() => (allSeries().length ? withProfiles(overview) : welcome())),
	 panel(rejects),
];
