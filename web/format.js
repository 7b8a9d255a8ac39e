// Numbers, times and series as text.

// Some kinds of profile do not count entries.
export const count = value => value?.toLocaleString("en-US");

export const counted = (value, noun) =>
	`${count(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;

export function percent(value) {
	if (value == null) return null;
	return value > 0 && value < 0.01 ? "<0.01%" : `${value.toFixed(2)}%`;
}

export function bytes(value) {
	const power = Math.min(4, Math.floor(Math.log2(value || 1) / 10));

	return (
		`${(value / 1024 ** power).toFixed(power && 1)} ` +
		["B", "KiB", "MiB", "GiB", "TiB"][power]
	);
}

// These stay in UTC, as windows and selectors do.
export const stamp = time => `${new Date(time).toISOString().slice(0, 16)}Z`;
export const minute = time =>
	time ? stamp(time).slice(0, -1).replace("T", " ") : "";

export const shortBuild = build =>
	build.replace(/\b([0-9a-f]{12})[0-9a-f]{20,}\b/g, "$1");

// "12 profiles, 2027-01-02 15:04 to 16:00 UTC"
export function coverage({profiles, first, last}) {
	const [from, to] = [minute(first), minute(last)];
	const end = to.slice(from.slice(0, 10) === to.slice(0, 10) ? 11 : 0);

	return (
		counted(profiles, "profile") +
		(from && `, ${from}${from === to ? "" : ` to ${end}`} UTC`)
	);
}

// What the server's weights are in.
export const unit = measure => (measure === "cost" ? "instructions" : "counts");

export const compare = (a, b) => (a > b) - (a < b);
export const sum = values => values.reduce((total, n) => total + BigInt(n), 0n);
export const largest = values =>
	values.reduce((most, value) => Math.max(most, Number(value)), 0);
export const share = (part, whole) =>
	whole > 0 ? (100 * Number(part)) / Number(whole) : 0;
