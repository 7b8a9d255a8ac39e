// All that the page shows follows from its URL: #/VIEW?name=value&...

import {redraw} from "./redraw.js";

// These select profiles, as on the command line, and last from view to view.
const SELECTORS = [
	"service",
	"build",
	"label",
	"kind",
	"series",
	"since",
	"until",
];
const BASE_SELECTORS = ["service", "build", "label", "since", "until"].map(
	name => `base-${name}`,
);

const given = parameters =>
	Object.entries(parameters)
		.filter(
			([, value]) => value != null && value !== "",
		);

// Leaves out what is empty.
export function queryString(parameters) {
	const query = new URLSearchParams(given(parameters)).toString();

	return query && `?${query}`;
}

let parsed = {};

export function current() {
	if (parsed.hash !== location.hash) {
		const [hash, view, query] = /^#?\/?([^?]*)(.*)/.exec(location.hash);
		const parameters = Object.fromEntries(new URLSearchParams(query));

		parsed = {hash, view: view || "series", parameters};
	}
	return parsed;
}

export const parameter = name => current().parameters[name] ?? "";

const pick = names => Object.fromEntries(
	given(current().parameters).filter(([name]) => names.includes(name)),
);

export const selection = () => pick(SELECTORS);
export const baseSelection = () => pick(BASE_SELECTORS);

// Without `view`, this view with all its parameters.
function address(changes, view) {
	const kept =
		view ? {...selection(), ...baseSelection()} : current().parameters;

	return `#/${view ?? current().view}${queryString({...kept, ...changes})}`;
}

// The properties of a link. It is followed from the state at the time of the
// click, which may be newer than the drawing.
export function link(changes, view) {
	return {
		href: address(changes, view),
		onClick(
			{currentTarget}
		) { currentTarget.href = address(changes, view); },
	};
}

export function go(changes, view) { location.hash = address(changes, view); }

// For a change that Back need not undo.
export function amend(changes) {
	history.replaceState(history.state, "", address(changes));
	redraw();
}

// Scroll positions, by the number that each entry of the history is given.
const positions = new Map();
let entry, place, wanted = null;

// A new subject starts at the top, and Back returns to where the reader was.
export function arrive() {
	const {
		view,
		parameters: {guid, path, file, line},
	} = current();
	const subject = JSON.stringify([view, guid, path, file, line]);

	if (!history.state) history.replaceState(Math.random(), "");
	entry = history.state;
	wanted = positions.get(entry) ?? (subject === place ? null : 0);
	place = subject;
}

// Call it after each drawing. Until that is `complete` the page may be short.
export function restoreScroll(complete) {
	if (wanted !== null) scrollTo(0, wanted);
	if (complete || !wanted) wanted = null;
}

history.scrollRestoration = "manual";
for (const type of ["scroll", "click"])
	addEventListener(
		type,
		() => {
			if (wanted === null && history.state === entry)
				positions.set(entry, scrollY);
		},
		true,
	);
