// Buttons that save an export of the selection.

import {download} from "./api.js";
import {fill, h, problem} from "./dom.js";
import {selection} from "./route.js";

const FORMATS = {
	ctxp: "contexts, for clang",
	profdata: "for -fprofile-use",
	order: "functions, for the linker",
	svg: "a flame graph",
	pprof: "for go tool pprof",
	folded: "stacks, as text",
	yaml: "contexts, as text",
	proftext: "counters, as text",
	ctxraw: "to add to another store",
};

// Says in `outcome` what went wrong, if anything does.
export function downloadButton(verb, parameters, outcome, ...label) {
	return h(
		"button",
		{
			async onclick({currentTarget: button}) {
				if (button.ariaBusy) return;
				fill(outcome);
				button.ariaBusy = true;
				await download(
					verb, {...selection(), ...parameters}
				).catch(error => fill(outcome, problem(error)));
				button.ariaBusy = null;
			},
		},
		label,
	);
}

export function downloadMenu() {
	const outcome = h("div");

	return [
		h(
			"button",
			{
				onclick: ({target}) => {
					fill(outcome);
					target.popoverTargetElement = target.nextSibling;
				},
			},
			"Download",
		),
		h(
			"div.menu",
			{popover: "auto"},
			Object.entries(FORMATS).map(([format, purpose]) =>
				downloadButton(
					"export",
					{format},
					outcome,
					h("b", format),
					purpose,
				),
			),
			outcome,
		),
	];
}
