// Functions and paths, as text and as links.

import {h} from "./dom.js";
import {link} from "./route.js";

const LAST_STEPS = 3;

// The last two parts of a qualified name.
export const briefest = ({short}) => short.split("::").slice(-2).join("::");

export function functionLink({guid, display, short}) {
	const parts = short.split("::");
	const last = parts.pop();

	return h(
		"a.name",
		{href: link("function", {guid}), title: display},
		parts.length > 0 && h("span.scope", `${parts.join("::")}::`),
		h("span", last),
	);
}

// One step of the `path` that the tree query takes.
function stepText({guid, kind, callsite}) {
	if (kind === "call") return `${guid}@${callsite}`;
	return kind === "root" ? guid : `.../${guid}`;
}

export const pathText = steps => steps.map(stepText).join("/");

export function siteLabel({kind, callsite}) {
	const text = {call: `@${callsite}`, flat: " (no context)"}[kind];

	return text && h("span.site", text);
}

export const stepLabel = step =>
	[step.kind === "unhandled" && ".../", briefest(step), siteLabel(step)];

// For each path, the position of the first step that no other path takes.
function partings(paths) {
	const trie = new Map();
	const branchesOf = steps => {
		let level = trie;

		return steps.map(stepText).map(step => {
			if (!level.has(step))
				level.set(step, {paths: 0, next: new Map()});
			const branch = level.get(step);

			level = branch.next;
			return branch;
		});
	};
	const walks = paths.map(branchesOf);
	const parting = i => walks[i].findIndex(branch => branch.paths === 1);

	for (const branch of walks.flat())
		branch.paths++;
	return new Map(paths.map((steps, i) => [steps, parting(i)]));
}

// A long path shows its root, where it parts from the others, and its end.
export function pathColumn(title, rows, selectors) {
	const parting = partings(rows.map(row => row.path));

	function cell({path}) {
		const shown = i =>
			i === 0 || i === parting.get(path) || i >= path.length - LAST_STEPS;

		return h(
			"a.path",
			{
				href: link("flame", {...selectors, path: pathText(path)}),
				title: path.slice(-40).map(step => step.short).join("\n"),
			},
			path.map(
				(step, i) => shown(i) && [
					i > 0 && h("span.site", shown(i - 1) ? " › " : " › … › "),
					h("span", stepLabel(step)),
				],
			),
		);
	}

	return {title, kind: "wide", cell};
}
