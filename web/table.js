// Tables. A column is { title, cell(row), kind, hint }, where `kind` is a CSS
// class, and may have a `key(row)` to sort by or a `by` for the server to.

import {fill, h} from "./dom.js";
import {count, percent} from "./format.js";
import {amended, current, remember} from "./route.js";

export function countColumn(title, name) {
	return {
		title,
		kind: "number",
		key: row => row[name],
		cell: row => count(row[name]),
	};
}

// Each cell has a bar, which is full for the largest of `rows`.
export function meterColumn(title, rows, name, text = percent) {
	const most = rows.reduce(
		(top, row) => Math.max(top, Math.abs(row[name])),
		0,
	);

	return {
		title,
		kind: "share",
		key: row => row[name],
		cell: row => h(
			row[name] < 0 ? "span.meter.down" : "span.meter",
			{
				style: {
					backgroundSize: `${(100 * Math.abs(row[name])) / most}%`,
				},
			},
			text(row[name]),
		),
	};
}

export function textColumn(title, text, cell = text) {
	return {title, kind: "text", key: text, cell};
}

// `heading(column)` gives its { content, ariaSort }.
function draw(columns, rows, heading) {
	function head(column) {
		const {content, ariaSort} = heading(column);
		const title = column.hint ?? "";

		return h(`th.${column.kind}`, {title, ariaSort}, content);
	}

	const line = row =>
		h("tr", columns.map(({kind, cell}) => h(`td.${kind}`, cell(row))));

	if (!rows.length) return h("p.empty", "None.");
	return h(
		"div.scroller",
		h(
			"table",
			h("thead", h("tr", columns.map(head))),
			h("tbody", rows.map(line)),
		),
	);
}

// For the first rows of a list that the server has sorted `by` something.
export function rankedTable(columns, rows, by) {
	const sorter = ({by: name, title}) =>
		h("a", {href: amended({by: name}), name}, title);
	const heading = column => ({
		ariaSort: column.by === by ? "descending" : null,
		content: column.by ? sorter(column) : column.title,
	});

	return draw(columns, rows, heading);
}

// Sorts in place, and keeps its order in the URL's parameter `id`.
export function table(id, columns, rows, shown = 100) {
	const holder = h("div", {id});
	let order = current().parameters[id] ?? "";
	const sortedBy = ({title}) => title === order.replace(/^-/, "");

	function sortBy({title, kind}) {
		const descending = sortedBy({title})
			? order === title
			: kind === "number" || kind === "share";

		order = descending ? `-${title}` : title;
		remember({[id]: order});
		update();
		holder.querySelector("[aria-sort] button").focus();
	}

	function heading(column) {
		const direction = order.startsWith("-") ? "descending" : "ascending";

		return {
			ariaSort: sortedBy(column) ? direction : null,
			content: column.key
				? h("button", {onclick: () => sortBy(column)}, column.title)
				: column.title,
		};
	}

	function update() {
		const sign = order.startsWith("-") ? -1 : 1;
		const key = columns.find(sortedBy)?.key;
		const compare = (a, b) =>
			sign * ((key(a) > key(b)) - (key(a) < key(b)));
		const sorted = key ? rows.toSorted(compare) : rows;

		fill(
			holder,
			draw(columns, sorted.slice(0, shown), heading),
			rows.length > shown &&
				h(
					"button.more",
					{
						onclick() {
							shown *= 4;
							update();
						},
					},
					`Show more of ${count(rows.length)}`,
				),
		);
	}

	update();
	return holder;
}

// For a list of `total` rows, of which the server has sent `shown`.
export function moreLink(shown, total) {
	return (
		shown < total &&
		h(
			"a.more",
			{href: amended({limit: shown * 4}), name: "more"},
			`Show more of ${count(total)}`,
		)
	);
}
