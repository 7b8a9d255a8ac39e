// The server's answers. A view asks for all that it needs each time it is
// drawn, and is drawn again when one of them arrives.

import {annotate} from "./annotate.js";
import {address, getJson} from "./api.js";
import {redraw} from "./redraw.js";
import {selection} from "./route.js";

const MOST_KEPT = 60;
const POLL_EVERY = 3000; // milliseconds
const POLL_PATIENCE = 10000;
const FRESH_FOR = 60000; // as an age such as 1h selects other windows later

// These are cheap, and follow the store by themselves. Other figures hold still
// while they are read.
const LIVE = ["list", "rejects"];

// What an answer's `value` throws until it has arrived.
export const PENDING = Symbol("pending");

// `trouble` is the error that keeps any question from being answered.
export const server = {
	version: null,
	trouble: null,
	admitted: false
};

const answers = new Map(); // by URL, the least recently used first
const used = new Set();

class Answer {
	constructor(verb, url) {
		this.verb = verb;
		this.url = url;
		this.load();
	}

	async load() {
		const {signal} = (this.loading = new AbortController());
		const outcome = {data: null, error: null, version: server.version};

		this.expired = false;
		try {
			outcome.data = annotate(await getJson(this.url, signal));
		} catch (error) {
			outcome.error = error;
		}
		if (signal.aborted) return;
		Object.assign(this, outcome, {loading: null, time: Date.now()});
		if (this.error?.denied) server.trouble = this.error;
		redraw();
	}

	get value() {
		if (this.error) throw this.error;
		if (!this.data) throw PENDING;
		return this.data;
	}

	// Null instead of the error that there is no such thing.
	get found() { return this.error?.code === "not_found" ? null : this.value; }

	get outdated() { return !this.loading && this.version !== server.version; }
}

// Asks about the selection in the URL, unless `selectors` are given.
export function ask(verb, parameters, selectors = selection()) {
	const url = address(verb, {...selectors, ...parameters});
	const answer = answers.get(url) ?? new Answer(verb, url);
	const follows = LIVE.includes(verb) || answer.error;

	if (!answer.loading && (answer.expired || (follows && answer.outdated)))
		answer.load();
	answers.delete(url);
	answers.set(url, answer);
	used.add(answer);
	return answer;
}

// Runs `draw`, and cancels the questions that it no longer asks.
export function track(draw) {
	used.clear();
	draw();
	for (const [url, answer] of answers)
		if (!used.has(answer) && (answer.loading || answers.size > MOST_KEPT)) {
			answer.loading?.abort();
			answers.delete(url);
		}
}

export const isLoading = () => [...used].some(answer => answer.loading);
export const isOutdated = () => [...used].some(answer => answer.outdated);

function expire(test) {
	for (const answer of answers.values())
		if (test(answer)) {
			answer.expired = true;
			redraw();
		}
}

let timer, polls = 0;

// Notices new profiles and outages, and retries what an outage has failed.
export async function poll() {
	const turn = ++polls, before = {...server};
	const news = await getJson(
					 address("list", {limit: 1}),
					 AbortSignal.timeout(POLL_PATIENCE),
	)
					 .then(
						 ({store: {id, revision, rejects}}) => ({
							 version: `${id} ${revision} ${rejects}`,
							 trouble: null,
							 admitted: true,
						 }),
						 trouble => ({trouble}),
					 );

	if (turn !== polls) return;
	Object.assign(server, news);
	if (!server.trouble) expire(({error}) => error?.passing || error?.denied);
	if (server.version !== before.version ||
		server.trouble?.message !== before.trouble?.message)
		redraw();
	clearTimeout(timer);
	if (!server.trouble?.denied)
		timer = setTimeout(() => document.hidden || poll(), POLL_EVERY);
}

// Brings all figures up to date.
export async function refresh() {
	await poll();
	expire(answer => answer.outdated || Date.now() - answer.time > FRESH_FOR);
}
