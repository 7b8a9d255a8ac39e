// Source lines with their counts and branches, from the answer to `source`.

import {h, note} from "./dom.js";
import {count, largest, share} from "./format.js";
import {functionLink} from "./names.js";
import {link} from "./route.js";

const ARMS_SHOWN = 6;
const CALLS_SHOWN = 4;

const REMARKS = {
	missing:
		"The server has no text of this file. Start it with --source-dir to see that.",
	changed:
		"The server's copy of this file is not the one that was compiled, so it is not shown.",
};

export const timesRun = (arms, member = "count") =>
	arms.reduce((sum, arm) => sum + Number(arm[member]), 0);

// Only none and all are rounded to 0% and 100%.
function armShare(arms, arm, member) {
	const whole = timesRun(arms, member);
	const part = share(arm[member], whole);

	if (!whole) return "–";
	if (part > 0 && part < 1) return "<1%";
	return part > 99 && part < 100 ? ">99%" : `${part.toFixed(0)}%`;
}

// `members` name the counts of each side that is shown.
function split(arms, marked, line, members) {
	const ran = arm => members.some(member => arm[member] > 0);
	const shown = arms.length === 2
		? [arms[0]]
		: arms.filter(ran).sort((a, b) => Number(b.count) - Number(a.count));
	const known = members.filter(member => arms[0][member] != null);
	const text = arm =>
		known.map(member => armShare(arms, arm, member)).join(" vs ") +
		(arm.to && arm.to !== line ? ` → ${arm.to}` : "");

	return (
		arms.some(ran) &&
		h(
			"span.split",
			{
				class: marked && "marked",
				title:
					arms.map(
							arm => `${
									   known.map(member => count(arm[member]))
										   .join(" vs ")}` +
								(arm.to ? ` to line ${arm.to}` : ""),
					).join("\n"),
			},
			`taken ${shown.slice(0, ARMS_SHOWN).map(text).join(", ")}`,
			shown.length > ARMS_SHOWN && ", …",
		)
	);
}

// Gives what links the callees of a line, from the answer to `callees`.
function callLinks(callees) {
	const key = (file, line) => `${line} ${file}`;
	const byLine = Map.groupBy(
		(callees?.callsites ?? [])
			.flatMap(site => site.targets)
			.filter(target => target.instrumented),
		target => key(target.callsite_file, target.callsite_line),
	);

	return ({file, line}) => {
		const targets = new Map(
			byLine.get(key(file, line))?.map(one => [one.guid, one]),
		);

		return [
			[...targets.values()]
				.slice(0, CALLS_SHOWN)
				.map(target => h("span.call", functionLink(target))),
			targets.size > CALLS_SHOWN &&
				h("span.call", `${targets.size - CALLS_SHOWN} more`),
		];
	};
}

// Gives what draws the cells of a line. `members` are as for split().
export function lineCells(source, members, isMarked, callees) {
	const hottest = largest(source.lines.map(line => line.cost));
	const calls = callLinks(callees);
	const countCell = (line, member) => h(
		"td.count",
		{class: line[member] === 0 && "never"},
		line.unsure && member === "count" ? "?" : count(line[member]),
	);
	const ran = line => members.some(member => line[member] > 0);

	return line =>
			   [members.map(member => countCell(line, member)),
				h(
					"td.lineno",
					{
						title: line.cost > 0
							? `${count(line.cost)} instructions`
							: null
					},
					line.line,
				),
				h(
					"td.code",
					{
						class: line.branches.some(isMarked) && "marked",
						style: {"--heat": `${share(line.cost, hottest)}%`},
					},
					h(
						"code",
						{class: line.count === 0 && !ran(line) && "never"},
						line.text,
					),
					line.branches.map(
						branch => split(
							branch.arms, isMarked(branch), line.line, members
						),
					),
					ran(line) && calls(line),
				),
	];
}

export function remarks({files, outdated_count: outdated, estimate}) {
	return [
		[...new Set(files.map(file => REMARKS[file.text]))].map(
			text => text && note(text),
		),
		outdated > 0 &&
			note(
				"Older builds had other source, and are left out. Choose a build to see one.",
			),
		estimate &&
			note("These counts come from samples: a line with 0 may have run."),
	];
}

export const fileLink = (file, selectors) =>
	h("a", link({...selectors, file}, "file"), file);

export const frame = (headings, rows) => h(
	"div.scroller.listing",
	h("table", h("thead", h("tr", headings)), h("tbody", rows)),
);

// Files of different folders may have one path; the numbers then start again.
function byFile(lines) {
	const files = [];

	for (const [i, line] of lines.entries()) {
		if (line.file !== lines[i - 1]?.file || line.line <= lines[i - 1].line)
			files.push([]);
		files.at(-1).push(line);
	}
	return files;
}

// `titles` head the counts: one, or two if the answer has a base.
export function listing(source, titles, callees) {
	const members = ["count", "base_count"].slice(0, titles.length);
	const cells = lineCells(source, members, branch => branch.marked, callees);

	return [
		byFile(source.lines)
			.map(
				lines => frame(
					[
						titles.map(title => h("th.count", title)),
						h("th"),
						h("th", fileLink(lines[0].file)),
					],
					lines.map(line => h("tr", cells(line))),
				),
			),
		remarks(source),
	];
}

// For a function without a source map: a row for each counter, and a column for
// each of `sides`, which are { title: counters }.
export function counterListing(sides) {
	const lists = Object.values(sides);
	const row = i => h(
		"tr",
		h("td.lineno", i),
		lists.map(
			list => h(
				"td.count",
				{class: list[i] === 0 && "never"},
				count(list[i]),
			),
		),
	);

	return h(
		"div.counters",
		frame(
			[
				h("th", "Counter"),
				Object.keys(sides).map(title => h("th.count", title)),
			],
			Array.from(
				{length: largest(lists.map(list => list.length))},
				(_, i) => row(i),
			),
		),
	);
}
