"""The web page as things change: selectors, history, the store and the server."""

import signal
import time

import browser
import page
import stacks
import support
from page import NEW, OLD

OLD_NAMES = ["parse", "next", "render", "main"]
NEW_NAMES = ["cache", "parse", "main"]
OLD_TO_NEW = ["+89.00", "−45.00", "−30.00", "−14.00"]


class State(page.TestCase):
    def test_selectors_keep_the_focus_as_the_view_changes(self):
        self.add_two_builds()
        self.visit("top")
        self.browser.find("#top")
        self.browser.evaluate("document.querySelector('[name=build]').focus()")
        self.browser.press(browser.DOWN)
        self.expect("#top .name", NEW_NAMES)
        self.browser.press(browser.DOWN)
        self.expect("#top .name", OLD_NAMES)
        self.browser.press(browser.TAB + "30d" + browser.ENTER)
        self.assertEqual(self.fragment(), "top?build=old&since=30d")

    def test_several_labels_are_chosen_together(self):
        stacks.add(self.db, OLD, "--label", "zone=a,tier=x")
        stacks.add(self.db, NEW, "--label", "zone=a,tier=y")
        stacks.add(self.db, NEW, "--label", "zone=b,tier=x")
        self.visit("top")
        self.browser.choose("label-zone", "zone=a")
        self.browser.choose("label-tier", "tier=x")
        self.expect_after_reload("#top .name", OLD_NAMES)

    def test_a_typed_time_and_a_click_both_take_effect(self):
        stacks.add(self.db, NEW, when=time.time() - 72 * 3600)
        stacks.add(self.db, OLD)
        self.visit("top")
        self.type_into("since", "48h")
        self.browser.mouse(self.browser.find(".name", "parse"), "pointerDown")
        support.wait_until(lambda: "48h" in self.fragment(), "the time is taken")
        self.browser.mouse("pointerUp")
        self.expect("h1", ["parse"])
        self.expect(".counters td.count", ["50", "500"])
        self.open("top")
        self.type_into("since", "48h")
        self.browser.click("#actions button", "Download")
        self.assertEqual(self.download("folded").read_text(), self.query(
            "export", "--format", "folded", "--since", "48h").stdout)
        self.browser.find("#outcomes", "Saved profile.folded: 1 profile")

    def test_back_returns_to_the_same_rows_and_place(self):
        stacks.add(self.db, {(f"f{n}",): [n + 1] for n in range(150)})
        self.visit("top")
        self.browser.click(".more")
        self.browser.find(".name", "f20")
        self.browser.evaluate("scrollTo(0, 3000)")
        self.browser.click("tr:nth-child(110) .name")
        self.expect("h1", ["f40"])
        self.assertEqual(self.browser.evaluate("scrollY"), 0)
        self.browser.evaluate("history.back()")
        self.browser.find("tr:nth-child(150)")
        self.assertEqual(self.browser.evaluate("scrollY"), 3000)

    def test_menus_follow_the_store_and_figures_wait_to_be_asked(self):
        stacks.add(self.db, OLD, "--build", "old")
        self.visit("top")
        self.expect("#top .name", OLD_NAMES)
        stacks.add(self.db, NEW, "--build", "new")
        self.browser.find("[name=build] option", "new")
        self.assertEqual(self.browser.texts("#top .name"), OLD_NAMES)
        self.browser.click("button", "Show newer profiles")
        self.expect("#top .name", ["cache", *OLD_NAMES])

    def test_the_suggestion_runs_from_the_older_build_to_the_newer(self):
        self.add_two_builds()
        stacks.add(self.db, OLD, "--build", "old")
        self.visit("diff")
        self.browser.click(".choices a", "build old → new")
        self.expect_after_reload("#movers .change .meter", OLD_TO_NEW)
        self.expect("#came .path", ["main › cache@3"])
        self.assertIn("Differential", self.download("differential").read_text())
        self.browser.click("#went .path a", "render")
        self.expect(".frame", ["render"])

    def test_a_mover_that_went_has_a_page_and_before_is_remembered(self):
        self.add_two_builds()
        self.visit("diff")
        self.browser.choose("base-build", "old")
        self.expect("#movers .change .meter", OLD_TO_NEW)
        self.browser.click("#movers .name", "render")
        self.expect(".counters .count", ["Before", "140"])
        self.browser.click("#views a", "Functions")
        self.expect("#top .name", NEW_NAMES)
        self.browser.click("#views a", "Compare")
        self.expect("#movers .change .meter", OLD_TO_NEW)

    def test_the_day_before_shares_no_window_with_the_last(self):
        for hours, profile in (36, OLD), (24, OLD), (1, NEW):
            stacks.add(self.db, profile, when=time.time() - hours * 3600)
        self.visit("diff")
        self.browser.click(".choices a", "last 24 hours")
        self.expect("#movers .change .meter", OLD_TO_NEW)
        self.browser.find("#sides dd", "2 profiles, 20")
        self.assertEqual(self.browser.texts(".problem"), [])
        self.open("diff?base-since=2h")
        self.browser.find(".problem", "1 profile in common")

    def test_before_inherits_the_end_of_the_period_that_it_leaves_open(self):
        for hours, profile in (200, NEW), (30, OLD), (1, NEW):
            stacks.add(self.db, profile, when=time.time() - hours * 3600)
        self.visit("diff?since=48h&base-until=24h")
        self.browser.find(".problem", "1 profile in common")
        self.expect("#movers .number:nth-child(3)",
                    ["Before", "0.00%", "55.00%", "30.00%", "14.00%"])

    def test_choosing_a_service_keeps_what_that_service_has(self):
        stacks.add(self.db, OLD, "--label", "zone=a")
        stacks.add(self.db, NEW, "--label", "zone=b")
        stacks.add(self.db, NEW, "--service", "other", "--build", "far")
        self.visit("diff?base-label=zone=a&label=zone=b&base-build=far")
        self.browser.choose("service", "app")
        self.browser.find("[role=status]", "Cleared build far")
        self.expect("#movers .change .meter", OLD_TO_NEW)

    def test_an_error_stays_in_its_place_and_speaks_of_the_page(self):
        stacks.add(self.db, OLD)
        self.visit("top?since=teatime")
        self.browser.find("[role=alert]", "teatime")
        self.open(f"top?build={'ab' * 20}")
        self.expect("[role=alert]", ["No profiles match this selection."])
        self.browser.click(".choices a", f"Without build {'ab' * 6}")
        self.expect("#top .name", OLD_NAMES)
        self.open("top?top=-cost")
        self.browser.find("[role=alert]")
        self.browser.find(".search")
        self.open("function?guid=0x1234")
        self.browser.find(".empty", "no such function")

    def test_a_failed_download_is_reported_after_its_menu_has_closed(self):
        self.ingest("add", "-", "--service", "plain", input=":ir\nf\n1\n1\n5\n")
        self.visit("top")
        self.browser.click("#actions button", "Download")
        self.browser.find("#downloads", "1 profile")
        self.browser.click("#downloads button", "ctxp")
        self.browser.find("#outcomes [role=alert]", "No ctxp was saved")
        self.browser.click("#actions button", "Download")
        self.browser.choose("llvm", "14")
        self.query("export", "--format", "profdata", "--llvm", 14, "-o", self.dir / "14")
        self.assertEqual(self.download("profdata").read_bytes(),
                         (self.dir / "14").read_bytes())

    def test_an_outage_is_said_and_outlasted(self):
        self.add_two_builds()
        self.visit("top?build=old")
        self.expect("#top .name", OLD_NAMES)
        self.server.kill()
        self.browser.choose("build", "new")
        self.browser.find("#outage", "does not answer. Trying again")
        self.expect("#top .name", [])
        self.server.start()
        self.expect("#top .name", NEW_NAMES)
        self.expect("#outage", [])

    def test_a_hung_server_leaves_no_old_figures_under_new_selectors(self):
        self.add_two_builds()
        self.visit("top?build=old")
        self.expect("#top .name", OLD_NAMES)
        self.server.process.send_signal(signal.SIGSTOP)
        self.browser.choose("build", "new")
        support.wait_until(lambda: self.browser.evaluate(
            "!document.querySelector('#top').checkVisibility({opacityProperty: true})"),
            "the figures fade")
        self.server.process.send_signal(signal.SIGCONT)
        self.expect("#top .name", NEW_NAMES)

    def test_each_wrong_token_is_explained(self):
        stacks.add(self.db, OLD)
        write, read = (self.file(name, f"{name}-0123456789abcdef\n")
                       for name in ("write", "read"))
        self.visit("top", "--token-file", write, "--read-token-file", read)

        def sign_in(token):
            self.browser.find("[name=token]:focus")
            self.browser.press(token.strip() + browser.ENTER)

        sign_in("wrong")
        self.browser.find(".problem", "does not know that token")
        sign_in(write.read_text())
        self.browser.find(".problem", "may only upload")
        sign_in(read.read_text())
        self.browser.click("#actions button", "Download")
        self.assertEqual(self.download("folded").read_text(),
                         self.query("export", "--format", "folded").stdout)
        read.write_text("next-0123456789abcdef\n")
        self.browser.find(".problem", "no longer accepts")
        sign_in(read.read_text())
        self.browser.click("button", "Sign out")
        self.browser.find("[name=token]")
