// Two builds, labels or periods: what moved, and a mover's two sources.

import {ask} from "../answers.js";
import {builds, isContextual, selectedSeries, seriesOf} from "../catalog.js";
import {figures, h, note, section, warning} from "../dom.js";
import {download} from "../downloads.js";
import {count, counted, percent, shortBuild, stamp, unit} from "../format.js";
import {counterListing} from "../listing.js";
import {functionColumn, pathColumn} from "../names.js";
import {choices, panel} from "../panel.js";
import {amend, link, parameter, selection} from "../route.js";
import {covered} from "../selectors.js";
import {baseParameters, before, hasBase, separation} from "../sides.js";
import {countColumn, meterColumn, rowLimit, table} from "../table.js";
import {sideBySide} from "../versions.js";

import {title} from "./function.js";

const MOST_SUGGESTIONS = 10;
const ROWS = 15;
const HOUR = 3600e3, DAY = 24 * HOUR;

// A service's newest build against the one before it, if it has two.
function lastRelease([service, list]) {
	const [build, base] = builds(list).map(one => one.build);

	if (!base) return [];
	const text = `${service}: build ${shortBuild(base)} → ${shortBuild(build)}`;

	return [[text, {service, build, series: "", "base-build": base}]];
}

// The days meet on the hour, since a window would otherwise be in both.
function lastDay() {
	const meeting = Math.floor(Date.now() / HOUR + 1) * HOUR - DAY;

	return [
		"The day before → the last 24 hours",
		{
			since: stamp(meeting),
			until: "",
			"base-since": stamp(meeting - DAY),
			"base-until": stamp(meeting),
		},
	];
}

function suggestions() {
	const services = Map.groupBy(
		seriesOf(parameter("service")),
		series => series.service,
	);

	return section(
		"Compare two selections",
		"Say above how Before differs from After, or start here:",
		choices([
			...[...services].flatMap(lastRelease).slice(0, MOST_SUGGESTIONS),
			lastDay(),
		]),
	);
}

const sides = () => h(
	"dl.covered",
	h("dt", "Before"),
	h("dd", covered(before())),
	h("dt", "After"),
	h("dd", covered()),
);

// Draws below a description of the two sides, once both have profiles.
function comparing(draw) {
	if (!hasBase()) return suggestions();
	const changes = separation();

	if (Object.keys(changes).length) return amend(changes);
	return [
		panel(sides, {id: "sides", quiet: true}),
		panel(() => {
			const empty = [
				["Before", before()],
				["After", selection()],
			].find(([, side]) => !selectedSeries(side).length);

			return empty ? warning(`No profiles match ${empty[0]}.`) : draw();
		}),
	];
}

// Matching the contexts takes longer, and does not hold up the functions.
const askFunctions = () => ask("diff", {
	...baseParameters(),
	"no-contexts": 1,
	limit: rowLimit("movers", ROWS),
});
const askContexts = () => ask("diff", {
	...baseParameters(),
	limit: Math.max(
		...["came", "went", "roots"].map(id => rowLimit(id, ROWS)),
	),
});

const signed = change => (change < 0 ? "−" : "+") + Math.abs(change).toFixed(2);

function movers() {
	const {
		overlap,
		movers: rows,
		mover_count: total,
		shared_profiles: shared,
	} = askFunctions().value;
	const shareColumn = (heading, name) => ({
		title: heading,
		kind: "number",
		cell: row => percent(row[name]),
	});
	const onClick = () =>
		download("diff", {...baseParameters(), format: "svg"});

	return [
		shared > 0 &&
			warning(
				`The two sides have ${counted(shared, "profile")} in common, ` +
					"which makes them look more alike than they are.",
			),
		h(
			"div.toolbar",
			figures({Overlap: percent(overlap)}),
			h("button", {onClick}, "Download differential flame graph"),
		),
		section(
			"Biggest movers",
			"Each leads to its two sources.",
			table(
				"movers",
				[
					{
						...meterColumn("Overlap lost", rows, "lost"),
						hint: "By how much it lowers the overlap",
					},
					{
						...meterColumn("Change", rows, "change", signed),
						kind: "number.change",
						hint:
							"Of its share of all counts, in percentage points",
					},
					shareColumn("Before", "base_share"),
					shareColumn("After", "test_share"),
					countColumn("Counts before", "base_sum"),
					countColumn("Counts after", "test_sum"),
					functionColumn(rows, "mover"),
				],
				rows,
				{total},
			),
		),
	];
}

function roots({roots: rows, root_count: total, measure}) {
	const work = (heading, side) => ({
		title: heading,
		kind: "number",
		cell: row =>
			row[side].entries > 0 && count(Math.round(row[side].per_entry)),
	});
	const rise = row =>
		row.base.entries > 0 && row.test.entries > 0 && `${signed(row.rise)}%`;

	return section(
		"Work for each entry of a root",
		`In ${unit(measure)}.`,
		table(
			"roots",
			[
				{title: "Change", kind: "share", cell: rise},
				work("Before", "base"),
				work("After", "test"),
				functionColumn(rows, "mover"),
			],
			rows.slice(0, rowLimit("roots", ROWS)),
			{total},
		),
	);
}

function contexts() {
	if (!askFunctions().data || !selectedSeries().some(isContextual))
		return null;
	const diff = askContexts().value;
	const only = (id, side) => {
		const rows = diff[id].slice(0, rowLimit(id, ROWS)),
			total = diff[`${id}_count`];

		return section(
			`Contexts that ${id}`,
			count(total),
			table(
				id,
				[
					meterColumn("Share", rows, "share"),
					countColumn("Counts", "weight"),
					pathColumn("Path", rows, side),
				],
				rows,
				{total},
			),
		);
	};

	return h(
		"section",
		figures({"Overlap of contexts": percent(diff.context_overlap)}),
		roots(diff),
		h("div.pair", only("came"), only("went", before())),
	);
}

export const compareView = () =>
	comparing(() => [panel(movers), panel(contexts)]);

// `shapes` are those of Before and After, and empty where a side lacks them.
function sources(guid, shapes) {
	const found =
		[before(), selection()]
			.map(side => ask("source", {guid, "all-lines": 1, limit: 0}, side))
			.map(answer => answer.found);
	const columns = (name, list) => list.map(
		(shape, i) =>
			[list.length > 1 ? `${name}, version ${i + 1}` : name,
			 shape.counters],
	);

	if (found.some(Boolean))
		return section(
			"Source",
			"The branches that differ most are marked.",
			sideBySide(...found, before()),
		);
	return section(
		"Counters",
		"Only a build by ctxprof-cc tells their lines.",
		counterListing(
			Object.fromEntries([
				...columns("Before", shapes[0]),
				...columns("After", shapes[1]),
			]),
		),
	);
}

function mover() {
	const guid = parameter("guid");
	const shapes = [before(), selection()]
					   .map(side => ask("function", {guid, limit: 1}, side))
					   .map(answer => answer.found?.functions ?? []);
	const side = (name, list, selectors) => list.length
		? h(
			  "a",
			  link({...selectors, guid}, "function"),
			  `Its callers and contexts ${name}`,
		  )
		: h("span", `It does not exist ${name}`);

	if (!shapes.flat().length)
		return h("p.empty", "Neither side has this function.");
	return [
		title(shapes.flat().at(-1)),
		note(
			side("before", shapes[0], before()),
			" · ",
			side("after", shapes[1]),
		),
		panel(() => sources(guid, shapes), {id: "source"}),
	];
}

export const moverView = () => comparing(mover);
