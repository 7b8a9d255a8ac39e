"""Exports for people, and the web page, on a million contexts.

Each export is a whole process that writes to /dev/null, on synthetic trees of
100,000 and of 1,000,000 contexts; ten times the contexts should take about ten
times as long. A view's time runs from a change of URL in headless Chromium
until the frame after it is drawn, with the server on the same machine. Medians
of five rounds.
"""

import contextlib
import functools
import statistics

import measure
import browser
import fleet
import support

SHOW = """new Promise(done => {
    const start = performance.now(), main = document.querySelector("main");
    const observer = new MutationObserver(() => requestAnimationFrame(() =>
        setTimeout(() => done((performance.now() - start) / 1000))));

    observer.observe(main, { childList: true });
    location.hash = arguments[0];
}).finally(() => document.querySelector("[role=alert]") && Promise.reject(
    new Error(document.querySelector("[role=alert]").textContent)))"""


def add(db, build, contexts, *options):
    files = measure.scratch("pictures-input")
    support.run(support.BUILD / "test" / "synthesize", "write", files,
                "--contexts", contexts, "--functions", contexts // 25,
                "--build", build, *options)
    support.run(support.INGEST, "--db", db, "add", files)


def exports(small, large):
    for kind in ("pprof", "folded", "svg"):
        few, many = measure.side_by_side(*(
            functools.partial(measure.once, support.QUERY, "--db", db, "export",
                              "--build", "new", "--format", kind)
            for db in (small, large)))
        measure.report(f"`{kind}` export, 1,000,000 contexts beside 100,000",
                       measure.seconds(many.wall), measure.seconds(few.wall),
                       f"{many.wall / few.wall:.1f}x as long")


def views(db, stack):
    server = fleet.Server(db.with_name("log"), support.INGEST, "--db", db,
                          "serve", "--listen", "127.0.0.1:0")
    stack.callback(server.kill)
    window = stack.enter_context(contextlib.closing(browser.Browser()))
    guid = server.get("/v1/top?build=new").json["functions"][0]["guid"]
    for name, view in {
        "top functions": "top?build=new",
        "top contexts": "top?build=new&contexts=1",
        "the hottest function": f"function?build=new&guid={guid}",
        "flame graph": "flame?build=new",
        "diff of two builds": "diff?build=new&base-build=old",
    }.items():
        times = []
        for _ in range(5):
            window.open(server.url)
            window.find("#series")
            times.append(window.evaluate(SHOW, f"#/{view}"))
        measure.report(f"Web page, 1,000,000 contexts: {name}",
                       measure.seconds(statistics.median(times)))


def main():
    folder = measure.scratch("pictures")
    add(folder / "small", "new", 100_000)
    add(folder / "large", "new", 1_000_000)
    add(folder / "large", "old", 1_000_000, "--omit", 5)
    exports(folder / "small", folder / "large")
    with contextlib.ExitStack() as stack:
        views(folder / "large", stack)


if __name__ == "__main__":
    main()
