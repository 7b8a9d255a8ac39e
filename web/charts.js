// Bar charts over time: of ingest, and of a function's work in each build.

import {h} from "./dom.js";
import {counted, largest, minute, share, shortBuild, stamp} from "./format.js";
import {link} from "./route.js";

const HOUR = 3600e3;
const MOST_BARS = 96;
const FEWEST_BARS = 24;
const BUILD_COLOURS = 4;

const startOf = window => Date.parse(window.start);
const endOf = window => startOf(window) + 1000 * window.seconds;

const periodText = (start, end) => end - start >= 24 * HOUR
	? `${minute(start).slice(0, 10)}, ${
		  counted(
			  (end - start) / HOUR / 24,
			  "day",
		  )}`
	: `${minute(start)}, ${counted((end - start) / HOUR, "hour")}`;

const periodLink = (start, end, more) =>
	link({since: stamp(start), until: stamp(end), ...more});

const axisLabels = (start, middle, end) => h(
	"div.axis",
	h("span", minute(start)),
	h("span", middle),
	h("span", `${minute(end)} UTC`),
);

// Equal periods that cover all `windows`, and are no shorter than any of them.
export function timeAxis(windows) {
	const last = largest(windows.map(endOf));
	const span = largest(windows.map(window => last - startOf(window)));
	const longest = 1000 * largest(windows.map(window => window.seconds));
	const hours = Math.max(longest, span / MOST_BARS) / HOUR;
	const step = HOUR *
		([1, 2, 3, 6, 12].find(size => size >= hours) ??
		 24 * Math.ceil(hours / 24));
	const end = Math.ceil(last / step) * step;
	const length = Math.max(FEWEST_BARS, Math.ceil((end - last + span) / step));

	return {start: end - length * step, end, step, length};
}

function profilesByPeriod({start, step, length}, windows) {
	const values = Array(length).fill(0);

	for (const window of windows)
		values[Math.floor((startOf(window) - start) / step)] += Number(
			window.profiles,
		);
	return values;
}

function bars({start, step}, values, linked) {
	const peak = largest(values);

	return values.map((value, i) => {
		const period = [start + i * step, start + (i + 1) * step];

		return !value
			? h("span")
			: h(
					linked ? "a" : "span",
					{
						title: `${periodText(...period)}: ${counted(value, "profile")}`,
						...(linked && periodLink(...period)),
					},
					h("i", {style: {height: `${share(value, peak)}%`}}),
				);
	});
}

export const sparkline = (axis, windows) =>
	h("div.bars.spark", bars(axis, profilesByPeriod(axis, windows)));

// Each bar selects its period.
export function ingestChart(axis, windows) {
	const values = profilesByPeriod(axis, windows);
	const peak = counted(largest(values), "profile");

	return [
		h("div.bars.history", bars(axis, values, true)),
		axisLabels(
			axis.start,
			`up to ${peak} in ${axis.step / HOUR} h`,
			axis.end,
		),
	];
}

// `windows` are in order of time, and each has a `build`. A bar is as wide as
// its window, or shares that with other builds, and a line marks each build's
// start.
export function buildChart(windows, valueOf, describe) {
	const end = largest(windows.map(endOf));
	const start = Math.min(startOf(windows[0]), end - (FEWEST_BARS / 2) * HOUR);
	const peak = largest(windows.map(valueOf));
	const builds = [...new Set(windows.map(window => window.build))];
	const colour = build => `build${builds.indexOf(build) % BUILD_COLOURS}`;
	const name = build => shortBuild(build || "unknown");
	const marked = new Set();

	function bar(window, i, {length}) {
		const period = [startOf(window), endOf(window)];
		const width = share(period[1] - period[0], end - start) / length;
		const left = share(period[0] - start, end - start) + i * width;
		const first = !marked.has(window.build);

		marked.add(window.build);
		return h(
			`a.${colour(window.build)}`,
			{
				...periodLink(...period, {build: window.build || "unknown"}),
				class: first && "first",
				title:
					`${periodText(...period)}, build ${name(window.build)}: ` +
					describe(valueOf(window)),
				style: {left: `${left}%`, width: `${width}%`},
			},
			h("i", {style: {height: `${share(valueOf(window), peak)}%`}}),
		);
	}

	const periods = Map.groupBy(windows, one => `${one.start} ${one.seconds}`);

	return [
		h(
			"div.bars.timeline",
			[...periods.values()].map(list => list.map(bar)),
		),
		axisLabels(start, `up to ${describe(peak)}`, end),
		h(
			"p.legend",
			builds.map(
				build =>
					h(`span.${colour(build)}`, {title: build}, name(build)),
			),
		),
	];
}
