// The controls that select profiles.

import {
	allSeries,
	buildOf,
	builds,
	keyOf,
	labelsOf,
	selectedSeries,
	seriesOf,
	splitLabels,
	total,
} from "./catalog.js";
import {field, h, menu, note, textField} from "./dom.js";
import {counted, coverage, minute, shortBuild} from "./format.js";
import {panel} from "./panel.js";
import {current, go, link, parameter} from "./route.js";

const BASE = "base-";

// What the last change of service had to give up, and the URL that it led to.
let cleared = {};

const distinct = values => [...new Set(values)].filter(Boolean).sort();
const serviceOf = side => parameter(`${side}service`) || parameter("service");

// Keeps each other choice that the new service has too.
function chooseService(side, service) {
	const changes = {[`${side}service`]: service, series: ""}, lost = [];
	const wanted = {...current().parameters, ...changes};

	for (const prefix of ["", BASE]) {
		const list = seriesOf(wanted[`${prefix}service`] || wanted.service);
		const has = {
			build: id => list.some(one => buildOf(one).startsWith(id)),
			label: label => list.some(one => labelsOf(one).includes(label)),
			kind: kind => list.some(one => one.kind === kind),
		};

		for (const [name, exists] of Object.entries(has)) {
			const value = parameter(prefix + name);
			const values = name === "label" ? splitLabels(value) : [value];

			changes[prefix + name] = values.filter(exists).join(",");
			for (const gone of values.filter(one => one && !exists(one)))
				lost.push(`${name} ${shortBuild(gone)}`);
		}
	}
	go(changes);
	cleared = {lost, hash: location.hash};
}

// A value from the URL is offered even if no series has it.
function selector(title, name, side, options, chosen, choose) {
	const known = !chosen || options.some(([value]) => value === chosen);
	const all = [["", side ? "the same" : "all"], ...options];

	if (!known) all.push([chosen, chosen]);
	return h(
		"div",
		{key: name},
		field(title, menu(side + name, all, chosen, choose)),
	);
}

function simpleSelector(title, name, side, options) {
	return selector(
		title,
		name,
		side,
		options,
		parameter(side + name),
		value => go({[side + name]: value, ...(!side && {series: ""})}),
	);
}

function buildSelector(side, list) {
	const known = builds(list);
	const alike = Map.groupBy(known, ({build}) => shortBuild(build));
	const name = build =>
		alike.get(shortBuild(build)).length > 1 ? build : shortBuild(build);

	return simpleSelector(
		"Build",
		"build",
		side,
		known.map(
			({build,
			  first}) => [build, `${name(build)} · from ${minute(first)}`],
		),
	);
}

// One menu for each key.
function labelSelectors(side, list) {
	const chosen = splitLabels(parameter(`${side}label`));
	const labels = distinct([...list.flatMap(labelsOf), ...chosen]);

	return [...Map.groupBy(labels, keyOf)].map(([key, values]) => {
		const others = chosen.filter(label => keyOf(label) !== key);

		return selector(
			key,
			`label-${key}`,
			side,
			values.map(label => [label, label.slice(key.length + 1)]),
			chosen.find(label => keyOf(label) === key) ?? "",
			label =>
				go({
					[`${side}label`]: distinct([...others, label]).join(","),
					...(!side && {series: ""}),
				}),
		);
	});
}

function timeField(title, name, placeholder) {
	return h(
		"div",
		{key: name},
		field(
			title,
			textField(parameter(name), {
				name,
				placeholder,
				title:
					"UTC, as 2027-01-02 or 2027-01-02T15:04; or an age, as 7d",
				onChange: ({target}) => go({[name]: target.value.trim()}),
			}),
		),
	);
}

function row(side, title) {
	const list = seriesOf(serviceOf(side));
	const pairs = values => distinct(values).map(value => [value, value]);
	const kinds = pairs(list.map(series => series.kind));

	return h(
		"div.selectors",
		{key: side},
		title && h("b", title),
		selector(
			"Service",
			"service",
			side,
			pairs(allSeries().map(series => series.service)),
			parameter(`${side}service`),
			value => chooseService(side, value),
		),
		buildSelector(side, list),
		labelSelectors(side, list),
		!side && (kinds.length > 1 || parameter("kind") !== "") &&
			simpleSelector("Kind", "kind", side, kinds),
		timeField(
			"Since",
			`${side}since`,
			side ? "the same" : "7d, 2027-01-02",
		),
		timeField("Until", `${side}until`, side ? "the same" : "now"),
		!side && parameter("series") &&
			h("a.tag", link({series: ""}), "one series only ×"),
	);
}

// What some selectors cover, and whether their counts are exact.
export function covered(selectors) {
	const all = total(selectedSeries(selectors));

	return [
		coverage(all),
		all.samples > 0 &&
			h(
				"b.estimate",
				` · Counts are estimates from ${
					counted(all.samples, "sample")}`,
			),
	];
}

// A comparison has a row for each side.
export function selectors(comparing) {
	const {lost, hash} = cleared;

	return [
		comparing && row(BASE, "Before"),
		row("", comparing && "After"),
		!comparing &&
			panel(() => note(covered()), {id: "covered", quiet: true}),
		hash === location.hash && lost.length > 0 &&
			h(
				"p.note",
				{role: "status"},
				`Cleared ${
					lost.join(
						" and ",
					)}, which this service does not have.`,
			),
	];
}
