// The flame graph. It asks only for the contexts that are wide enough to see,
// and zooms by asking again, so the size of the profile does not matter.

import {fill, h, searchBox} from "./dom.js";
import {count, percent} from "./format.js";
import {
	briefest,
	functionLink,
	pathText,
	siteLabel,
	stepLabel,
} from "./names.js";
import {amended, current, go, remember} from "./route.js";

const DEPTH = 48;
const NARROWEST = 2; // pixels
const NARROWEST_LABELLED = 32;
const MOST_CRUMBS = 4;
const HUES = 8;

// Turns the preorder list into a tree, placed in percent of `total`.
function arrange(nodes, total) {
	const whole = {children: [], next: 0};
	const path = [whole];
	const frames = nodes.filter(node => node.weight > 0);

	for (const frame of frames) {
		const parent = path[frame.depth];

		frame.width = (100 * Number(frame.weight)) / Number(total);
		frame.rest = (100 * Number(frame.omitted)) / Number(total);
		frame.left = frame.next = parent.next;
		frame.parent = parent;
		frame.children = [];
		parent.next += frame.width;
		parent.children.push(frame);
		path[frame.depth + 1] = frame;
	}
	return frames;
}

const zoomLink = steps => amended({path: pathText(steps)});

// `above` leads to the frames at the top.
function stepsTo(frame, above) {
	const steps = [];

	for (; frame.parent; frame = frame.parent)
		steps.unshift(frame);
	return [...above, ...steps];
}

function neighbour(frame, key) {
	const siblings = frame.parent.children;

	return {
		ArrowUp: frame.parent,
		ArrowDown: frame.children[0],
		ArrowLeft: siblings[siblings.indexOf(frame) - 1],
		ArrowRight: siblings[siblings.indexOf(frame) + 1],
	}[key];
}

function describe(frame) {
	return [
		functionLink(frame),
		siteLabel(frame),
		h("span", h("b", percent(frame.width)), " of this view"),
		h("span", h("b", count(frame.weight)), " counts"),
		h("span", h("b", count(frame.sum)), " its own"),
		frame.entries != null &&
			h("span", h("b", count(frame.entries)), " entries"),
	];
}

const box = ({left, width, depth}) => ({
	left: `${left}%`,
	width: `${width}%`,
	top: `calc(${depth} * var(--row))`,
});

// Hatching for the callees that were left out, so that they are not taken for
// their caller's own work.
function drawRest({next, rest, depth}) {
	if (!rest) return null;
	return h("span.rest", {
		title: `${percent(rest)} in narrower or deeper frames`,
		style: box({left: next, width: rest, depth: depth + 1}),
	});
}

// One frame at a time is a stop for Tab; arrows move between them.
function drawFrames(frames, above, detail) {
	const pixels = document.body.clientWidth / 100;
	const depth = frames.reduce((most, one) => Math.max(most, one.depth), 0);
	let stop = frames[0];

	function visit(frame) {
		frame.element.href = zoomLink(stepsTo(frame, above));
		fill(detail, describe(frame));
	}

	for (const frame of frames)
		frame.element = h(
			`a.frame.hue${BigInt(frame.guid) % BigInt(HUES)}`,
			{
				tabIndex: frame === stop ? 0 : -1,
				title: frame.display,
				style: box(frame),
				onpointerenter: () => visit(frame),
				onfocus() {
					stop.element.tabIndex = -1;
					(stop = frame).element.tabIndex = 0;
					visit(frame);
				},
				onkeydown(event) {
					if (!event.key.startsWith("Arrow") || event.altKey) return;
					event.preventDefault();
					neighbour(frame, event.key)?.element?.focus();
				},
			},
			frame.width * pixels >= NARROWEST_LABELLED &&
				h("bdi", {dir: "ltr"}, briefest(frame)),
		);
	stop.element.name = "frame";
	visit(stop);
	return h(
		"div.flame",
		{style: {height: `calc(${depth + 2} * var(--row))`}},
		frames.map(frame => [frame.element, drawRest(frame)]),
	);
}

// Returns the share that matches, counting a match below another once.
function highlight(frames, text) {
	const wanted = text.toLowerCase();
	let share = 0;

	for (const frame of frames) {
		const match =
			wanted !== "" && frame.display.toLowerCase().includes(wanted);

		frame.element.classList.toggle("match", match);
		frame.covered = match || frame.parent.covered;
		if (match && !frame.parent.covered) share += frame.width;
	}
	return share;
}

function breadcrumbs(steps) {
	const first = steps.length - MOST_CRUMBS;
	const crumb = (length, label) => h(
		"a",
		{
			href: zoomLink(steps.slice(0, length)),
			ariaCurrent: length === steps.length,
		},
		label,
	);

	return h(
		"nav.crumbs",
		{ariaLabel: "Zoom"},
		crumb(0, "all"),
		steps.map(
			(step, i) => i >= first && [
				h("span.site", i === first && i > 0 ? " › … › " : " › "),
				crumb(i + 1, stepLabel(step)),
			],
		),
	);
}

export async function flameView({ask, parameters: {path, search}}) {
	const {total, nodes} = await ask("tree", {
		path,
		depth: DEPTH,
		limit: 0,
		"min-share": ((100 * NARROWEST) / document.body.clientWidth).toFixed(2),
	});
	const frames = arrange(nodes, total);
	const steps = (path && nodes[0]?.path) || [];
	const above = steps.slice(0, -1);
	const detail = h("div.detail"), matched = h("output.note");
	const crumbs = h("div");

	if (!frames.length)
		return [
			breadcrumbs(steps),
			h(
				"p.empty",
				total > 0 ? "No context is wide enough to draw: see Functions."
						  : "Nothing was counted here.",
			),
		];
	const graph = drawFrames(frames, above, detail);

	function find(text) {
		const share = highlight(frames, text);

		if (text !== (current().parameters.search ?? ""))
			remember({search: text});
		fill(matched, text && `${percent(share)} of this view`);
		fill(crumbs, breadcrumbs(steps));
	}

	graph.addEventListener("keydown", ({key}) => {
		if (key === "Escape") go({path: pathText(above)});
	});
	find(search ?? "");
	return [
		h("div.toolbar", crumbs, matched, searchBox("Highlight", search, find)),
		detail,
		graph,
		h(
			"p.note",
			"Width is execution counts, not time. Click or press " +
				"Enter to zoom in and see narrower frames; arrow keys move, " +
				"and Escape zooms out.",
		),
	];
}
