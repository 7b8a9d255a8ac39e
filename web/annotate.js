// What the page adds to an answer: whole paths, and what tells names apart.

const LONGEST_VARIANT = 60;

// Calls `visit` for each object in an answer, outer ones first.
function walk(value, visit, context) {
	if (value === null || typeof value !== "object") return;
	if (!Array.isArray(value)) context = visit(value, context);
	for (const part of Object.values(value))
		if (typeof part === "object") walk(part, visit, context);
}

function commonLength(lists) {
	const [first] = lists;
	const i = first.findIndex(
		(word, i) => lists.some(list => list[i] !== word),
	);

	return i < 0 ? first.length : i;
}

// Each text without the words that all have at their start and at their end.
function differences(texts) {
	const words = texts.map(text => text.match(/\w+|\W/g) ?? []);
	const start = commonLength(words);
	const tails = words.map(list => list.slice(start).reverse());
	const end = commonLength(tails);

	return tails.map(list => list.slice(end).reverse().join(""));
}

const cut = text =>
	text.length > LONGEST_VARIANT ? `${text.slice(0, LONGEST_VARIANT)}…` : text;

// Ways to tell functions of one short name apart, the most readable first.
const VARIANTS = [
	list => differences(list.map(one => one.display)).map(cut),
	list => list.map(one => one.file ?? ""),
	list => list.map(one => (one.line ? `line ${one.line}` : "")),
	list => list.map(one => one.guid),
];

// Gives a `variant` to template instances, overloads and static functions that
// would look alike.
function distinguish(functions) {
	for (const alike of Map.groupBy(functions, one => one.short).values()) {
		const copies = [...Map.groupBy(alike, one => one.guid).values()];
		const distinct = copies.map(([first]) => first);

		if (distinct.length < 2) continue;
		const variants = VARIANTS.map(variantsOf => variantsOf(distinct))
							 .find(
								 texts => new Set(texts).size === texts.length,
							 );

		for (const [i, list] of copies.entries())
			for (const one of list)
				one.variant = variants[i];
	}
}

// Gives the steps of a list their functions' names, and marks those that only
// their callsite's number tells from another on the same line.
function nameSteps({steps, names}) {
	const byGuid = new Map(names.map(name => [name.guid, name]));
	const named = steps.map(step => ({...byGuid.get(step.guid), ...step}));
	const place = step => `${step.parent} ${step.guid} ${step.callsite_line}`;

	for (const alike of Map.groupBy(named, place).values())
		for (const step of alike)
			step.sharesLine = alike.length > 1;
	return named;
}

export function annotate(answer) {
	const functions = [], rows = [];

	// These name no functions, and their labels may have any keys.
	if (answer.series || answer.rejects) return answer;
	walk(answer, (part, owner) => {
		if (typeof part.short === "string" && part.guid) functions.push(part);
		if (typeof part.step === "number") rows.push([part, owner]);
		return Array.isArray(part.steps) ? part : owner;
	});
	distinguish(functions);
	for (const [owner, pairs] of Map.groupBy(rows, pair => pair[1])) {
		const steps = nameSteps(owner);

		for (const [row] of pairs) {
			row.path = [];
			for (let step = steps[row.step]; step; step = steps[step.parent])
				row.path.push(step);
			row.path.reverse();
		}
	}
	return answer;
}
