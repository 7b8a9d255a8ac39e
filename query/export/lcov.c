#include "query/export/lcov.h"

#include "base/cli/print.h"
#include "query/symbol.h"

#include <stdlib.h>

struct lcov {
	const struct query_coverage *coverage;
	keyed_array functions; /* by file, and then by line */
	FILE *out;
};

static void put_name(const struct lcov *lcov,
		     const struct query_source_function *function)
{
	cli_print_text(lcov->out, query_symbol_of(function->name));
	fputc('\n', lcov->out);
}

static void put_functions(const struct lcov *lcov, uint32_t file)
{
	const size_t first = keys_seek(&lcov->functions, (uint64_t)file << 32);
	const size_t end =
		keys_seek(&lcov->functions, (uint64_t)(file + 1) << 32);
	const struct query_source_function *all =
		lcov->coverage->functions.items;
	size_t hit = 0;

	if (!lcov->functions.items)
		return;
	for (size_t i = first; i < end; i++) {
		const struct query_source_function *function =
			&all[lcov->functions.items[i].value];

		fprintf(lcov->out, "FN:%" PRIu32 ",", function->line);
		put_name(lcov, function);
	}
	for (size_t i = first; i < end; i++) {
		const struct query_source_function *function =
			&all[lcov->functions.items[i].value];

		fprintf(lcov->out, "FNDA:%" PRIu64 ",",
			count_add(function->entries,
				  function->inlined_entries));
		put_name(lcov, function);
		hit += function->ran;
	}
	fprintf(lcov->out, "FNF:%zu\nFNH:%zu\n", end - first, hit);
}

static void put_branches(const struct lcov *lcov,
			 const struct query_line *lines, size_t count)
{
	const struct query_coverage *coverage = lcov->coverage;
	size_t found = 0, hit = 0;

	for (const struct query_line *line = lines; line < lines + count;
	     line++) {
		uint32_t block = 0;

		if (!query_line_is_known(line))
			continue;
		each_split(split, coverage, line)
		{
			each_in_range(arm, split->arms)
			{
				const uint64_t taken =
					line->count ? coverage->arms.items[arm]
							      .count
						    : 0;

				fprintf(lcov->out,
					"BRDA:%" PRIu32 ",%" PRIu32 ",%" PRIu32
					",",
					line->line, block,
					arm - split->arms.first);
				if (line->count)
					fprintf(lcov->out, "%" PRIu64 "\n",
						taken);
				else
					fputs("-\n", lcov->out);
				found++;
				hit += taken > 0;
			}
			block++;
		}
	}
	fprintf(lcov->out, "BRF:%zu\nBRH:%zu\n", found, hit);
}

static void put_file(const struct lcov *lcov, const struct query_line *lines,
		     size_t count)
{
	const struct query_file *file =
		&lcov->coverage->files.items[lines->file];
	size_t found = 0, hit = 0;
	char path[PATH_MAX];

	fputs("TN:\nSF:", lcov->out);
	cli_print_text(lcov->out, span_of(query_whole_path(
					  path, file->directory, file->path)));
	fputc('\n', lcov->out);
	put_functions(lcov, lines->file);
	put_branches(lcov, lines, count);
	for (const struct query_line *line = lines; line < lines + count;
	     line++) {
		if (!query_line_is_known(line))
			continue;
		fprintf(lcov->out, "DA:%" PRIu32 ",%" PRIu64 "\n", line->line,
			line->count);
		found++;
		hit += line->count > 0;
	}
	fprintf(lcov->out, "LF:%zu\nLH:%zu\nend_of_record\n", found, hit);
}

enum ctxprof_status export_lcov(const struct query_coverage *coverage,
				FILE *out, struct ctxprof_error *err)
{
	const struct query_line *lines = coverage->lines.items;
	struct lcov lcov = { .coverage = coverage, .out = out };
	bool fine = true;

	for (size_t i = 0; fine && i < coverage->functions.count; i++) {
		const struct query_source_function *function =
			&coverage->functions.items[i];

		if (function->file != NO_INDEX && function->line &&
		    (function->ran || !function->unsure))
			fine = array_push(
				&lcov.functions,
				(struct keyed){ (uint64_t)function->file << 32 |
							function->line,
						i });
	}
	fine = fine && sort_keyed(lcov.functions.items, lcov.functions.count);
	for (size_t first = 0, end; fine && first < coverage->lines.count;
	     first = end) {
		end = query_coverage_file_end(coverage, first);
		if (!coverage->files.items[lines[first].file].outdated)
			put_file(&lcov, lines + first, end - first);
	}
	free(lcov.functions.items);
	return fine ? CTXPROF_OK : fail_nomem(err);
}
