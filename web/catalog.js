// What the store holds, from its list of series.

import {ask} from "./answers.js";
import {compare, sum} from "./format.js";
import {selection} from "./route.js";

export const selectedSeries = (selectors = selection()) =>
	ask("list", {limit: 0}, selectors).value.series;
export const allSeries = () => selectedSeries({});
export const seriesOf = service =>
	allSeries().filter(series => !service || series.service === service);

// As the selectors spell them.
export const buildOf = series => series.build || "unknown";
export const labelsOf = series =>
	Object.entries(series.labels ?? {}).map(pair => pair.join("="));
export const keyOf = label => label.split("=")[0];
export const splitLabels = text => text.split(",").filter(Boolean);

export const isContextual = ({kind}) => kind.includes("contextual");

// The members of `list` together. `samples` is above 0 for an estimate.
export function total(list) {
	const times = name => list.map(one => one[name]).filter(Boolean).sort();

	return {
		profiles: sum(list.map(one => one.profiles)),
		samples: sum(list.map(one => one.samples ?? 0)),
		first: times("first")[0],
		last: times("last").at(-1),
	};
}

// Each { build, first }, the newest first. A build is as old as its first
// profile, however long it goes on running.
export function builds(list) {
	const oldest = list.toSorted(
		(a, b) => compare(a.first ?? "", b.first ?? "") || a.id - b.id,
	);

	return [...Map.groupBy(oldest, buildOf)]
		.map(([build, [{first}]]) => ({build, first}))
		.reverse();
}
