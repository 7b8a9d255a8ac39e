// A flame graph of the answer to `tree`. All its figures are the server's: the
// frames are only those that are wide enough to see.

import {Component, h} from "./dom.js";
import {count, largest, percent, share, unit} from "./format.js";
import {briefName, briefPlace, fullName} from "./names.js";
import {go, link} from "./route.js";

// In percent. A narrow frame shows the end of its label, which must be its
// name.
const NARROWEST_LABELLED = 2, NARROWEST_WITH_VARIANT = 30;
const HUES = 8n;

// Turns the preorder list into a tree, placed in percent of `total`.
function arrange({nodes, total}) {
	const path = [{children: [], next: 0}];

	return nodes
		.filter(node => node.weight > 0)
		.map((node, index) => {
			const parent = path[node.depth],
				left = parent.next;
			const width = share(node.weight, total);
			const frame = {
				...node,
				index,
				parent,
				left,
				width,
				next: left,
				children: [],
			};

			parent.next += width;
			parent.children.push(frame);
			return (path[node.depth + 1] = frame);
		});
}

// From the top of the graph down to `frame`.
export function stepsTo(frame) {
	const steps = [];

	for (; frame.parent; frame = frame.parent)
		steps.push(frame);
	return steps.reverse();
}

function neighbour(frame, key, upwards) {
	const siblings = frame.parent.children;

	return {
		[upwards ? "ArrowDown" : "ArrowUp"]: frame.parent,
		[upwards ? "ArrowUp" : "ArrowDown"]: frame.children[0],
		ArrowLeft: siblings[siblings.indexOf(frame) - 1],
		ArrowRight: siblings[siblings.indexOf(frame) + 1],
	}[key];
}

const box = (left, width, depth) => ({
	left: `${left}%`,
	width: `${width}%`,
	"--depth": depth,
});

// Hatching for the callees that were left out, so that they are not taken for
// their caller's own work.
function drawRest(frame, {total}) {
	const width = share(frame.omitted, total);
	const seen = frame.children.reduce(
		(sum, child) => sum + Number(child.matched),
		0,
	);

	return (width > 0 && h("span.rest", {
				class:
					!frame.matches && Number(frame.matched) > seen && "match",
				title: `${percent(width)} in narrower or deeper frames`,
				style: box(frame.next, width, frame.depth + 1),
			}));
}

function drawFrame(frame) {
	const named =
		frame.width < NARROWEST_WITH_VARIANT ? {short: frame.short} : frame;

	return h(
		`button.frame.hue${BigInt(frame.guid) % HUES}`,
		{
			class: frame.matches && "match",
			value: frame.index,
			tabIndex: frame.index ? -1 : 0,
			title: fullName(frame),
			style: box(frame.left, frame.width, frame.depth),
		},
		frame.width >= NARROWEST_LABELLED &&
			h("bdi", {dir: "ltr"}, briefName(named)),
	);
}

function describe(frame, {measure}, upwards) {
	const figure = (value, text) =>
		value != null && h("span", h("b", value), ` ${text}`);

	return h(
		"div.detail",
		h("span.subject", {title: fullName(frame)}, briefName(frame)),
		frame.callsite_file
			? h(
				  "span",
				  upwards ? "calls at" : "called at",
				  briefPlace(frame.callsite_file, frame.callsite_line),
			  )
			: frame.callsite != null && h("span", `@${frame.callsite}`),
		figure(percent(frame.width), "of this graph"),
		figure(count(frame.weight), unit(measure)),
		!upwards && figure(count(frame.cost ?? frame.sum), "its own"),
		figure(count(frame.entries), frame.entries === 1 ? "entry" : "entries"),
	);
}

// It lies on the frame's own row, so the pointer crosses no other to reach it.
function openLink({guid, left, width, depth}) {
	const edge = left + width;

	return h(
		"a.open",
		{
			...link({guid}, "function"),
			title: "Open this function (o)",
			tabIndex: -1,
			class: (width > 8 || edge > 92) && "inside",
			style: {
				left: `${width <= 8 && edge > 92 ? left : edge}%`,
				"--depth": depth,
			},
		},
		"open",
	);
}

// Its properties are the `tree`, `choose(frame)`, and whether it grows
// `upwards`, has a link to `open` each frame, and `takesFocus`.
class Flame extends Component {
	frameAt({target}) { return this.frames[target.closest(".frame")?.value]; }

	focus(frame) {
		this.base.querySelector(
					 `.frame[value="${frame.index}"]`
		)?.focus({preventScroll: frame.index === 0});
	}

	point(event) {
		const frame = this.frameAt(event);

		if (frame) this.setState({frame});
	}

	press(event) {
		const frame = this.frameAt(event);

		if (!frame || event.altKey || event.ctrlKey || event.metaKey) return;
		if (event.key === "o") go({guid: frame.guid}, "function");
		if (!event.key.startsWith("Arrow")) return;
		event.preventDefault();
		this.focus(neighbour(frame, event.key, this.props.upwards) ?? frame);
	}

	componentDidMount() { this.componentDidUpdate({}); }

	componentDidUpdate({tree}) {
		if (this.props.takesFocus && tree !== this.props.tree &&
			!document.activeElement.matches("input, select"))
			this.focus({index: 0});
	}

	render({tree, choose, upwards, open}) {
		// Preact passes over elements that are the very same as last time.
		if (this.tree !== tree) {
			this.tree = tree;
			this.frames = arrange(tree);
			this.rows = largest(
				this.frames.map(
					({depth, omitted}) => depth + (omitted > 0 ? 2 : 1),
				),
			);
			this.drawn = h(
				"div",
				this.frames.map(
					frame => [drawFrame(frame), drawRest(frame, tree)],
				),
			);
		}
		const pointed =
			this.frames[this.state.frame?.index] === this.state.frame &&
			this.state.frame;
		const frame = pointed || this.frames[0];

		return h(
			upwards ? "div.graph.upwards" : "div.graph",
			describe(frame, tree, upwards),
			h(
				"div.flame",
				{
					style: {"--rows": this.rows},
					onPointerOver: event => this.point(event),
					onfocusin: event => this.point(event),
					onKeyDown: event => this.press(event),
					onClick: event =>
						this.frameAt(event) && choose(this.frameAt(event)),
				},
				this.drawn,
				open && pointed && openLink(frame),
			),
		);
	}
}

export function flameGraph(tree, properties) {
	if (tree.nodes.some(node => node.weight > 0))
		return h(Flame, {tree, ...properties});
	return h(
		"p.empty",
		tree.total > 0 ? "No context is wide enough to draw: see Functions."
					   : "Nothing was counted here.",
	);
}
