// HTTP requests, and the token that they carry until the tab is closed.

import {queryString} from "./route.js";

const TOKEN = "ctxprof-token";

export const hasToken = () => TOKEN in sessionStorage;
export const forgetToken = () => sessionStorage.removeItem(TOKEN);
export const setToken = token => sessionStorage.setItem(TOKEN, token);

export const address = (verb, parameters) =>
	`v1/${verb}${queryString(parameters)}`;

// `status` is 0 if no answer came. `code` is the server's, if it gave one.
export class RequestError extends Error {
	constructor(status, {code, message} = {}) {
		super(
			message ??
				"The server does not answer" +
					(status ? ` (HTTP status ${status})` : ""),
		);
		this.status = status;
		this.code = code;
		this.passing = [0, 502, 503, 504].includes(status);
		this.denied = code === "unauthorized" || code === "forbidden";
	}
}

async function request(url, signal) {
	const headers =
		hasToken() ? {Authorization: `Bearer ${sessionStorage[TOKEN]}`} : {};
	let response, body;

	try {
		response = await fetch(url, {headers, signal});
		body = await response.blob();
	} catch {
		throw new RequestError(0);
	}
	if (response.ok) return {headers: response.headers, body};
	// A proxy's errors are not JSON.
	const problem = await body.text().then(JSON.parse).catch(() => null);

	throw new RequestError(response.status, problem?.error);
}

// Counts have 64 bits: those that a Number would round become BigInts.
function exact(key, value, context) {
	const digits = typeof value === "number" &&
		value > Number.MAX_SAFE_INTEGER && context?.source;

	return /^\d+$/.test(digits) ? BigInt(digits) : value;
}

export async function getJson(url, signal) {
	const text = await (await request(url, signal)).body.text();

	// A reviver makes parsing several times slower.
	return JSON.parse(text, /[:,[]\s*\d{16}/.test(text) ? exact : null);
}

// A plain link could carry no token, and would show an error as a download.
export async function save(url) {
	const {headers, body} = await request(url);
	const link = document.createElement("a");

	link.href = URL.createObjectURL(body);
	link.download =
		/filename="([^"]*)"/.exec(headers.get("Content-Disposition"))?.[1] ??
		"";
	link.click();
	URL.revokeObjectURL(link.href);
	return {name: link.download, headers};
}
