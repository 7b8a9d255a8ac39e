// Zoom and search. Frames are in preorder, and placed in percent of the whole.
"use strict";

const NARROWEST_SHOWN = 0.5;
const NARROWEST_LABELLED = 32;
const PADDING = 8;
const page = document.documentElement;

function readFrames() {
	const path = [];

	return [...document.getElementById("frames").children].map(element => {
		const number = name => parseFloat(element.getAttribute(name));
		const [name] = element.firstChild.textContent.split("\n");
		const frame = {
			element,
			name: name.toLowerCase(),
			label: element.lastChild.textContent,
			left: number("x"),
			width: number("width"),
			top: number("y"),
		};

		while (path.length && path.at(-1).top >= frame.top) path.pop();
		frame.parent = path.at(-1);
		path.push(frame);
		element.onclick = () => zoom(frame);
		return frame;
	});
}

// Names differ most at their ends, so a label that is cut keeps that.
function fit(label, room) {
	const needed = ruler.measureText(label).width;
	const kept = Math.floor((label.length * room) / needed) - 2;

	return needed <= room ? label : `…${label.slice(label.length - kept)}`;
}

function zoom(target) {
	const pixels = page.getBoundingClientRect().width / 100;
	const above = new Set(), within = new Set([target]);

	for (let frame = target?.parent; frame; frame = frame.parent)
		above.add(frame);
	for (const frame of frames) {
		const {element} = frame;
		let left = 0, width = above.has(frame) ? 100 : 0;

		if (frame === target || within.has(frame.parent)) {
			within.add(frame);
			left = (100 * (frame.left - target.left)) / target.width;
			width = (100 * frame.width) / target.width;
		}
		const room = width * pixels;

		if (element.classList.toggle("hidden", room < NARROWEST_SHOWN))
			continue;
		if (!element.classList.toggle("bare", room < NARROWEST_LABELLED))
			element.lastChild.textContent = fit(frame.label, room - PADDING);
		element.classList.toggle("above", above.has(frame));
		element.setAttribute("x", `${left}%`);
		element.setAttribute("width", `${width}%`);
	}
	zoomed = target;
	reset.hidden = target === frames[0];
}

// A match below another is counted once.
function search() {
	const wanted = input.value.toLowerCase();
	const covered = new Set();
	let share = 0;

	for (const frame of frames) {
		const match = wanted !== "" && frame.name.includes(wanted);

		frame.element.classList.toggle("match", match);
		if (match && !covered.has(frame.parent)) share += frame.width;
		if (match || covered.has(frame.parent)) covered.add(frame);
	}
	matched.textContent = wanted && `${+ share.toPrecision(3)}% matched`;
}

function add(parent, tag, properties) {
	const element = document.createElementNS(
		"http://www.w3.org/1999/xhtml",
		tag,
	);

	return parent.appendChild(Object.assign(element, properties));
}

const holder = page.appendChild(
	document.createElementNS(page.namespaceURI, "foreignObject")
);
holder.setAttribute("width", "100%");
holder.setAttribute("height", 40);
const tools = add(holder, "div", {id: "tools"});
const matched = add(tools, "output");
const reset = add(tools, "button", {
	textContent: "Reset zoom",
	onclick: () => zoom(frames[0]),
});
const input = add(tools, "input", {
	type: "search",
	placeholder: "Search ( / )",
	ariaLabel: "Search",
	oninput: search,
});
const ruler = new OffscreenCanvas(1, 1).getContext("2d");
const frames = readFrames();
let zoomed;

addEventListener("resize", () => zoom(zoomed));
addEventListener("keydown", event => {
	if (event.target === input) return;
	if (event.key === "Escape") zoom(frames[0]);
	if (event.key === "/") {
		event.preventDefault();
		input.focus();
	}
});
ruler.font = getComputedStyle(page).font;
page.setAttribute("width", "100%");
page.style.minHeight = "100vh";
zoom(frames[0]);
