// The view that compares two builds or two periods.

import {figures, h, section} from "./dom.js";
import {downloadButton} from "./downloads.js";
import {buildOf, count, counted, percent, shortBuild} from "./format.js";
import {functionLink, pathColumn} from "./names.js";
import {amended, selection} from "./route.js";
import {candidates} from "./scope.js";
import {countColumn, meterColumn, moreLink, table} from "./table.js";

const MOST_SUGGESTIONS = 10;
const LAST_DAY = {
	since: "24h",
	until: "",
	"base-since": "48h",
	"base-until": "24h",
};

const choice = (text, changes) =>
	h("li", h("a", {href: amended(changes)}, text));

// A service's newest build against the one before it, if it has two.
function lastRelease([service, list]) {
	const [build, base] = new Set(list.map(buildOf));

	if (!base) return [];
	return choice(
		`${service}: build ${shortBuild(base)} → ${shortBuild(build)}`,
		{service, build, "base-build": base},
	);
}

function suggestions(all) {
	const services = Map.groupBy(
		candidates(all, selection().service),
		series => series.service,
	);

	return section(
		"Compare two selections",
		"Say above how Before differs from After, or start here:",
		h(
			"ul.choices",
			[...services].flatMap(lastRelease).slice(0, MOST_SUGGESTIONS),
			choice("The day before → the last 24 hours", LAST_DAY),
		),
	);
}

function moversTable(movers) {
	const signed = change =>
		(change < 0 ? "−" : "+") + Math.abs(change).toFixed(2);

	return table(
		"movers",
		[
			{
				...meterColumn("Change", movers, "change", signed),
				hint: "In percentage points",
			},
			{
				...countColumn("Before", "base_share"),
				cell: row => percent(row.base_share),
			},
			{
				...countColumn("After", "test_share"),
				cell: row => percent(row.test_share),
			},
			countColumn("Counts before", "base_sum"),
			countColumn("Counts after", "test_sum"),
			{
				title: "Function",
				kind: "wide",
				key: row => row.short,
				cell: functionLink,
			},
		],
		movers,
		Infinity,
	);
}

// `side` selects the profiles in which these contexts exist.
function contextsSection(id, contexts, total, side) {
	return section(
		`Contexts that ${id}`,
		count(total),
		table(
			id,
			[
				meterColumn("Share", contexts, "share"),
				countColumn("Counts", "weight"),
				pathColumn("Path", contexts, side),
			],
			contexts,
			Infinity,
		),
		moreLink(contexts.length, total),
	);
}

export async function diffView({ask, parameters: {limit = 15}, all}) {
	const given =
		Object.entries(selection("base-")).filter(([, value]) => value);
	const ownPeriod =
		given.some(([name]) => name === "since" || name === "until");
	const base = Object.fromEntries(
		given.map(([name, value]) => [`base-${name}`, value])
	);

	if (!given.length) return suggestions(all);
	const diff = await ask("diff", {...base, limit});
	const outcome = h("div");

	return [
		h(
			"div.toolbar",
			figures({
				Overlap: percent(diff.overlap),
				"Overlap of contexts": percent(diff.context_overlap),
				Before: counted(diff.base.profiles, "profile"),
				After: counted(diff.test.profiles, "profile"),
			}),
			downloadButton(
				"diff",
				{...base, format: "svg"},
				outcome,
				"Download differential flame graph",
			),
		),
		outcome,
		section(
			"Biggest movers",
			"By each function's share of all counts.",
			moversTable(diff.movers),
			diff.movers.length >= limit &&
				h(
					"a.more",
					{href: amended({limit: 4 * limit}), name: "more"},
					"Show more",
				),
		),
		diff.context_overlap != null &&
			h(
				"div.pair",
				contextsSection("came", diff.came, diff.came_count),
				contextsSection("went", diff.went, diff.went_count, {
					...(ownPeriod && {since: "", until: ""}),
					...Object.fromEntries(given),
				}),
			),
	];
}
