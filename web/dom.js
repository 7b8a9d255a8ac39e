// Describing elements. Preact changes only those that differ from the last
// drawing, so focus, typed text and open menus last. Strings never become
// markup.

import {Component, h as element, render} from "./preact/preact.mjs";

export {Component, render};

// Spells out characters that would hide, or reorder the text around them.
const visible = text => text.replace(
	/[^\P{C}\t]/gu,
	character => `\\u${character.codePointAt(0).toString(16).padStart(4, "0")}`,
);

function child(value) {
	if (Array.isArray(value)) return value.map(child);
	return typeof value === "string" ? visible(value) : value;
}

// h("a.name", { href }, "text", [more, children]), or h(Class, properties).
// The properties are optional. Null, undefined and false draw nothing.
export function h(spec, ...rest) {
	const properties = rest[0]?.constructor === Object ? rest.shift() : {};

	if (typeof spec !== "string") return element(spec, properties);
	const [tag, ...classes] = spec.split(".");
	const names = [...classes, properties.class].filter(Boolean).join(" ");

	return element(tag, {...properties, class: names || null}, ...child(rest));
}

export const note = (...text) => h("p.note", text);
export const warning = (...text) => h("p.problem", {role: "alert"}, text);
export const tag = (text, title) => h("span.tag", {title}, text);
export const field = (label, control) =>
	h("label.field", h("span", label), control);

export function section(title, remark, ...children) {
	return h("section", h("header", h("h2", title), note(remark)), children);
}

// A row of large figures, from { label: text or null }.
export function figures(values) {
	const figure = ([label, text]) =>
		text != null && h("div", h("dt", label), h("dd", text));

	return h("dl.figures", Object.entries(values).map(figure));
}

// Links of which one is current, from { label: [isCurrent, link] or false }.
export function switcher(choices) {
	const choice = ([label, spec]) =>
		spec && h("a", {...spec[1], "aria-current": spec[0]}, label);

	return h("nav.switch", Object.entries(choices).map(choice));
}

// Follows `text` only when that changes, so a redraw leaves typing alone.
class TextField extends Component {
	componentDidMount() { this.base.value = this.props.text; }

	componentDidUpdate({text}) {
		if (text !== this.props.text) this.base.value = this.props.text;
	}

	render({text, ...properties}) {
		return h("input", {spellcheck: false, ...properties});
	}
}

export const textField = (text, properties) =>
	h(TextField, {...properties, text: text ?? ""});

let typing;

// Calls `search` with the text when typing pauses.
export function searchBox(label, text, search) {
	return textField(text, {
		class: "search",
		type: "search",
		placeholder: `${label} ( / )`,
		"aria-label": label,
		onInput({target}) {
			clearTimeout(typing);
			typing = setTimeout(
				() => target.isConnected && search(target.value),
				150,
			);
		},
	});
}

// `options` are pairs of a value and its text.
export function menu(name, options, value, choose) {
	return h(
		"select",
		{name, value, onChange: ({target}) => choose(target.value)},
		options.map(([key, text]) => h("option", {key, value: key}, text)),
	);
}
