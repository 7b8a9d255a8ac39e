// Asking the server. A token is kept until the tab is closed.

import {queryString} from "./route.js";

const TOKEN = "ctxprof-token";

export const hasToken = () => TOKEN in sessionStorage;
export const forgetToken = () => sessionStorage.removeItem(TOKEN);
export const setToken = token => sessionStorage.setItem(TOKEN, token);

const address = (path, parameters) => `v1/${path}${queryString(parameters)}`;

// Throws an Error with the server's `code` and the HTTP `status`.
async function request(path, parameters, signal) {
	const headers =
		hasToken() ? {Authorization: `Bearer ${sessionStorage[TOKEN]}`} : {};
	const response = await fetch(address(path, parameters), {
		headers,
		signal,
	});

	if (response.ok) return response;
	const {status} = response;
	// A proxy's errors are not JSON.
	const {error} = await response.json().catch(() => ({}));

	throw Object.assign(new Error(error?.message ?? `HTTP status ${status}`), {
		code: error?.code,
		status,
	});
}

// Counts have 64 bits: those that a Number would round become BigInts.
function exact(key, value, context) {
	return typeof value === "number" && value > Number.MAX_SAFE_INTEGER
		? BigInt(context?.source ?? value)
		: value;
}

// Gives each row its `path`, from the `steps` and `names` beside its list.
function addPaths(part) {
	const names = new Map(part.names?.map(name => [name.guid, name]));
	const steps = part.steps?.map(step => ({...names.get(step.guid), ...step}));

	for (const row of Object.values(part).filter(Array.isArray).flat()) {
		if (row?.steps) addPaths(row);
		if (row?.step == null) continue;
		row.path = [];
		for (let step = steps[row.step]; step; step = steps[step.parent])
			row.path.push(step);
		row.path.reverse();
	}
	return part;
}

export async function ask(path, parameters, signal) {
	const response = await request(path, parameters, signal);

	return addPaths(JSON.parse(await response.text(), exact));
}

// A plain link could carry no token, and would show an error as a download.
export async function download(path, parameters) {
	const response = await request(path, parameters);
	const disposition = response.headers.get("Content-Disposition");
	const link = document.createElement("a");

	link.href = URL.createObjectURL(await response.blob());
	link.download = /filename="([^"]*)"/.exec(disposition)?.[1] ?? "";
	link.click();
	URL.revokeObjectURL(link.href);
}
