// Building elements. Strings become text nodes and never markup.

// h("a.name", { href }, "text", [more, children]); the properties are optional.
export function h(spec, ...rest) {
	const [tag, ...classes] = spec.split(".");
	const element = document.createElement(tag);

	element.classList.add(...classes);
	if (rest[0]?.constructor === Object) {
		const {style, ...properties} = rest.shift();

		Object.assign(element, properties);
		Object.assign(element.style, style);
	}
	return fill(element, rest);
}

// Spells out characters that would hide, or reorder the text around them.
const visible = text => text.replace(
	/\p{C}/gu,
	character => `\\u${character.codePointAt(0).toString(16).padStart(4, "0")}`,
);

// Replaces an element's children, leaving out null, undefined and false.
export function fill(element, ...children) {
	element.replaceChildren();
	for (const child of children.flat(Infinity))
		if (child != null && child !== false)
			element.append(child instanceof Node ? child : visible(`${child}`));
	return element;
}

export function problem(error) {
	return h("p.problem", {role: "alert"}, error.message);
}

export function section(title, note, ...children) {
	return h(
		"section",
		h("header", h("h2", title), h("p.note", note)),
		children,
	);
}

// A row of large figures, from { label: text or null }.
export function figures(values) {
	return h(
		"dl.figures",
		Object.entries(values).map(
			([label, text]) =>
				text != null && h("div", h("dt", label), h("dd", text)),
		),
	);
}

export function field(label, control) {
	return h("label.field", h("span", label), control);
}

// Calls `onchange` with the text when typing pauses.
export function searchBox(placeholder, value, onchange) {
	let timer;

	return h("input.search", {
		type: "search",
		placeholder: `${placeholder} ( / )`,
		ariaLabel: placeholder,
		spellcheck: false,
		value: value ?? "",
		oninput({target}) {
			clearTimeout(timer);
			timer = setTimeout(
				() => target.isConnected && onchange(target.value),
				150,
			);
		},
	});
}
