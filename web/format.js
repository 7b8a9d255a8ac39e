// Numbers, times and series as text.

// Some kinds of profile do not count entries.
export const count = value => value?.toLocaleString("en-US");

export const counted = (value, noun) =>
	`${count(value)} ${noun}${value === 1 ? "" : "s"}`;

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

// As the selectors spell them.
export const buildOf = series => series.build || "unknown";
export const labelsOf = series =>
	Object.entries(series.labels ?? {}).map(pair => pair.join("=")).join(",");

export const shortBuild = build =>
	/^[0-9a-f]{16,}$/.test(build) ? build.slice(0, 12) : build;
