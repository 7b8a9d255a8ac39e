// The tree of contexts. It asks only for those that are wide enough to see, and
// zooms by asking again.

import {ask} from "../answers.js";
import {h, note, searchBox, switcher} from "../dom.js";
import {flameGraph, stepsTo} from "../flame.js";
import {percent, share, unit} from "../format.js";
import {pathText, stepLabel} from "../names.js";
import {choices, panel} from "../panel.js";
import {amend, go, link, parameter} from "../route.js";

const DEPTH = 48;
const NARROWEST = 0.15; // percent: two pixels on a laptop
const MOST_CRUMBS = 4;

const askTree = () => ask("tree", {
	path: parameter("path"),
	by: parameter("by") || "best",
	highlight: parameter("search").trim(),
	depth: DEPTH,
	limit: 0,
	"min-share": NARROWEST,
});

const zoomedTo = ({nodes}) => (parameter("path") && nodes[0]?.path) || [];

function breadcrumbs(steps) {
	const first = steps.length - MOST_CRUMBS;
	const crumb = (length, label) => h(
		"a",
		{
			...link({path: pathText(steps.slice(0, length))}),
			"aria-current": length === steps.length,
		},
		label,
	);

	return h(
		"nav.crumbs",
		{"aria-label": "Zoom"},
		crumb(0, "all"),
		steps.map(
			(step, i) => i >= first && [
				h("span.site", i === first && i > 0 ? " › … › " : " › "),
				crumb(i + 1, stepLabel(step, steps[i + 1])),
			],
		),
	);
}

function heading() {
	const tree = askTree().value;
	const cost = tree.measure === "cost";

	return h(
		"div.toolbar",
		breadcrumbs(zoomedTo(tree)),
		tree.matched != null &&
			h(
				"output",
				`${percent(share(tree.matched, tree.total))} of this graph`,
			),
		(cost || parameter("by") !== "") && switcher({
			Cost: [cost, link({by: ""})],
			Counts: [!cost, link({by: "sum"})],
		}),
	);
}

function graph() {
	const tree = askTree().found;

	if (!tree)
		return [
			h("p.empty", "These profiles have no such context."),
			choices([["Show all contexts", {path: ""}]]),
		];
	const above = zoomedTo(tree).slice(0, -1);
	const choose = frame => go({path: pathText([...above, ...stepsTo(frame)])});
	const onKeyDown = ({key}) =>
		key === "Escape" && go({path: pathText(above)});

	return h(
		"div",
		{onKeyDown},
		flameGraph(tree, {choose, open: true, takesFocus: true}),
		note(
			`Width is ${unit(tree.measure)}, not time. Click or press Enter ` +
				"to zoom in and see narrower frames. Arrow keys move, Escape " +
				"zooms out, and O opens a frame's function.",
		),
	);
}

export const flameView = () =>
	[h(
		 "div.toolbar",
		 panel(heading, {quiet: true}),
		 searchBox("Highlight", parameter("search"), search => amend({search})),
	 ),
	 panel(graph),
];
