// All that the page shows follows from its URL: #/VIEW?name=value&...

// These select profiles, as on the command line, and last from view to view.
const SELECTORS = [
	"service",
	"build",
	"label",
	"kind",
	"since",
	"until",
];

// Leaves out what is empty.
export function queryString(parameters = {}) {
	const given = ([, value]) => value != null && value !== "";
	const pairs = Object.entries(parameters).filter(given);
	const query = new URLSearchParams(pairs).toString();

	return query && `?${query}`;
}

export function current() {
	const [, view, query] = /^#?\/?([^?]*)(.*)/.exec(location.hash);

	return {
		view: view || "series",
		parameters: Object.fromEntries(new URLSearchParams(query)),
	};
}

export function selection(prefix = "") {
	const {parameters} = current();

	return Object.fromEntries(
		SELECTORS.map(name => [name, parameters[prefix + name]])
	);
}

// Another view of the same selection.
export function link(view, parameters) {
	return `#/${view}${queryString({...selection(), ...parameters})}`;
}

// This view, with some parameters changed.
export function amended(changes) {
	const {view, parameters} = current();

	return link(view, {...parameters, ...changes});
}

export function go(changes) { location.hash = amended(changes); }

// Records what a view has already done by itself.
export function remember(changes) {
	history.replaceState(null, "", amended(changes));
}
