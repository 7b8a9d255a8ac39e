#include "base/cli/print.h"

#include "base/array.h"
#include "base/clock.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <unictype.h>
#include <unistd.h>
#include <unistr.h>
#include <uniwidth.h>

#define WIPE_LINE "\r\033[K"

static atomic_bool progress_shown;

/* The length of the printable character that `text` starts with, or 0. */
static size_t printable(const char *text, size_t length)
{
	ucs4_t character;
	int size;

	if (*text >= ' ' && *text <= '~')
		return 1;
	size = u8_mbtoucr(&character, (const uint8_t *)text, length);
	/* Format characters can reorder the rest of the line. */
	if (size < 0 || !uc_is_print(character) ||
	    uc_is_general_category_withtable(character, UC_CATEGORY_MASK_Cf))
		return 0;
	return (size_t)size;
}

/* Take a printable run off `text`, or else one byte, spelt out in `escape`. */
static struct span next_piece(struct span *text, char escape[5])
{
	struct span piece = { text->text, 0 };
	size_t size;

	while (text->length && (size = printable(text->text, text->length))) {
		text->text += size;
		text->length -= size;
		piece.length += size;
	}
	if (piece.length)
		return piece;
	snprintf(escape, 5, "\\x%02x", (unsigned char)*text->text++);
	text->length--;
	return (struct span){ escape, 4 };
}

bool cli_is_printable(struct span text)
{
	for (size_t at = 0, size; at < text.length; at += size)
		if (!(size = printable(text.text + at, text.length - at)))
			return false;
	return true;
}

void cli_print_text(FILE *out, struct span text)
{
	char escape[5];

	while (text.length) {
		const struct span piece = next_piece(&text, escape);

		fwrite(piece.text, 1, piece.length, out);
	}
}

void cli_put_text(struct buffer *out, struct span text)
{
	char escape[5];

	while (text.length) {
		const struct span piece = next_piece(&text, escape);

		buffer_put(out, piece.text, piece.length);
	}
}

size_t cli_text_columns(struct span text)
{
	return (size_t)u8_width((const uint8_t *)text.text, text.length,
				"UTF-8");
}

static struct span first_character(const char *text, size_t length)
{
	ucs4_t character;
	const int size = u8_mbtouc(&character, (const uint8_t *)text, length);

	return (struct span){ text, (size_t)size };
}

struct span cli_text_head(struct span text, size_t columns)
{
	size_t length = 0;

	while (length < text.length) {
		const struct span next = first_character(text.text + length,
							 text.length - length);

		if (cli_text_columns(next) > columns)
			break;
		columns -= cli_text_columns(next);
		length += next.length;
	}
	return (struct span){ text.text, length };
}

struct span cli_text_tail(struct span text, size_t columns)
{
	for (size_t left = cli_text_columns(text); left > columns;) {
		const struct span next =
			first_character(text.text, text.length);

		left -= cli_text_columns(next);
		text.text += next.length;
		text.length -= next.length;
	}
	return text;
}

void cli_say(const char *format, ...)
{
	char message[8192];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	flockfile(stderr);
	if (atomic_exchange(&progress_shown, false))
		fputs(WIPE_LINE, stderr);
	fprintf(stderr, "%s: ", program_invocation_short_name);
	cli_print_text(stderr, span_of(message));
	fputc('\n', stderr);
	funlockfile(stderr);
}

const char *cli_format_count(char text[CLI_COUNT_TEXT], uint64_t count)
{
	char digits[21];
	const int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *to = text;

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	*to = '\0';
	return text;
}

const char *cli_format_bytes(char text[CLI_COUNT_TEXT], uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB" };
	double size = (double)bytes;
	size_t unit = 0;

	for (; size >= 1024 && unit + 1 < ARRAY_LENGTH(units); unit++)
		size /= 1024;
	snprintf(text, CLI_COUNT_TEXT, "%.*f %s", unit > 0, size, units[unit]);
	return text;
}

void cli_progress_begin(struct cli_progress *progress, const char *what,
			uint64_t total)
{
	progress->what = what;
	progress->total = total;
	progress->visible = isatty(STDERR_FILENO);
	progress->done = 0;
	progress->due = clock_uptime() + 500 * MILLISECOND;
}

void cli_progress_add(struct cli_progress *progress, uint64_t steps)
{
	char text[CLI_COUNT_TEXT];
	uint64_t done, due, now;

	if (!progress->visible)
		return;
	done = progress->done += steps;
	due = progress->due;
	now = clock_uptime();
	if (now < due || !atomic_compare_exchange_strong(
				 &progress->due, &due, now + 100 * MILLISECOND))
		return;

	flockfile(stderr);
	fprintf(stderr, WIPE_LINE "%s: %s", progress->what,
		cli_format_count(text, done));
	if (done <= progress->total)
		fprintf(stderr, " of %s",
			cli_format_count(text, progress->total));
	fflush(stderr);
	progress_shown = true;
	funlockfile(stderr);
}

void cli_progress_end(struct cli_progress *progress)
{
	progress->visible = false;
	if (atomic_exchange(&progress_shown, false)) {
		fputs(WIPE_LINE, stderr);
		fflush(stderr);
	}
}
