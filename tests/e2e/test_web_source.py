"""Source in the web page, and which files the server gives away for it."""

import fleet
import page
import stacks
import support

CC = support.BUILD / "bin" / "ctxprof-cc"

PROGRAM = """\
static volatile int sink;
__attribute__((noinline)) void classify(int n)
{
	if (n < 0) /* <b>negative</b> */
		sink = -n;
	else
		sink++;
}
__attribute__((noinline)) void spare(void) { sink = 7; }
int main(void)
{
	for (int i = 0; i < 90; i++)
		classify(-1 - sink * sink % 2);
	for (int i = 0; i < 10; i++)
		classify(sink);
	return 0;
}
"""

# Two lines come above the branch, which then mostly goes the other way.
EDITED = PROGRAM.replace("{\n\tif", "{\n\tif (sink > 5000)\n\t\tsink = n;\n\tif").replace(
    "i < 10", "i < 810")

CLASSIFY = f"guid={stacks.guid('classify')}"


def release(case, name, text, *flags):
    """Builds and runs a program in a new folder, and stores it as that build."""
    folder = case.dir / name
    folder.mkdir()
    (folder / "app.c").write_text(text)
    support.run(CC, "-O2", *flags, "app.c", "-o", "app", cwd=folder)
    support.run(folder / "app", env={"CTXPROF_DIR": folder / "spool"})
    case.ingest("add", "--build", name, folder / "spool")
    return folder


class Page(page.TestCase):
    def test_from_a_divergence_to_its_branch(self):
        self.visit("top?by=divergence", "--source-dir", release(self, "one", PROGRAM))
        self.browser.click("#top a", "100% vs 0%")
        self.expect("h1", ["classify"])
        self.expect("td.marked code", ["\tif (n < 0) /* <b>negative</b> */"])
        self.expect("tr:has(.marked) .count", ["90", "10"])
        self.expect("#chosen dd", ["main:13 › classify", "main:15 › classify"])
        self.browser.click("a", "Show all")
        self.expect("tr:has(.split) .count", ["100"])
        self.browser.click("#contexts tr + tr .pick", "B")
        self.expect_after_reload("tr:has(.split) .count", ["10"])
        self.browser.click("#above .frame", "main")
        self.expect(".call a", ["classify", "classify"])

    def test_files_and_what_never_ran_without_their_text(self):
        release(self, "one", PROGRAM)
        self.visit("files")
        self.expect("#files td", ["66.67%", "3", "1", "app.c"])
        self.browser.click("#files a")
        self.expect("tr:has(td.never) .lineno", ["9"])
        self.expect("#unused .name", ["spare"])
        self.browser.find(".note", "--source-dir")
        self.assertEqual(set(self.browser.texts("td code")), {""})
        self.open("top?filter=SPA")
        self.expect("#unused .name", ["spare"])

    def test_a_mover_shows_both_versions(self):
        self.visit("diff?base-build=one",
                   "--source-dir", release(self, "one", PROGRAM),
                   "--source-dir", release(self, "two", EDITED))
        self.browser.click("#movers .name", "classify")
        self.expect(".edited code", ["\tif (sink > 5000)", "\t\tsink = n;"])
        self.expect("tr:has(.marked) :is(.count, .lineno)", ["100", "4", "900", "6"])

    def test_samples_are_called_estimates(self):
        folder = self.dir / "app"
        folder.mkdir()
        (folder / "app.c").write_text(
            "volatile int sink;\n__attribute__((noinline)) void work(void) { sink++; }\n"
            "int main(void) { for (int i = 0; i < 9999; i++) work(); }\n")
        support.run(CC, "-O2", "--ctxprof-sample=4", "--ctxprof-root=work", "app.c",
                    cwd=folder)
        support.run(folder / "a.out", env={"CTXPROF_DIR": self.spool})
        self.ingest("add", self.spool)
        samples = self.query_json("list")["series"][0]["samples"]
        self.assertGreater(samples, 1)
        self.visit("top")
        self.browser.find("#covered", f"estimates from {samples:,} samples")


class Serving(fleet.TestCase):
    def served(self, *options, query=CLASSIFY):
        answer = self.serve(*options).get(f"/v1/source?{query}&all-lines").json
        return answer["files"][0]["text"], {line["text"] for line in answer["lines"]}

    def test_only_the_compiled_file_within_a_given_folder(self):
        folder = release(self, "one", PROGRAM)
        self.assertEqual(self.served("--source-dir", self.dir, query="file=app.c"),
                         ("found", set(PROGRAM.splitlines())))
        self.assertEqual(self.served(), ("missing", {None}))

        (self.spool / "app.c").symlink_to(folder / "app.c")
        self.assertEqual(self.served("--source-dir", self.spool), ("missing", {None}))

        (folder / "app.c").write_text(EDITED)
        self.assertEqual(self.served("--source-dir", folder), ("changed", {None}))

    def test_a_recorded_path_does_not_lead_out_of_the_folder(self):
        self.file("outside.c", PROGRAM)
        folder = release(self, "one", '#include "../outside.c"\n')
        self.assertEqual(self.served("--source-dir", folder), ("missing", {None}))
        self.assertEqual(self.served("--source-dir", self.dir)[0], "found")

    def test_a_request_names_no_folder(self):
        folder = release(self, "one", PROGRAM)
        self.assertEqual(
            self.serve().get(f"/v1/source?{CLASSIFY}&source-dir={folder}").problem,
            (400, "usage"))

    def test_a_folder_that_is_none_is_refused(self):
        refusal = self.ingest("serve", "--listen", "127.0.0.1:0", "--source-dir",
                              self.dir / "nowhere", status=2)
        self.assertIn("nowhere", refusal.stderr)
