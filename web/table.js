// Tables. A column is { title, kind, cell(row), hint }, where `kind` is a CSS
// class. It can be sorted if it has a name `by`. A table's order and length are
// in the URL, as ID=-by and ID-rows=N.

import {h} from "./dom.js";
import {compare, count, largest, percent, share} from "./format.js";
import {amend, parameter} from "./route.js";

export const countColumn = (title, name, by) => ({
	title,
	kind: "number",
	by,
	key: row => row[name],
	cell: row => count(row[name]),
});

// Each cell has a bar, which is full for the largest of `rows`.
export function meterColumn(title, rows, name, text = percent) {
	const most = largest(rows.map(row => Math.abs(row[name])));

	return {
		title,
		kind: "share",
		key: row => row[name],
		cell: row => h(
			row[name] < 0 ? "span.meter.down" : "span.meter",
			{
				style: {
					backgroundSize: `${share(Math.abs(row[name]), most)}%`,
				},
			},
			text(row[name]),
		),
	};
}

export const textColumn = (title, text, cell = text) => ({
	title,
	kind: "text",
	key: text,
	cell,
});

export const rowLimit = (id, usual) => Number(parameter(`${id}-rows`)) || usual;

// Unless the reader has chosen, it is by `usual`, the greatest first.
export function orderOf(id, usual) {
	const text = parameter(id) || `-${usual ?? ""}`;

	return {by: text.replace(/^-/, ""), ascending: !text.startsWith("-")};
}

// As the parameters of a ranking.
export function ranking(id, usual, rows) {
	const {by, ascending} = orderOf(id, usual);

	return {by, reverse: ascending ? 1 : null, limit: rowLimit(id, rows)};
}

function heading(id, {title, kind, hint, by}, order) {
	const sorted = Boolean(by) && by === order.by;
	const ascending =
		sorted ? !order.ascending : kind !== "number" && kind !== "share";
	const direction = order.ascending ? "ascending" : "descending";
	const onClick = () => amend({[id]: ascending ? by : `-${by}`});

	return h(
		`th.${kind}`,
		{title: hint, "aria-sort": sorted ? direction : null},
		by ? h("button", {onClick}, title) : title,
	);
}

// For the first `rows` of `total`, which the server has put in order `by`.
export function table(id, allColumns, rows, {total = rows.length, by} = {}) {
	const columns = allColumns.filter(Boolean), order = orderOf(id, by);
	const line = row => h(
		"tr",
		columns.map(({kind, cell}) => h(`td.${kind}`, cell(row))),
	);
	const onClick = () => amend({[`${id}-rows`]: 4 * rows.length});

	if (!rows.length) return h("p.empty", {id}, "None.");
	return h(
		"div",
		{id},
		h(
			"div.scroller",
			h(
				"table",
				h(
					"thead",
					h(
						"tr",
						columns.map(one => heading(id, one, order)),
					),
				),
				h("tbody", rows.map(line)),
			),
		),
		rows.length < total &&
			h("button.more", {onClick}, `Show more of ${count(total)}`),
	);
}

// Only for a list of which the page has every row: it sorts them itself.
export function wholeTable(id, allColumns, rows, shown) {
	const columns = allColumns.filter(Boolean).map(
		column => ({...column, by: column.key && column.title})
	);
	const {by, ascending} = orderOf(id);
	const key = columns.find(column => column.by === by)?.key;
	const sorted = key
		? rows.toSorted(
			  (a, b) => (ascending ? 1 : -1) * compare(key(a), key(b)),
		  )
		: rows;

	return table(id, columns, sorted.slice(0, rowLimit(id, shown)), {
		total: rows.length,
	});
}
