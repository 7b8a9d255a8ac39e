// Saving exports of the selection.

import {address, save} from "./api.js";
import {field, h, menu, note, warning} from "./dom.js";
import {counted, coverage} from "./format.js";
import {panel, plainMessage} from "./panel.js";
import {redraw} from "./redraw.js";
import {selection} from "./route.js";
import {covered} from "./selectors.js";

const FORMATS = {
	profdata: "for -fprofile-use",
	proftext: "counters, as text",
	ctxp: "contexts, for clang",
	yaml: "contexts, as text",
	order: "functions, for the linker",
	lcov: "coverage, for genhtml",
	callgrind: "for KCachegrind",
	pprof: "for go tool pprof",
	svg: "a flame graph",
	folded: "stacks, as text",
	ctxraw: "to add to another store",
};
const FOR_ONE_LLVM = ["profdata", "proftext"];
const NEWEST_LLVM = 23, OLDEST_LLVM = 11;

let llvm = "";

// What became of each format that was asked for, until it is dismissed.
const outcomes = new Map();

function saved({name, headers}) {
	const header = word => headers.get(`Ctxprof-${word}`);
	const rejected = Number(header("Rejected"));
	const text = coverage({
		profiles: BigInt(header("Profiles")),
		first: header("First"),
		last: header("Last"),
	});

	return note(
		`Saved ${name}: ${text}.`,
		rejected > 0 && ` It lacks ${counted(rejected, "rejected input")}.`,
	);
}

export async function download(verb, parameters) {
	const {format} = parameters;
	const report = content => {
		outcomes.set(format, content);
		redraw();
	};

	report(note(`Preparing ${format}…`));
	report(
		await save(address(verb, {...selection(), ...parameters}))
			.then(
				saved,
				error =>
					warning(`No ${format} was saved. ${plainMessage(error)}`),
			),
	);
}

export function downloadOutcomes() {
	const dismiss = format => () => {
		outcomes.delete(format);
		redraw();
	};

	return h(
		"div",
		{id: "outcomes", role: "status"},
		[...outcomes].map(
			([format, content]) => h(
				"div",
				{key: format},
				content,
				h("button", {onClick: dismiss(format)}, "Dismiss"),
			),
		),
	);
}

function formatButton([format, purpose]) {
	const onClick = () => download("export", {
		format,
		llvm: FOR_ONE_LLVM.includes(format) ? llvm : null,
	});

	return h(
		"button",
		{onClick, popovertarget: "downloads"},
		h("b", format),
		purpose,
	);
}

export function downloadMenu() {
	const releases = [["", "that made the profiles"]];

	for (let release = NEWEST_LLVM; release >= OLDEST_LLVM; release--)
		releases.push([`${release}`, release]);
	return [
		h("button", {popovertarget: "downloads"}, "Download"),
		h(
			"div.menu",
			{id: "downloads", popover: "auto"},
			panel(() => note(covered())),
			field(
				"For LLVM",
				menu("llvm", releases, llvm, value => {
					llvm = value;
					redraw();
				}),
			),
			Object.entries(FORMATS).map(formatButton),
		),
	];
}
