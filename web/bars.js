// Small bar charts: of ingest over time, and of a function's counters.

import {h} from "./dom.js";
import {count, counted, minute, stamp} from "./format.js";
import {amended} from "./route.js";

const HOUR = 3600e3;
const MOST_BARS = 96;
const FEWEST_BARS = 24;
const MOST_COUNTERS = 64;

// Bars are { value, title } with an optional `href`.
function chart(kind, bars) {
	const top = Math.max(1, ...bars.map(bar => Number(bar.value)));

	return h(
		`div.bars.${kind}`,
		bars.map(
			({value, ...properties}) => h(
				properties.href && value ? "a" : "span",
				properties,
				value > 0 && h("i", {
					style: {height: `${(100 * Number(value)) / top}%`},
				}),
			),
		),
	);
}

// Equal periods that cover all `windows`: hours, or whole numbers of days.
export function timeAxis(windows) {
	const first = windows.reduce(
		(time, {start}) => Math.min(time, Date.parse(start)),
		Infinity,
	);
	const last = windows.reduce(
		(time, {start, seconds}) =>
			Math.max(time, Date.parse(start) + 1000 * seconds),
		0,
	);
	const hours = (last - first) / HOUR / MOST_BARS;
	const step = HOUR *
		([1, 2, 3, 6, 12].find(size => size >= hours) ??
		 24 * Math.ceil(hours / 24));
	const end = Math.ceil(last / step) * step;
	const length = Math.max(FEWEST_BARS, Math.ceil((end - first) / step));

	return {start: end - length * step, end, step, length};
}

function periods({start, step, length}, windows) {
	const values = Array(length).fill(0);

	for (const {start: time, profiles} of windows)
		values[Math.floor((Date.parse(time) - start) / step)] +=
			Number(profiles);
	return values.map(
		(value, i) => ({
			value,
			title: `${minute(start + i * step)}: ${counted(value, "profile")}`,
		})
	);
}

export const sparkline = (axis, windows) =>
	chart("spark", periods(axis, windows));

// Each bar selects its period.
export function history(axis, windows) {
	const {start, end, step} = axis;
	const linked = (bar, i) => ({
		...bar,
		href: amended({
			since: stamp(start + i * step),
			until: stamp(start + (i + 1) * step),
		}),
	});
	const bars = periods(axis, windows).map(linked);
	const peak = Math.max(...bars.map(bar => bar.value));

	return [
		chart("history", bars),
		h(
			"div.axis",
			h("span", minute(start)),
			h("span", `up to ${counted(peak, "profile")} in ${step / HOUR} h`),
			h("span", `${minute(end)} UTC`),
		),
	];
}

// Picks the highest of `totals`, and gives what draws those of any context.
export function counterCharts(totals) {
	const highest = [...totals.keys()].sort(
		(a, b) => Number(totals[b]) - Number(totals[a]),
	);
	const positions = highest.slice(0, MOST_COUNTERS).sort((a, b) => a - b);
	const bar = (value, i) => ({value, title: `counter ${i}: ${count(value)}`});

	return counters => chart("spark", positions.map(i => bar(counters[i], i)));
}
