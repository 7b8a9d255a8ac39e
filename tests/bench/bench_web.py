"""How long each view of the web page takes to draw on a million contexts.

The store has two builds of that size. The time runs in headless Chromium, from a
change of the URL until the frame that shows the view, with no answer kept from
before. Parts that load beside it and take longer are timed by themselves.
"""

import shutil

import measure  # first: it puts tests/e2e on the path
import browser
import fleet
import support

FOLDER = measure.scratch("web")
TARGET = 0.3

DRAW = """new Promise(done => {
    const [fragment, selector] = arguments, start = performance.now();
    const look = () => document.querySelector(selector)
        ? setTimeout(() => done((performance.now() - start) / 1000))
        : requestAnimationFrame(look);

    location.hash = fragment;
    look();
})"""


def serve():
    for build in 1, 2:
        spool = FOLDER / str(build)
        spool.mkdir()
        support.run(support.BUILD / "test" / "synthesize", "write", spool, "--seed", build,
                    "--functions", 40_000, "--contexts", 1_000_000, timeout=600)
        support.run(support.INGEST, "--db", FOLDER / "db", "add", spool,
                    "--service", "app", "--build", f"b{build}", timeout=600)
    return fleet.Server(FOLDER / "log", support.INGEST, "--db", FOLDER / "db",
                        "serve", "--listen", "127.0.0.1:0")


def views(server, page):
    hottest = server.get("/v1/top?limit=1").json["functions"][0]["guid"]

    def draw(fragment, selector):
        page.open(f"{server.url}/#/none")
        page.find(".problem")
        return page.evaluate(DRAW, f"/{fragment}", selector)

    for name, fragment, selector in (
            ("Series", "series", "#list"),
            ("Functions", "top?build=b2", "#top"),
            ("Functions with callees", "top?build=b2&top=-weight", "#top"),
            ("Contexts", "top?build=b2&contexts=1", "#top"),
            ("Divergence", "top?build=b2&by=divergence", "#top"),
            ("A function", f"function?build=b2&guid={hottest}", "#above .frame"),
            ("Flame graph", "flame?build=b2", ".frame"),
            ("Flame graph of both builds", "flame", ".frame"),
            ("Flame graph with a highlight", "flame?build=b2&search=1", ".frame"),
            ("Compare", "diff?base-build=b1&build=b2", "#movers"),
            ("Compare's contexts", "diff?base-build=b1&build=b2", "#came")):
        time = measure.Median(draw(fragment, selector) for _ in range(3))
        measure.detail(name, measure.seconds(time), target=measure.seconds(TARGET),
                       met=time <= TARGET)


if __name__ == "__main__":
    server, page = serve(), browser.start()
    try:
        views(server, page)
    finally:
        page.close()
        server.stop()
    shutil.rmtree(FOLDER)
