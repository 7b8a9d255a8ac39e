// The two sides of a comparison. What Before leaves open is as in After.

import {
	allSeries,
	buildOf,
	builds,
	keyOf,
	labelsOf,
	seriesOf,
	splitLabels,
} from "./catalog.js";
import {baseSelection, parameter, selection} from "./route.js";

const inherited = name => parameter(`base-${name}`) || parameter(name);

export const hasBase = () => Object.keys(baseSelection()).length > 0;

// To the server, a base with one end of a period has the other end open.
export function baseParameters() {
	const ownPeriod = parameter("base-since") || parameter("base-until");

	return {
		...baseSelection(),
		...(ownPeriod && {
			"base-since": inherited("since"),
			"base-until": inherited("until"),
		}),
	};
}

// Before as selectors of its own. Empty ones undo those of After in a link.
export function before() {
	const labels = splitLabels(
		`${parameter("label")},${parameter("base-label")}`,
	);
	const otherSeries = ["service", "build", "label"].some(
		name => parameter(`base-${name}`),
	);

	return {
		...selection(),
		service: inherited("service"),
		build: inherited("build"),
		label: [...new Map(labels.map(one => [keyOf(one), one])).values()].join(
			",",
		),
		series: otherSeries ? "" : parameter("series"),
		since: inherited("since"),
		until: inherited("until"),
	};
}

// An After of "all" would include Before. These changes choose something else:
// the newest other build, or another service or value of the label.
export function separation() {
	const list = seriesOf(parameter("service")), changes = {};
	const labels = splitLabels(parameter("label"));
	const choose = (name, values) => {
		const base = parameter(`base-${name}`);
		const other = values.find(value => value && value !== base);

		if (base && other && !parameter(name)) changes[name] = other;
	};

	choose(
		"service",
		allSeries().map(series => series.service),
	);
	if (changes.service) return changes;
	if (inherited("service") !== parameter("service")) return changes;
	const isBase = series => buildOf(series) === parameter("base-build");
	const rivals = seriesOf(list.find(isBase)?.service ?? parameter("service"));

	choose("build", builds(rivals).map(one => one.build));
	for (const base of splitLabels(parameter("base-label"))) {
		const sameKey = label => keyOf(label) === keyOf(base);
		const other = list.flatMap(labelsOf).find(
			label => sameKey(label) && label !== base
		);

		if (other && !labels.some(sameKey)) {
			labels.push(other);
			changes.label = labels.join(",");
		}
	}
	return changes;
}
