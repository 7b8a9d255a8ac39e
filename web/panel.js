// Parts of a view that wait for their answers, and fail, each by itself.

import {PENDING} from "./answers.js";
import {RequestError} from "./api.js";
import {selectedSeries} from "./catalog.js";
import {Component, h, warning} from "./dom.js";
import {shortBuild} from "./format.js";
import {link, selection} from "./route.js";

export const choices = list => h(
	"ul.choices",
	list.map(([text, ...target]) => h("li", h("a", link(...target), text))),
);

// The server's message, without the advice that is meant for a command line.
export function plainMessage({message}) {
	const text = shortBuild(message)
					 .replace(/; (choose|try) --.*/, "")
					 .replace(/^the base\b/, "Before")
					 .replace(/^the test\b/, "After")
					 .replace(/^(--)?base-/, "Before's ")
					 .replace(/(^|\s)--(?=[a-z])/g, "$1")
					 .replace(/\.$/, "");

	return `${text[0].toUpperCase()}${text.slice(1)}.`;
}

// Ways to narrow a selection whose profiles cannot be added up.
function narrowings() {
	const kinds = new Set(selectedSeries().map(series => series.kind));

	return (
		kinds.size > 1 &&
		choices([...kinds].map(kind => [`Only ${kind} profiles`, {kind}]))
	);
}

function explain(error) {
	if (!(error instanceof RequestError)) reportError(error);
	return [
		warning(plainMessage(error), error.passing && " Trying again…"),
		error.code === "ambiguous" && panel(narrowings),
	];
}

// While it waits it keeps what it showed, so that the page does not jump. The
// style sheet fades that out, lest it be taken for the answer.
class Panel extends Component {
	render({draw, id, quiet}) {
		let waiting = null;

		try {
			this.content = draw();
		} catch (error) {
			if (error === PENDING)
				waiting = true;
			else
				this.content = !quiet && explain(error);
		}
		return h(
			"div.panel",
			{id, class: quiet && "quiet", "aria-busy": waiting},
			h("div", this.content),
		);
	}
}

// `draw` may use the `value` of answers. A `quiet` panel leaves errors to
// others.
export const panel = (draw, {id, quiet} = {}) =>
	h(Panel, {draw, id, quiet, key: id});

// Draws only if the selection holds profiles, and otherwise offers to widen it.
export function withProfiles(draw) {
	const wider = ([name, value]) =>
		[`Without ${name} ${shortBuild(value)}`,
			{[name]: ""},
	];

	return selectedSeries().length ? draw() : [
		warning("No profiles match this selection."),
		choices(Object.entries(selection()).map(wider)),
	];
}
