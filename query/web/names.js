// Functions and paths, as text and as links.

import { h } from "./dom.js";
import { link } from "./route.js";

// The last two parts of a qualified name.
export const briefest = ({ short }) => short.split("::").slice(-2).join("::");

export function functionLink({ guid, display, short }) {
	const parts = short.split("::");
	const last = parts.pop();

	return h("a.name", { href: link("function", { guid }), title: display },
		 parts.length > 0 && h("span.scope", `${parts.join("::")}::`),
		 h("span", last));
}

// One step of the `path` that the tree query takes.
function stepText({ guid, kind, callsite }) {
	if (kind === "call")
		return `${guid}@${callsite}`;
	return kind === "root" ? guid : `.../${guid}`;
}

export const pathText = steps => steps.map(stepText).join("/");

export function stepLabel(step) {
	const { kind, callsite } = step;

	return [
		kind === "unhandled" && "… › ",
		briefest(step),
		kind === "call" && h("span.site", `@${callsite}`),
		kind === "flat" && h("span.site", " (no context)"),
	];
}

// A long path shows its root and its last steps.
export function pathLink(steps, shown = 4, selectors = {}) {
	const hidden = steps.length - 1 - shown;
	const labels = hidden > 1
		? [stepLabel(steps[0]), h("span.site", `${hidden} more`),
		   ...steps.slice(-shown).map(stepLabel)]
		: steps.map(stepLabel);

	return h("a.path", {
		href: link("flame", { ...selectors, path: pathText(steps) }),
		title: steps.slice(-50).map(step => step.short).join("\n"),
	}, labels.map((label, i) => [i > 0 && h("span.site", " › "), label]));
}
