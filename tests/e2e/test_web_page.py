"""The web page and the SVG's script, in Chromium against a real server."""

import time

import browser
import fleet
import stacks
import support

HUGE = 2**63 + 1
OLD = {
    ("main",): [2, 8],
    ("main", ("parse", 0)): [10, 490],
    ("main", ("parse", 0), "next"): [300],
    ("main", ("parse", 1)): [40, 10],
    ("main", ("render", 2)): [140],
}
NEW = {
    ("main",): [2, 8],
    ("main", ("parse", 0)): [10, 90],
    ("main", ("cache", 3)): [890],
}


class Page(fleet.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = browser.Browser()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.assertEqual(self.browser.errors(), [])

    def visit(self, fragment="", *options):
        self.url = self.serve(*options).url
        self.browser.open(f"{self.url}/#/{fragment}")

    def expect(self, selector, texts):
        """Waits until the elements have these texts."""
        try:
            support.wait_until(lambda: self.browser.texts(selector) == texts, "")
        except AssertionError:
            self.assertEqual(self.browser.texts(selector), texts,
                             self.browser.texts("main"))

    def expect_after_reload(self, selector, texts):
        """What is shown now must follow from the URL alone."""
        self.expect(selector, texts)
        self.browser.open(self.browser.evaluate("location.href"))
        self.expect(selector, texts)

    def download(self, label):
        folder = self.dir / "downloads"
        self.browser.download_to(folder)
        self.browser.click("button", label)
        return support.wait_until(lambda: next(
            (path for path in folder.glob("[!.]*")
             if path.suffix != ".crdownload" and path.stat().st_size), None),
            "the download ends")

    def test_an_empty_store_says_how_to_fill_it(self):
        self.visit()
        self.browser.find("pre", f"push --to {self.url}")

    def test_series_with_history_and_rejects(self):
        stacks.add(self.db, OLD, "--build", "old", when=time.time() - 7200)
        stacks.add(self.db, NEW, "--build", "new")
        stacks.add(self.db, NEW, "--build", "new")
        (self.spool / "<b>torn.ctxraw").write_bytes(b"not a profile")
        self.ingest("watch", "--once", self.spool, status=None)
        self.visit()
        self.browser.find("#rejects td", "<b>torn.ctxraw")
        self.browser.click("#series th button", "Profiles")
        self.expect_after_reload("#series td code", ["new", "old"])
        self.browser.click("#series th button", "Profiles")
        self.expect("#series td code", ["old", "new"])
        self.browser.click(".history a")
        self.browser.click("#views a", "Functions")
        self.expect("#top .name", ["parse", "next", "render", "main"])

    def test_selectors_keep_the_focus_as_the_view_changes(self):
        stacks.add(self.db, OLD, "--build", "old", when=time.time() - 7200)
        stacks.add(self.db, NEW, "--build", "new")
        self.visit("top")
        self.browser.find("#top")
        self.browser.evaluate("document.querySelector('[name=build]').focus()")
        self.browser.press(browser.DOWN)
        self.expect("#top .name", ["cache", "parse", "main"])
        self.browser.press(browser.DOWN)
        self.expect("#top .name", ["parse", "next", "render", "main"])
        self.browser.press(browser.TAB + "30d" + browser.ENTER)
        self.assertEqual(self.browser.evaluate("location.hash"),
                         "#/top?build=old&since=30d")

    def test_top_functions_sort_and_search(self):
        stacks.add(self.db, OLD)
        self.visit("top")
        self.expect("#top tbody tr:first-child td",
                    ["55.00%", "550", "50", "parse"])
        self.browser.click("th a", "Entries")
        self.expect_after_reload("#top .name",
                                 ["next", "render", "parse", "main"])
        self.browser.press("/ar")
        self.expect_after_reload("#top .name", ["parse"])
        self.browser.click(".switch a", "Contexts")
        self.expect("#top .path", ["main › parse@0", "main › parse@1"])
        self.browser.click(".switch a", "Divergence")
        self.expect("#top .name", ["parse"])

    def test_long_paths_show_where_they_differ(self):
        profile = {}
        for fork in "xy":
            path = ("main", "a", "b", fork, "c", "d", "e", "hot")
            profile |= {path[:i]: [0] for i in range(1, len(path))}
            profile[path] = [ord(fork)]
        stacks.add(self.db, profile)
        self.visit(f"function?guid={stacks.guid('hot')}")
        self.expect(".path", [f"main › … › {fork}@0 › … › d@0 › e@0 › hot@0"
                              for fork in "yx"])

    def test_a_function_with_its_contexts_callers_and_callees(self):
        stacks.add(self.db, OLD)
        self.visit("top")
        self.browser.click(".name", "parse")
        self.expect_after_reload("h1", ["parse"])
        self.expect("#callers td", ["80.00%", "40", "1", "main",
                                    "20.00%", "10", "0", "main"])
        self.expect("#callees td", ["100.00%", "300", "0", "next"])
        self.expect(".counters li", ["050", "1500"])
        self.browser.click(".path", "main › parse@0")
        self.expect(".frame", ["parse", "next"])

    def test_the_flame_graph_zooms_and_searches_by_keyboard(self):
        stacks.add(self.db, OLD)
        self.visit("flame")
        self.expect(".frame", ["main", "parse", "next", "render", "parse"])
        self.browser.press("/PARSE")
        self.expect("output", ["85.00% of this view"])
        self.browser.evaluate("document.querySelector('.frame').focus()")
        self.browser.press(browser.DOWN + browser.RIGHT)
        self.expect(".detail .name", ["render"])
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

    def test_comparing_two_builds(self):
        stacks.add(self.db, OLD, "--build", "old", when=time.time() - 7200)
        stacks.add(self.db, NEW, "--build", "new")
        self.visit("diff")
        self.browser.click(".choices a", "build old → new")
        self.expect_after_reload("#movers .meter",
                                 ["+89.00", "−45.00", "−30.00", "−14.00"])
        self.expect("#came .path", ["main › cache@3"])
        self.assertIn("Differential", self.download("differential").read_text())
        self.browser.click("#went .path", "render")
        self.expect(".frame", ["render"])

    def test_comparing_two_periods(self):
        stacks.add(self.db, OLD, when=time.time() - 36 * 3600)
        stacks.add(self.db, NEW)
        self.visit("diff")
        self.browser.click(".choices a", "last 24 hours")
        self.expect("#came .path", ["main › cache@3"])

    def test_counts_keep_all_64_bits(self):
        stacks.add(self.db, {("main",): [HUGE, 2]})
        self.visit("top")
        self.browser.find("td", f"{HUGE + 2:,}")
        self.browser.click(".name")
        self.browser.find(".counters li", f"{HUGE:,}")
        self.browser.click(".path")
        self.browser.find(".detail b", f"{HUGE + 2:,}")

    def test_names_and_labels_stay_text(self):
        markup = "<img src=x onerror=document.title=1>"
        stacks.add(self.db, {(name,): [1] for name in stacks.AWKWARD},
                   "--service", markup, "--label", "a=</option>&b#c,toString=x")
        self.visit()
        self.browser.click("#series a", markup)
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

    def test_a_token_is_asked_for_and_serves_downloads(self):
        stacks.add(self.db, OLD)
        for name in ("write", "read"):
            (self.dir / name).write_text(f"{name}-0123456789abcdef\n")
        self.visit("top", "--token-file", self.dir / "write",
                   "--read-token-file", self.dir / "read")
        self.browser.find("[name=token]")
        self.browser.press("wrong" + browser.ENTER)
        self.browser.find(".note", "did not accept")
        self.browser.press("read-0123456789abcdef" + browser.ENTER)
        self.browser.click("#actions button", "Download")
        self.assertEqual(self.download("folded").read_text(),
                         self.query("export", "--format", "folded").stdout)
        self.browser.click("button", "Sign out")
        self.browser.find("[name=token]")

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

    def test_errors_are_shown(self):
        stacks.add(self.db, OLD)
        self.visit("top?since=teatime")
        self.browser.find("[role=alert]", "teatime")
        self.browser.open(f"{self.url}/#/function?guid=0x1234")
        self.browser.find("[role=alert]", "1234")

    def test_an_ordinary_profile_beside_a_contextual_one(self):
        self.ingest("add", "-", input=":ir\nf\n1\n2\n3\n4\n\ng\n1\n1\n5\n")
        stacks.add(self.db, OLD)
        self.visit("flame")
        self.browser.click(".choices a", "Only ir profiles")
        self.expect(".frame", ["f", "g"])
        self.browser.click(".detail .name")
        self.expect(".counters li", ["03", "14"])
        self.expect("h2", ["Counters"])

    def test_no_view_is_wider_than_a_phone(self):
        stacks.add(self.db, OLD | {("main", "long" * 99): [HUGE]}, "--build", "old")
        stacks.add(self.db, NEW, "--build", "new")
        self.browser.resize(360, 700)
        self.addCleanup(self.browser.resize, 1280, 800)
        self.visit()
        for view in ("series", "top?contexts=1", "flame",
                     f"function?guid={stacks.guid('long' * 99)}",
                     "diff?build=new&base-build=old"):
            self.browser.open(f"{self.url}/#/{view}")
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
        self.browser.click("#frames > svg", "next\n")
        self.expect(shown, ["[all]", "main", "parse", "next"])
        self.browser.press(browser.ESCAPE + "/Next")
        self.expect("output", ["21.3% matched"])
        self.assertEqual(len(self.browser.texts(shown)), 5 + len(awkward))
        self.assertEqual(self.browser.evaluate("document.title"), "")
