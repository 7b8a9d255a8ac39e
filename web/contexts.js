// The one or two contexts whose counts a listing shows. The URL has their paths
// as a=PATH and b=PATH.

import {ask} from "./answers.js";
import {h} from "./dom.js";
import {pathColumn, pathText} from "./names.js";
import {panel} from "./panel.js";
import {amend, link, parameter} from "./route.js";

const LETTERS = ["a", "b"];

// Pairs of a letter and a path.
export const chosen = () => LETTERS.filter(parameter).map(
	letter => [letter.toUpperCase(), parameter(letter)],
);

// The parameters of `source`, and the titles of its counts.
export function chosenSides() {
	const [path, basePath] = chosen().map(pair => pair[1]);
	const letters = chosen().map(pair => pair[0]);

	return [
		{path, "base-path": basePath},
		letters.length ? letters : ["Count"],
	];
}

// The two contexts in which a `branch` of an answer differs most.
export const branchContexts = ({most, least}) => ({
	a: pathText(most.path),
	b: pathText(least.path),
});

export function chooser({path}) {
	const text = pathText(path);

	return LETTERS.map(
		letter => h(
			"button.pick",
			{
				"aria-pressed": parameter(letter) === text,
				title: "Show this context's counts",
				onClick: () =>
					amend({[letter]: parameter(letter) === text ? "" : text}),
			},
			letter.toUpperCase(),
		),
	);
}

function paths() {
	const rows =
		chosen()
			.map(([, path]) => ask("tree", {path, depth: 1, "min-share": 0}))
			.map(answer => answer.value.nodes[0] ?? {path: []});
	const {cell} = pathColumn("", rows);

	return h(
		"dl.covered",
		chosen().map(
			([letter], i) => [h("dt", letter), h("dd", cell(rows[i]))],
		),
	);
}

export const chosenPaths = () =>
	chosen().length > 0 && panel(paths, {id: "chosen", quiet: true});

export const chosenRemark = () => chosen().length > 0 && [
	chosen().length > 1
		? "In two contexts. The branches that differ most are marked. "
		: "In one context. ",
	h("a", link({a: "", b: ""}), "Show all"),
];
