// Two versions of a function's source, side by side.

import {h} from "./dom.js";
import {largest, share} from "./format.js";
import {fileLink, frame, lineCells, remarks, timesRun} from "./listing.js";

// So many branches are marked, if they differ by as many percentage points.
const MARKS = 3, MARK_POINTS = 5;
const MOST_ALIGNED = 4e6; // pairs of lines

const isEdited = ([a, b]) => !a || !b ||
	(a.text !== null && b.text !== null && a.text.trim() !== b.text.trim());

// Pairs the lines of two versions by their longest common subsequence. Without
// text, a line is the one that is as far from the start.
function align(left, right) {
	const texts = [left, right].every(lines => lines[0]?.text != null);
	const keys = lines => lines.map(
		({text, line}) => texts ? text?.trim() : line - lines[0].line,
	);
	const [a, b] = [keys(left), keys(right)], pairs = [];
	const width = b.length + 1;

	if (a.length * width > MOST_ALIGNED)
		return Array.from(
			{length: Math.max(a.length, b.length)},
			(_, i) => [left[i], right[i]],
		);
	const common = new Uint16Array((a.length + 1) * width);
	const at = (i, j) => common[i * width + j];

	for (let i = a.length; i--;)
		for (let j = b.length; j--;)
			common[i * width + j] = a[i] === b[j]
				? at(i + 1, j + 1) + 1
				: Math.max(at(i + 1, j), at(i, j + 1));
	for (let i = 0, j = 0; i < a.length || j < b.length;) {
		const both = i < a.length && j < b.length &&
			(a[i] === b[j] || at(i, j) === at(i + 1, j + 1));

		if (both)
			pairs.push([left[i++], right[j++]]);
		else if (
			j === b.length || (i < a.length && at(i + 1, j) >= at(i, j + 1))
		)
			pairs.push([left[i++], null]);
		else
			pairs.push([null, right[j++]]);
	}
	return pairs;
}

// The branches that send the most executions another way, on lines that were
// not edited. The server cannot tell those, as it pairs lines by their
// distance.
function differingBranches(pairs) {
	const found = [];

	for (const [before, after] of pairs.filter(pair => !isEdited(pair)))
		for (const [i, branch] of after.branches.entries()) {
			const sides = [branch.arms, before.branches[i]?.arms ?? []];
			const times = sides.map(arms => timesRun(arms));
			const apart = (arm, n) => Math.abs(
				share(arm.count, times[0]) - share(sides[1][n].count, times[1]),
			);

			if (sides[0].length !== sides[1].length || times.includes(0))
				continue;
			const points = sides[0].map(apart).reduce((a, b) => a + b) / 2;

			if (points >= MARK_POINTS)
				found.push([
					points * Math.min(...times),
					branch,
					before.branches[i],
				]);
		}
	found.sort((a, b) => b[0] - a[0]);
	return new Set(
		found.slice(0, MARKS).flatMap(([, ...branches]) => branches),
	);
}

// Either source may be null. `baseSelectors` select the first.
export function sideBySide(before, after, baseSelectors) {
	const sources = [before, after].map(
		source => source ?? {lines: [], files: []},
	);
	const pairs = align(sources[0].lines, sources[1].lines);
	const marked = differingBranches(pairs);
	const drawers = sources.map(
		source => lineCells(source, ["count"], branch => marked.has(branch)),
	);
	const heading = (title, {lines}, selectors) =>
		[h("th.count", title),
		 h("th"),
		 h(
			 "th",
			 lines.length ? fileLink(lines[0].file, selectors)
						  : "not in these profiles",
		 ),
	];
	const row = pair => h(
		"tr",
		{class: isEdited(pair) && "edited"},
		pair.map(
			(line, side) =>
				line ? drawers[side](line) : h("td.absent", {colSpan: 3}),
		),
	);

	return h(
		"div.sides",
		frame(
			[
				heading("Before", sources[0], baseSelectors),
				heading("After", sources[1]),
			],
			pairs.map(row),
		),
		remarks({
			files: sources.flatMap(source => source.files),
			outdated_count: largest(
				sources.map(source => source.outdated_count ?? 0),
			),
			estimate: sources.some(source => source.estimate),
		}),
	);
}
