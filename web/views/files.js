// The source files, the functions that never ran, and one file's lines.

import {ask} from "../answers.js";
import {chosenPaths, chosenRemark, chosenSides} from "../contexts.js";
import {figures, h, note, searchBox, section} from "../dom.js";
import {count, share} from "../format.js";
import {listing} from "../listing.js";
import {functionColumn} from "../names.js";
import {panel} from "../panel.js";
import {amend, link, parameter} from "../route.js";
import {
	countColumn,
	meterColumn,
	rowLimit,
	table,
	wholeTable,
} from "../table.js";

const ROWS = 50;
const LINES = 1000, LINES_ABOVE = 5;

const neverRan = estimate => (estimate ? "In no sample" : "Never ran");

const searched = () => parameter("filter").trim();

const unusedSection = (estimate, rows, total) => section(
	neverRan(estimate),
	null,
	table("unused", [functionColumn(rows)], rows, {total}),
);

function unusedFunctions() {
	const {estimate, functions, unused} = ask("unused", {
											  filter: searched(),
											  limit: rowLimit("unused", ROWS),
										  }).value;

	return unusedSection(estimate, functions, unused);
}

function files() {
	const answer = ask("unused", {
					   "all-files": 1,
					   filter: searched(),
					   limit: 0,
				   }).found;

	if (!answer)
		return note(
			"Only a build's function table tells its files and what never ran. " +
				"If ctxprof-cc built the program, add that with: ctxprof-ingest symbols BINARY",
		);
	const {total, unused, estimate} = answer;
	const rows = answer.files.map(
		row => ({
			...row,
			ran: share(row.functions - row.unused, row.functions),
		})
	);
	const fileLink = ({file}) =>
		file ? h("a", link({file}, "file"), file) : "(unknown)";

	return [
		figures({
			Files: count(rows.length),
			Functions: count(total),
			[neverRan(estimate)]: count(unused),
		}),
		h(
			"div.columns",
			section(
				"Files",
				null,
				wholeTable(
					"files",
					[
						meterColumn("Ran", rows, "ran"),
						countColumn("Functions", "functions"),
						countColumn(neverRan(estimate), "unused"),
						{
							title: "File",
							kind: "wide",
							key: row => row.file ?? "",
							cell: fileLink,
						},
					],
					rows,
					ROWS,
				),
			),
			panel(unusedFunctions),
		),
	];
}

export const filesView = () =>
	[h(
		 "div.toolbar",
		 h("span"),
		 searchBox(
			 "Search paths",
			 parameter("filter"),
			 filter => amend({filter}),
		 ),
	 ),
	 panel(files),
];

// A page of the file, from a little above the line that the URL names.
function lines(file) {
	const [paths, titles] = chosenSides();
	const source = ask("source", {
					   file,
					   ...paths,
					   "all-lines": 1,
					   limit: 0,
				   }).found;

	if (!source)
		return note(
			"These profiles have no lines of this file. Only a build by ctxprof-cc records them.",
		);
	const all = source.lines, wanted = Number(parameter("line"));
	const first = Math.max(
		0,
		all.findIndex(({line}) => line >= wanted) - LINES_ABOVE,
	);
	const turn = (text, row) => h("a", link({line: all[row].line}), text);

	return section(
		"Source",
		chosenRemark(),
		chosenPaths(),
		h(
			"nav.switch",
			first > 0 &&
				turn(
					"← Earlier lines",
					Math.max(0, first - LINES + LINES_ABOVE),
				),
			first + LINES < all.length && turn("Later lines →", first + LINES),
		),
		listing({...source, lines: all.slice(first, first + LINES)}, titles),
	);
}

function unusedIn(file) {
	const {functions, estimate} = ask("unused", {filter: file, limit: 0}).value;
	const rows = functions.filter(one => one.file === file);

	return unusedSection(
		estimate,
		rows.slice(0, rowLimit("unused", ROWS)),
		rows.length,
	);
}

export function fileView() {
	const file = parameter("file");

	return [
		h("h1", file),
		h(
			"div.columns",
			h(
				"div",
				{key: parameter("line")},
				panel(() => lines(file), {id: "source"}),
			),
			panel(() => unusedIn(file)),
		),
	];
}
