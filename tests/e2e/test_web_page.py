"""Each view of the web page, and the SVG's script, against a real server."""

import itertools
import shlex
import time

import browser
import page
import stacks
import support
from page import HUGE, NEW, OLD

# f is called directly, which is not recorded, and by pointer from g.
ORDINARY = ":ir\nf\n1\n2\n99990\n10\n\ng\n1\n1\n50000\n1\n0\n1\n1\nf:10\n"


class Views(page.TestCase):
    def test_the_empty_pages_commands_fill_it(self):
        token = self.file("upload.token", "token-0123456789abcdef\n")
        self.file("app.c", "int main(void) { return 0; }\n")
        self.visit("top", "--token-file", token)
        self.browser.find("[name=token]:focus")
        self.browser.press(token.read_text().strip() + browser.ENTER)
        self.browser.find("pre")
        support.run("sh", "-ec", "\n".join([
            f"PATH={shlex.quote(str(support.INGEST.parent))}:$PATH",
            *self.browser.texts("pre")]), cwd=self.dir, env={"no_proxy": "*"})
        self.expect("#top .name", ["main"])
        self.expect("[name=service] option", ["all", "app"])

    def test_a_series_row_selects_that_series_alone(self):
        stacks.add(self.db, OLD)
        stacks.add(self.db, NEW, "--label", "zone=a")
        self.visit("series?list=Labels")
        self.browser.click("#list a")
        self.expect_after_reload("#top .name", ["parse", "next", "render", "main"])
        self.browser.click(".tag", "one series only")
        self.browser.find("#covered", "2 profiles")

    def test_a_day_is_charted_as_a_day(self):
        then = time.time() - 3 * 86400
        stacks.add(self.db, OLD, when=then)
        self.ingest("prune", "--retain-hours", "1d", "--trust-clock")
        self.visit()
        self.browser.find(".history a")
        self.assertEqual(
            self.browser.evaluate("document.querySelector('.history a').title"),
            time.strftime("%Y-%m-%d, 1 day: 1 profile", time.gmtime(then)))

    def test_history_marks_builds(self):
        self.add_two_builds()
        self.visit(f"function?guid={stacks.guid('parse')}")
        self.expect(".legend span", ["old", "new"])
        self.browser.find("#history .axis", "up to 850 counts")
        self.browser.click("#history .switch a", "each entry of its root")
        self.browser.find("#history .axis", "up to 425 counts")
        self.browser.click(".timeline .first")
        self.expect(".legend span", ["old"])

    def test_search_puts_visible_matches_first(self):
        stacks.add(self.db, {("main",): [1], ("main", "_Z3runI6domainEvv"): [99]})
        self.visit("top")
        self.browser.find("#top")
        self.browser.press("/ main ")
        support.wait_until(lambda: "filter" in self.fragment(), "it searches")
        self.expect("#top .name", ["main", "run"])

    def test_a_search_for_divergence_finds_cold_functions(self):
        stacks.add(self.db, {("main",): [10**9], ("main", "cold"): [1]})
        self.visit("top?by=divergence&filter=cold")
        self.expect("#top .name", ["cold"])

    def test_contexts_are_sorted_beyond_those_shown(self):
        stacks.add(self.db, {("main",): [1]} | {
            ("main", ("f", site)): [site + 1] for site in range(30)})
        self.visit(f"function?guid={stacks.guid('f')}")
        self.browser.click("#contexts th button", "Entries")
        self.browser.click("#contexts th[aria-sort=descending] button", "Entries")
        self.expect_after_reload("#contexts td:nth-child(3)",
                                 [str(n) for n in range(1, 11)])

    def test_functions_of_one_name_are_told_apart(self):
        names = ("_Z3addIiEvT_", "_Z3addIlEvT_", "_Z3puti", "_Z3putPc",
                 "a/util.c;init", "b/util.c;init")
        stacks.add(self.db, {(name,): [9 - i] for i, name in enumerate(names)}
                   | {("f",): [2]})
        stacks.add(self.db, {("f",): [0, 1]})
        self.visit("top")
        self.expect("#top td.wide", [
            "add ‹int>(int›", "add ‹long>(long›", "put ‹int›", "put ‹char*›",
            "init ‹a/util.c›util.c", "init ‹b/util.c›util.c",
            "fversion 1", "fversion 2"])

    def test_long_paths_show_where_they_differ(self):
        profile = {}
        for weight, (one, two) in enumerate(itertools.product("xy", "pq")):
            path = ("main", "a", "b", one, "c", "d", two, *"efgh", "hot")
            profile |= {path[:i]: [0] for i in range(1, len(path))}
            profile[path] = [9 - weight]
        stacks.add(self.db, profile)
        self.visit(f"function?guid={stacks.guid('hot')}")
        self.expect(".path", [
            f"main › 2 more › {one}@0 › 2 more › {two}@0 › 2 more › g@0 › h@0 › hot@0"
            for one in "xy" for two in "pq"])
        self.browser.click(".gap")
        self.browser.find(".path", "main › a@0 › b@0 › x@0 › c@0")

    def test_the_highlight_counts_frames_too_narrow_to_draw(self):
        stacks.add(self.db, {("main",): [9810]} | {
            ("main", ("rare", site)): [1] for site in range(190)})
        self.visit("flame?search=rare")
        self.expect("output", ["1.90% of this graph"])
        self.expect(".frame, .rest.match", ["main", ""])

    def test_the_mouse_reaches_a_frames_function(self):
        stacks.add(self.db, OLD)
        self.visit("flame")
        self.browser.mouse(self.browser.find(".frame", "next"))
        self.expect(".subject", ["next"])
        self.browser.mouse(self.browser.find(".open"), "pointerDown", "pointerUp")
        self.expect("h1", ["next"])

    def test_an_ordinary_profile_says_what_it_lacks(self):
        self.ingest("add", "-", input=ORDINARY)
        stacks.add(self.db, OLD)
        self.visit("top?by=divergence")
        self.browser.click(".choices a", "Only ir profiles")
        self.browser.find(".empty", "ordinary profiles have none")
        self.browser.click("#views a", "Flame graph")
        self.expect(".frame", ["f", "g"])
        self.browser.press("o")
        self.expect(".counters td.count", ["99,990", "10"])
        self.browser.find(".note", "do not record direct calls")
        self.expect("#callers td", ["10", "g@0"])

    def test_direct_calls_of_two_builds_are_not_tagged_indirect(self):
        stacks.add(self.db, OLD, "--build", "old")
        stacks.add(self.db, {("main",): [1, 1], ("main", "cache"): [1]}, "--build", "new")
        self.visit(f"function?guid={stacks.guid('main')}")
        self.browser.find("#callees .name", "cache")
        self.assertEqual(self.browser.texts("#callees .tag"), [])

    def test_series_with_history_and_rejects(self):
        self.add_two_builds()
        stacks.add(self.db, NEW, "--build", "new")
        (self.spool / "<b>torn.ctxraw").write_bytes(b"not a profile")
        self.ingest("watch", "--once", "--label", "zone=z", self.spool, status=None)
        self.visit()
        self.browser.find("#rejects td", "<b>torn.ctxraw")
        self.browser.find("#rejects td", "zone=z")
        self.browser.click("#list th button", "Profiles")
        self.expect_after_reload("#list td code", ["new", "old"])
        self.browser.click("#list th button", "Profiles")
        self.expect("#list td code", ["old", "new"])
        self.browser.click(".history a")
        self.browser.click("#views a", "Functions")
        self.expect("#top .name", ["parse", "next", "render", "main"])

    def test_top_functions_sort_and_search(self):
        stacks.add(self.db, OLD)
        self.visit("top")
        self.expect("#top tbody tr:first-child td",
                    ["55.00%", "550", "50", "parse"])
        self.browser.click("th button", "Entries")
        self.expect_after_reload("#top .name",
                                 ["next", "render", "parse", "main"])
        self.browser.press("/ar")
        self.expect_after_reload("#top .name", ["parse"])
        self.browser.click(".switch a", "Contexts")
        self.expect("#top .path", ["main › parse@0", "main › parse@1"])
        self.browser.click(".switch a", "Divergence")
        self.expect("#top .name", ["parse"])

    def test_a_function_with_its_contexts_callers_and_callees(self):
        stacks.add(self.db, OLD)
        self.visit("top")
        self.browser.click(".name", "parse")
        self.expect_after_reload("h1", ["parse"])
        self.expect("#callers td", ["94.12%", "10", "main@0", "5.88%", "40", "main@1"])
        self.expect("#callees td", ["35.29%", "300", "next@0"])
        self.expect("#above .frame", ["parse", "main", "main"])
        self.expect("#below .frame", ["parse", "next"])
        self.expect(".counters td.count", ["50", "500"])
        self.browser.click("#contexts tr + tr .pick", "A")
        self.expect_after_reload(".counters td.count", ["50", "40", "500", "10"])
        self.browser.click(".path a", "parse@0")
        self.expect(".frame", ["parse", "next"])

    def test_the_flame_graph_zooms_and_searches_by_keyboard(self):
        stacks.add(self.db, OLD)
        self.visit("flame")
        self.expect(".frame", ["main", "parse", "next", "render", "parse"])
        self.browser.press(browser.DOWN + browser.RIGHT)
        self.expect(".subject", ["render"])
        self.browser.press("/PARSE")
        self.expect("output", ["85.00% of this graph"])
        self.browser.press(browser.TAB + browser.DOWN + browser.RIGHT)
        self.browser.press(browser.LEFT + browser.ENTER)
        self.expect(".crumbs a", ["all", "main", "parse@0"])
        self.expect(".frame.match", ["parse"])
        self.browser.press(browser.ESCAPE)
        self.expect_after_reload(".crumbs a", ["all", "main"])

    def test_the_flame_graph_loads_narrow_frames_on_zooming(self):
        stacks.add(self.db, {
            ("main",): [10**6], ("main", "...", "rare"): [10**4],
            ("main", "...", "rare", "rarer"): [500]})
        self.visit("flame")
        self.expect(".frame", ["main", ""])
        self.browser.click(".frame ~ .frame")
        self.expect_after_reload(".frame", ["rare", "rarer"])

    def test_counts_keep_all_64_bits(self):
        stacks.add(self.db, {("main",): [HUGE, 2]})
        self.visit("top")
        self.browser.find("td", f"{HUGE + 2:,}")
        self.browser.click(".name")
        self.browser.find(".counters td", f"{HUGE:,}")
        self.browser.click(".path a")
        self.browser.find(".detail b", f"{HUGE + 2:,}")

    def test_names_and_labels_stay_text(self):
        markup = "<img src=x onerror=document.title=1>"
        stacks.add(self.db, {(name,): [1] for name in stacks.AWKWARD},
                   "--service", markup, "--label", "a=</option>&b#c,toString=x")
        self.visit()
        self.browser.click("#list a", markup)
        self.browser.find("#top .name", "größe_函数")
        names = self.browser.texts("#top .name")
        self.assertEqual(len(names), len(stacks.AWKWARD))
        self.assertIn("json::parser::next", names)
        self.assertTrue(all(name.isprintable() for name in names), names)
        self.browser.click(".name", markup)
        self.expect("h1", [markup])
        self.browser.click("#views a", "Flame graph")
        self.browser.find(".frame", markup)
        self.assertEqual(self.browser.texts("main img, main script"), [])

    def test_behind_a_default_nginx(self):
        """Under a name and without TLS, a browser sends no Sec-Fetch-Site."""
        stacks.add(self.db, OLD)
        server = self.serve()
        for scheme, path, tls in (("http", "/", None),
                                  ("https", "/below/", self.certificate())):
            port = self.nginx(server, path, tls)
            for host in "ctxprof.test", "127.0.0.1":
                self.browser.open(f"{scheme}://{host}:{port}{path}#/top")
                self.expect("#top .name", ["parse", "next", "render", "main"])

    def test_no_view_is_wider_than_a_phone(self):
        stacks.add(self.db, OLD | {("main", "long" * 99): [HUGE]}, "--build", "old")
        stacks.add(self.db, NEW, "--build", "new")
        self.browser.resize(360, 700)
        self.addCleanup(self.browser.resize, 1280, 800)
        self.visit()
        for view in ("series", "top?contexts=1", "flame",
                     f"function?guid={stacks.guid('long' * 99)}",
                     "diff?build=new&base-build=old",
                     f"mover?base-build=old&guid={stacks.guid('parse')}"):
            self.open(view)
            self.browser.find("main td, .frame")
            self.assertLessEqual(
                self.browser.evaluate("document.documentElement.scrollWidth"),
                360, view)

    def test_the_svg_export_zooms_and_searches(self):
        awkward = {("main", (name, 9)): [0] for name in stacks.AWKWARD}
        stacks.add(self.db, OLD | dict.fromkeys(awkward, [125]))
        self.query("export", "--format", "svg", "-o", self.dir / "flame.svg")
        self.browser.open((self.dir / "flame.svg").as_uri())
        shown = "#frames > :not(.hidden) text"
        self.assertEqual(len(self.browser.texts(shown)), 5 + len(awkward))
        frame = self.browser.find("#frames > svg", "next\n")
        self.browser.mouse(self.browser.evaluate(
            "arguments[0].querySelector('rect')", frame), "pointerDown", "pointerUp")
        self.expect(shown, ["[all]", "main", "parse", "next"])
        self.browser.press(browser.ESCAPE + "/Next")
        self.expect("output", ["21.3% matched"])
        self.assertEqual(len(self.browser.texts(shown)), 5 + len(awkward))
        self.assertEqual(self.browser.evaluate("document.title"), "")
