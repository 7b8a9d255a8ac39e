// When the page is drawn again.

let draw, due = false, pressed = false;

function flush() {
	if (!due || pressed) return;
	due = false;
	draw();
}

// Any number of changes in a row lead to one drawing.
export function redraw() {
	due = true;
	queueMicrotask(flush);
}

// Pressing a link can commit a text field. The link must stay where it is until
// the button comes up, or the click is lost.
export function startDrawing(page) {
	draw = page;
	addEventListener(
		"mousedown",
		(
			{button, target}
		) => { pressed = button === 0 && target.closest("a, button") !== null; }
	);
	for (const type of ["mouseup", "dragend", "blur"])
		addEventListener(type, () =>
			setTimeout(() => {
				pressed = false;
				flush();
			}),
		);
	redraw();
}
