"""What the tests of the web page share: a browser, a server and two profiles."""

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


class TestCase(fleet.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = browser.start()
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        self.assertEqual(self.browser.errors(), [])

    def visit(self, fragment="", *options):
        self.server = self.serve(*options, port=self.reserve_port())
        self.url = self.server.url
        self.open(fragment)
        self.addCleanup(self.browser.call, "Navigate", url="about:blank")

    def open(self, fragment):
        self.browser.open(f"{self.url}/#/{fragment}")

    def add_two_builds(self):
        stacks.add(self.db, OLD, "--build", "old", when=time.time() - 7200)
        stacks.add(self.db, NEW, "--build", "new")

    def fragment(self):
        return self.browser.evaluate("decodeURIComponent(location.hash.slice(2))")

    def type_into(self, name, text):
        self.browser.click(f"[name={name}]")
        self.browser.press(text)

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
             if path.suffix not in (".crdownload", ".part") and path.stat().st_size), None),
            "the download ends")
