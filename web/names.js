// Functions, places in the source and paths, as text and as links.

import {h} from "./dom.js";
import {amend, link, parameter} from "./route.js";

const LAST_STEPS = 3;

const variantOf = ({variant}) => variant && h("span.variant", ` ‹${variant}›`);

// The last two parts of a qualified name.
export const briefName = one =>
	[one.short.split("::").slice(-2).join("::"),
	 variantOf(one),
];

export const place = (file, line) => (line ? `${file}:${line}` : file);

export const fullName = ({display, file, line}) =>
	file ? `${display}\n${place(file, line)}` : display;

export const briefPlace = (file, line) =>
	file &&
	h(
		"span.place",
		{title: place(file, line)},
		place(file.split("/").pop(), line),
	);

export function functionLink(one, view = "function") {
	const parts = one.short.split("::");
	const last = parts.pop();

	return h(
		"a.name",
		{...link({guid: one.guid}, view), title: fullName(one)},
		parts.length > 0 && h("span.scope", `${parts.join("::")}::`),
		last,
		variantOf(one),
	);
}

// Two versions of a function have one GUID, and differ in their hashes.
export function functionColumn(rows, view) {
	const versions = Map.groupBy(rows, row => row.guid);
	const version = row => versions.get(row.guid).length > 1 &&
		h(
							   "span.tag",
							   {title: row.hash},
							   `version ${
								   row.hash?.slice(2, 10) ??
								   versions.get(row.guid).indexOf(row) + 1}`,
		);

	return {
		title: "Function",
		kind: "wide",
		cell: row =>
			[functionLink(row, view),
			 version(row),
			 briefPlace(row.file, row.line),
	],
	};
}

// One step of the `path` that queries take.
function stepText({guid, kind, callsite}) {
	if (kind === "call") return `${guid}@${callsite}`;
	return kind === "root" ? guid : `.../${guid}`;
}

export const pathText = steps => steps.map(stepText).join("/");

// As in a backtrace, a step has the line on which it calls the `next`. Where no
// line is known, the callee has the number of its callsite.
export function stepLabel(step, next) {
	const numbered =
		step.kind === "call" && (!step.callsite_line || step.sharesLine);
	const remarks = [
		numbered ? `@${step.callsite}` : "",
		step.kind === "flat" ? " (no context)" : "",
		next?.callsite_line ? `:${next.callsite_line}` : "",
	];

	return [
		step.kind === "unhandled" && ".../",
		briefName(step),
		step.folded &&
			h(
				"span.site",
				{title: "Includes recursive calls that came back to it"},
				"*",
			),
		h("span.site", remarks.join("")),
	];
}

// For each path, whether another one goes a different way at each of its steps.
function forks(paths) {
	const trie = new Map();
	const levelsOf = steps => {
		let next = trie;

		return steps.map(stepText).map(step => {
			const level = next;

			if (!level.has(step)) level.set(step, new Map());
			next = level.get(step);
			return level;
		});
	};
	const walks = paths.map(levelsOf);

	return new Map(
		paths.map((path, i) => [path, walks[i].map(level => level.size > 1)]),
	);
}

// A long path shows its root, its end, and each step at which it parts from
// another of `rows`. The gaps are buttons that show all steps.
export function pathColumn(title, rows, selectors) {
	const forked = forks(rows.map(row => row.path));
	const gap = length => h(
		"button.gap",
		{title: "Show whole paths", onClick: () => amend({paths: "whole"})},
		`${length} more`,
	);

	function cell({path}) {
		const fork = forked.get(path);
		const telling = i => parameter("paths") || !i ||
			i >= path.length - LAST_STEPS || fork[i] ||
			(fork[i + 1] && path[i + 1].callsite_line);
		const shown = [...path.keys()].filter(
			i => telling(i) || (telling(i - 1) && telling(i + 1)),
		);
		const step = (i, n) =>
			[n > 0 && i > shown[n - 1] + 1 &&
				 [" › ", gap(i - shown[n - 1] - 1)],
			 n > 0 && " › ",
			 h(
				 i === path.length - 1 ? "a" : "span",
				 {
					 title: fullName(path[i]),
					 ...(i === path.length - 1 &&
						 link({...selectors, path: pathText(path)}, "flame")),
				 },
				 stepLabel(path[i], path[i + 1]),
			 ),
		];

		return h("span.path", shown.map(step));
	}

	return {title, kind: "wide", cell};
}
