// The page is a function of its URL and of the server's answers.

import {
	isLoading,
	isOutdated,
	poll,
	refresh,
	server,
	track,
} from "./answers.js";
import {hasToken} from "./api.js";
import {allSeries} from "./catalog.js";
import {h, render, warning} from "./dom.js";
import {downloadMenu, downloadOutcomes} from "./downloads.js";
import {panel, plainMessage, withProfiles} from "./panel.js";
import {redraw, startDrawing} from "./redraw.js";
import {arrive, current, link, parameter, restoreScroll} from "./route.js";
import {selectors} from "./selectors.js";
import {signInForm, signOut} from "./signin.js";
import {compareView, moverView} from "./views/compare.js";
import {filesView, fileView} from "./views/files.js";
import {flameView} from "./views/flame.js";
import {functionView} from "./views/function.js";
import {seriesView} from "./views/series.js";
import {topView} from "./views/top.js";

// A view without a title of its own is below another's tab.
const VIEWS = new Map([
	["series", {title: "Series", draw: seriesView}],
	["top", {title: "Functions", draw: () => withProfiles(topView)}],
	["function", {tab: "top", draw: () => withProfiles(functionView)}],
	["flame", {title: "Flame graph", draw: () => withProfiles(flameView)}],
	["files", {title: "Files", draw: () => withProfiles(filesView)}],
	["file", {tab: "files", draw: () => withProfiles(fileView)}],
	["diff", {title: "Compare", draw: compareView}],
	["mover", {tab: "diff", draw: moverView}],
]);

const currentTab = () => VIEWS.get(current().view)?.tab ?? current().view;

// Whether the figures on the page are older than the store, as last drawn.
let outdated = false;

function actions() {
	return h(
		"div.actions",
		outdated && h("button", {onClick: refresh}, "Show newer profiles"),
		allSeries().length > 0 && downloadMenu(),
		hasToken() && h("button", {onClick: signOut}, "Sign out"),
	);
}

function masthead(admitted) {
	const tab = ([name, {title}]) =>
		title &&
		h(
			"a",
			{...link({}, name), "aria-current": name === currentTab()},
			title,
		);

	return h(
		"header",
		{id: "masthead"},
		h(
			"a",
			{id: "home", href: "#/"},
			h("img", {src: "web/icon.svg", alt: ""}),
			"ctxprof",
		),
		h("nav", {id: "views", "aria-label": "Views"}, [...VIEWS].map(tab)),
		admitted && panel(actions, {id: "actions", quiet: true}),
	);
}

function content() {
	const {view} = current();

	if (!allSeries().length) return seriesView();
	return (
		VIEWS.get(view)?.draw() ??
		(!VIEWS.has(view) && warning(`There is no view called ${view}.`))
	);
}

function page() {
	const {trouble, version} = server;
	const admitted = version !== null && !trouble?.denied;
	const scope = () =>
		allSeries().length > 0 && selectors(currentTab() === "diff");

	document.title = `${VIEWS.get(currentTab())?.title ?? "Error"} · ctxprof`;
	return [
		masthead(admitted),
		admitted && panel(scope, {id: "scope", quiet: true}),
		trouble && !trouble.denied &&
			h(
				"div",
				{id: "outage"},
				warning(plainMessage(trouble), " Trying again…"),
			),
		h(
			"main",
			{
				key: `${current().view} ${parameter("guid")}`,
				"aria-busy": (!version && !trouble) || null,
			},
			trouble?.denied && signInForm(),
			admitted && panel(content),
		),
		downloadOutcomes(),
	];
}

function draw() {
	track(() => render(page(), document.body));
	restoreScroll(!isLoading());
	if (outdated !== isOutdated()) {
		outdated = !outdated;
		redraw();
	}
}

function navigate() {
	arrive();
	redraw();
	refresh();
}

addEventListener("hashchange", navigate);
addEventListener("visibilitychange", () => document.hidden || poll());
addEventListener("keydown", event => {
	const search = document.querySelector(".search");

	if (event.key === "/" && search && !event.target.matches("input")) {
		event.preventDefault();
		search.select();
	}
});
startDrawing(draw);
navigate();
