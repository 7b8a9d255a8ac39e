// Draws the view that the URL names.

import {ask, forgetToken, hasToken, setToken} from "./api.js";
import {diffView} from "./diff.js";
import {field, fill, h, problem, section} from "./dom.js";
import {downloadMenu} from "./downloads.js";
import {flameView} from "./flame.js";
import {functionView} from "./function.js";
import {amended, current, link, selection} from "./route.js";
import {baseScope, candidates, scope} from "./scope.js";
import {seriesView} from "./series.js";
import {topView} from "./top.js";

// A view takes { ask, parameters, all series } and resolves to its elements.
const VIEWS = new Map([
	["series", {title: "Series", draw: seriesView}],
	["top", {title: "Functions", draw: topView}],
	["function", {tab: "top", draw: functionView}],
	["flame", {title: "Flame graph", draw: flameView}],
	["diff", {title: "Compare", draw: diffView}],
]);

const [views, actions, selectors, main] = [
	"views",
	"actions",
	"scope",
	"view",
].map(id => document.getElementById(id));
let all, shown, pending;

function tokenForm() {
	const input = h("input", {
		type: "password",
		name: "token",
		required: true,
		pattern: "[ -~]+",
		autocomplete: "off",
	});

	return section(
		"This server needs a read token",
		hasToken() ? "It did not accept that one."
				   : "The page keeps it until you close this tab.",
		h(
			"form.selectors",
			{
				onsubmit(event) {
					event.preventDefault();
					setToken(input.value.trim());
					show();
				},
			},
			field("Token", input),
			h("button", "Sign in"),
		),
	);
}

function explain(error) {
	if (error.status === 401 || error.status === 403) return tokenForm();
	if (error.code !== "ambiguous") return problem(error);
	const kinds = new Set(
		candidates(all, selection().service).map(series => series.kind)
	);

	return [
		problem(error),
		h(
			"ul.choices",
			[...kinds].map(
				kind => h(
					"li",
					h(
						"a",
						{href: amended({kind})},
						`Only ${kind} profiles`,
					),
				),
			),
		),
	];
}

// Controls are drawn anew; the focus returns to the one with the same `name`.
function keepingFocus(draw) {
	const focused = document.activeElement;

	draw();
	if (focused.isConnected) return;
	const name = focused.matches(".frame") ? "frame" : focused.name;

	document.getElementsByName(name)[0]?.focus({preventScroll: true});
}

function signOut() {
	forgetToken();
	location.reload();
}

function drawControls() {
	const {view} = current();
	const tab = VIEWS.get(view)?.tab ?? view;
	const filled = all?.length > 0;

	fill(
		views,
		[...VIEWS].map(
			([name, {title}]) =>
				title &&
				h(
					"a",
					{href: link(name), name, ariaCurrent: name === tab},
					title,
				),
		),
	);
	fill(
		actions,
		filled && downloadMenu(),
		all && hasToken() && h("button", {onclick: signOut}, "Sign out"),
	);
	fill(
		selectors,
		filled &&
			(view === "diff" ? [baseScope(all, "Before"), scope(all, "After")]
							 : scope(all)),
	);
}

async function drawView(view, parameters, signal) {
	if (!VIEWS.has(view)) throw new Error(`There is no view called ${view}.`);
	if (!all || view === "series") {
		const known = all?.length;

		all = (await ask("list", {limit: 0}, signal)).series;
		if (all.length !== known) keepingFocus(drawControls);
	}
	return VIEWS.get(view).draw({
		ask: (path, more) => ask(path, {...selection(), ...more}, signal),
		parameters,
		all,
	});
}

async function show() {
	const {view, parameters} = current();
	const place = `${view} ${parameters.guid} ${parameters.path}`;

	pending?.abort();
	const {signal} = (pending = new AbortController());

	document.title = `${VIEWS.get(view)?.title ?? "Function"} · ctxprof`;
	keepingFocus(drawControls);
	main.ariaBusy = true;
	const content = await drawView(view, parameters, signal).catch(explain);

	if (signal.aborted) return;
	keepingFocus(() => fill(main, content));
	main.ariaBusy = null;
	main.querySelector("[name=token]")?.focus();
	if (place !== shown) scrollTo(0, 0);
	shown = place;
}

addEventListener("hashchange", show);
addEventListener("keydown", event => {
	const search = document.querySelector(".search");

	if (event.key === "/" && search && !event.target.matches("input")) {
		event.preventDefault();
		search.select();
	}
});
show();
