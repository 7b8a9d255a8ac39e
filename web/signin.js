// Asking for a token.

import {poll, server} from "./answers.js";
import {forgetToken, hasToken, setToken} from "./api.js";
import {field, h, section, warning} from "./dom.js";
import {redraw} from "./redraw.js";

function refusal() {
	if (server.trouble.code === "forbidden")
		return "That token may only upload. This page needs one from the server's --read-token-file.";
	return server.admitted
		? "The server no longer accepts your token. It may have been removed or replaced."
		: "The server does not know that token.";
}

let checking = false;

async function signIn(event) {
	const input = event.target.elements.token;

	event.preventDefault();
	setToken(input.value.trim());
	server.admitted = false;
	checking = true;
	redraw();
	await poll();
	checking = false;
	input.select();
	redraw();
}

export function signOut() {
	forgetToken();
	location.reload();
}

const takeFocus = input => setTimeout(() => input?.focus());

export function signInForm() {
	return section(
		"This server needs a read token",
		"The page keeps it until you close this tab.",
		h(
			"form.selectors",
			{onSubmit: signIn, "aria-busy": checking || null},
			field(
				"Token",
				h("input", {
					type: "password",
					name: "token",
					required: true,
					pattern: "[ -~]+",
					autocomplete: "off",
					ref: takeFocus,
				}),
			),
			h("button", "Sign in"),
		),
		hasToken() && !checking && warning(refusal()),
	);
}
