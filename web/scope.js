// The controls that select profiles.

import {field, h} from "./dom.js";
import {buildOf, labelsOf, minute, shortBuild} from "./format.js";
import {current, go, selection} from "./route.js";

// Each selector's title, and its values in a series.
const MENUS = {
	service: ["Service", series => [series.service]],
	build: ["Build", series => [buildOf(series)]],
	label: ["Label", series => labelsOf(series).split(",")],
	kind: ["Kind", series => [series.kind]],
};

// The series that fit a service, newest first.
export function candidates(all, service) {
	const fitting = all.filter(one => !service || one.service === service);

	return fitting.sort((a, b) => (b.last ?? "").localeCompare(a.last ?? ""));
}

function menu(name, prefix, all, blank) {
	const [title, valuesOf] = MENUS[name];
	const chosen = selection(prefix)[name] ?? "";
	const service = selection(prefix).service ?? selection().service;
	const options = new Map([["", blank]]);

	for (const series of candidates(all, name !== "service" && service))
		for (const value of valuesOf(series))
			if (!options.has(value))
				options.set(
					value,
					name !== "build"
						? value
						: `${shortBuild(value)} · ${minute(series.last)}`,
				);
	if (!options.has(chosen)) options.set(chosen, chosen);
	if (!chosen && options.size < {label: 2, kind: 3}[name]) return null;

	// What narrowed one service would select nothing of another.
	const stale = name === "service" ? Object.keys(MENUS) : [];

	return field(
		title,
		h(
			"select",
			{
				name: prefix + name,
				onchange: ({target}) => go({
					...Object.fromEntries(stale.map(key => [prefix + key, ""])),
					[prefix + name]: target.value,
				}),
			},
			[...options].map(
				([value, text]) =>
					h("option", {value, selected: value === chosen}, text),
			),
		),
	);
}

function timeField(title, name, placeholder) {
	return field(
		title,
		h("input.time", {
			name,
			placeholder,
			title: "UTC, as 2027-01-02 or 2027-01-02T15:04; or an age, as 7d",
			spellcheck: false,
			value: current().parameters[name] ?? "",
			onchange: ({target}) => go({[name]: target.value.trim()}),
		}),
	);
}

export function scope(all, title) {
	return h(
		"div.selectors",
		title && h("b", title),
		Object.keys(MENUS).map(name => menu(name, "", all, "all")),
		timeField("Since", "since", "7d, 2027-01-02"),
		timeField("Until", "until", "now"),
	);
}

// The other side of a comparison inherits whatever is left blank.
export function baseScope(all, title) {
	return h(
		"div.selectors",
		h("b", title),
		["service", "build", "label"].map(
			name => menu(name, "base-", all, "the same")
		),
		timeField("Since", "base-since", "the same"),
		timeField("Until", "base-until", "the same"),
	);
}
