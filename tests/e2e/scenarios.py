"""Builds the programs of tests/programs/scenarios and checks their counts."""

import collections
import fnmatch
import re
import subprocess

import pgo
import rawprofile
import support
import workloads

FOLDER = support.PROGRAMS / "scenarios"
SCRIPT = support.PROGRAMS / "runtime" / "script.c"
RUNTIME_19 = support.BUILD / "lib" / "libctxprof-clang19.a"
INCLUDE = support.ROOT / "runtime" / "include"
HEADERS = [FOLDER / "scenario.h", support.PROGRAMS / "context_line.h",
           INCLUDE / "ctxprof.h"]

# `twins` says that ctxprof-cc instruments; otherwise clang's own hooks count.
Toolchain = collections.namedtuple("Toolchain", "version compile link runtime twins",
                                   defaults=[support.RUNTIME, True])
DEFAULT = Toolchain(22, ("-O2",), ("-fuse-ld=lld",))
HOOKS = DEFAULT._replace(twins=False)
HOOKS_19 = Toolchain(19, ("-O2",), (), RUNTIME_19, False)
BUILDS = {
    "-O1, not PIE, GNU ld": Toolchain(22, ("-O1", "-fno-pie"), ("-no-pie",)),
    "-O2, PIE, lld": DEFAULT,
    "-O3, static, GNU ld": Toolchain(22, ("-O3",), ("-static", "-Wl,--gc-sections")),
    "-O2, ThinLTO, lld": Toolchain(
        22, ("-O2", "-flto=thin"),
        ("-flto=thin", "-fuse-ld=lld", "-Wl,--gc-sections")),
    "clang 19": HOOKS_19._replace(twins=True),
}
TOOLCHAINS = {
    **BUILDS,
    "-O2, PIC, -g": Toolchain(22, ("-O2", "-fPIC", "-g"), ()),
    "sampling all": Toolchain(22, ("-O2", "--ctxprof-sample=1"), ()),
    **{f"{name}, hooks": build._replace(twins=False)
       for name, build in BUILDS.items()},
}


def directive(source, name):
    return [word for line in re.findall(rf"^ \* {name}: (.*)",
                                        source.read_text(), re.M)
            for word in line.split()]


def compile_source(source, *flags, toolchain=DEFAULT, instrument=True):
    compiler, inputs = [f"clang-{toolchain.version}"], HEADERS
    roots = directive(source, "ROOTS") if instrument else []
    if roots and toolchain.twins:
        inputs = [*HEADERS, *workloads.PLUGINS]
        compiler = ["env", f"CTXPROF_CLANG={compiler[0]}", pgo.CC, *pgo.VERIFY,
                    *(f"--ctxprof-root={root}" for root in roots)]
    else:
        compiler += [word for root in roots
                     for word in ("-mllvm", f"-profile-context-root={root}")]
    return workloads.cached(source.stem + ".o", [
        *compiler, *(flag for flag in toolchain.compile
                     if roots or not flag.startswith("--ctxprof")),
        f"-I{INCLUDE}", "-D_GNU_SOURCE", *directive(source, "FLAGS"), *flags,
        "-c", source], inputs)


def link(name, *inputs, toolchain=DEFAULT, cxx=False):
    return workloads.cached(name, [
        f"clang{'++' * cxx}-{toolchain.version}", *toolchain.link,
        "-Wl,--fatal-warnings", *inputs,
        *filter(None, [toolchain.runtime])])


def build(source, *flags, also=(), toolchain=DEFAULT):
    """A program from one source, the harness, and more words for the linker."""
    return link(source.stem, compile_source(source, *flags, toolchain=toolchain),
                compile_source(FOLDER / "harness.c"), *also,
                toolchain=toolchain, cxx=source.suffix == ".cpp")


def names_in(*sources):
    """The GUID of every word that could name a function in the sources."""
    names = {}
    for source in sources:
        words = set(re.findall(r"\w+", source.read_text()))
        words.update(f"target_{i:03}" for i in range(200))
        for word in words:
            names[rawprofile.guid(word)] = word
            names[rawprofile.guid(f"{source};{word}")] = word
    return names


def expectations(source):
    """The counts by path. There must be some, and every line must be valid."""
    text = source.read_text()
    found = dict(re.findall(r"^ \* EXPECT (\S+) += (\d+|any|printed)(?: +\(.*\))?$",
                            text, re.M))
    assert found, f"{source} has no valid EXPECT line"
    assert len(found) == text.count("EXPECT"), \
        f"{source} has an EXPECT line that is malformed or repeats a path"
    return found


def without_callsites(paths):
    found = collections.Counter()
    for path, count in paths.items():
        found[re.sub(r"@\d+", "", path)] += count
    return +found


def last_name(path):
    return re.search(r"(\w+)(@\d+)?$", path)[1]


class TestCase(support.TestCase):
    def play(self, program, *args, env=None, **options):
        """Runs a program in a new folder, which becomes `self.spool`."""
        self.spool = self.dir / f"run{len(list(self.dir.glob('run*')))}"
        self.spool.mkdir()
        return support.run(program, *args, env=env, cwd=self.spool, **options)

    def check(self, source, program, *args, env=None, expect=None, also=(),
              **options):
        """Runs a scenario and compares its counts; returns what it printed."""
        env = dict(word.split("=", 1) for word in directive(source, "ENV")) | (
            env or {})
        done = self.play(program, *args, env=env, **options)
        self.assertEqual(done.stderr, "")
        labelled = collections.defaultdict(dict)
        for key, count in (expect or expectations(source)).items():
            label, _, path = key.rpartition("#")
            labelled[label][path] = (done.stdout.split()[0]
                                     if count == "printed" else count)
        for label, expected in labelled.items():
            counts = (rawprofile.Counts((self.spool / f"{label}.snapshot")
                                        .read_text())
                      if label else rawprofile.read(self.spool))
            self.compare(counts.paths(names_in(source, *also)), expected)
        return done.stdout

    def compare(self, paths, expected):
        found = collections.Counter()
        unexplained = []
        for path, count in paths.items():
            plain = re.sub(r"@\d+", "", path)
            first_site = re.sub(r"(@\d+.*?)@\d+", r"\1", path)
            forms = {plain, first_site}
            if "->" not in path:
                forms.add(f"total:{last_name(path)}")
            for form in forms:
                found[form] += count
            if not (path.startswith("flat:") or "->" in path
                    or any(fnmatch.filter(forms, key) for key in expected)):
                unexplained.append(path)
        for key, count in expected.items():
            for path in fnmatch.filter(found, key) or [key]:
                if count != "any":
                    self.assertEqual(found[path], int(count), path)
        self.assertEqual(unexplained, [])


class ScriptCase(TestCase):
    """Runs tests/programs/runtime/script.c, with `self.spool` for its profiles."""

    def setUp(self):
        super().setUp()
        self.spool = self.dir / "spool"
        self.program = build(SCRIPT)

    def environment(self, settings):
        return {"CTXPROF_DIR": self.spool} | {
            f"CTXPROF_{name.upper()}": value for name, value in settings.items()}

    def script(self, steps, status=0, quiet=True, **settings):
        """Returns the words that it printed or, unless quiet, its messages."""
        done = support.run(self.program, *steps.split(), cwd=self.dir,
                           env=self.environment(settings), status=status)
        if not quiet:
            return done.stderr.splitlines()
        self.assertEqual(done.stderr, "")
        return done.stdout.split()

    def waiting(self, steps, **settings):
        """Starts it and returns once it has come to the step `wait`."""
        process = self.start(self.program, *steps.split(), cwd=self.dir,
                             env=self.environment(settings), text=True,
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.assertIn("waiting\n", iter(process.stdout.readline, ""))
        return process

    def requests(self, *paths):
        return rawprofile.read(*paths or [self.spool]).entries("handle_request")

    def files(self):
        return sorted(path.name for path in self.spool.glob("*"))
