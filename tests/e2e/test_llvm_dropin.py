"""ctxprof-profdata, beside the llvm-profdata that it stands in for."""

import concurrent.futures
import os
import random
import shutil

import llvm_support as llvm
import support
import test_llvm_programs as programs
from llvm_support import DROP_IN, Function, raw
from test_llvm_export import record, trace


def ours(*args, program=DROP_IN, **options):
    return support.run(program, *args, **options)


def random_raw(chance, version):
    """A site has one value, since LLVM does not weigh those that come later."""
    functions = [
        Function(f"f{n}", [chance.choice([0, 0, 0, 7, 2**40]) for _ in range(1 + n % 3)],
                 hash=n, address=0x1000 + 16 * n,
                 values={1: [[(n, chance.randrange(1, 99))]]}
                 if n % 4 == 0 else {})
        for n in chance.sample(range(12), chance.randrange(1, 9))]
    return raw(functions, version=version, kind=llvm.IR)


def spell(chance, name, value=None):
    """The words of an option, in one of the ways that LLVM takes."""
    word = chance.choice(["-", "--"]) + name
    if value is None:
        return [word + chance.choice(["", "=true", "=1", "=false", "=TRUE"])]
    return chance.choice([[f"{word}={value}"], [word, str(value)]])


class RandomCommands(llvm.TestCase):
    def input(self, chance, release):
        content = random_raw(chance, 8 if release == 14 else 10)
        kind = chance.random()
        if kind < 0.1:
            return self.file(b"")
        if kind < 0.17:
            return self.file(chance.choice([b"\1\2\3\4" * 9, content[:70]]))
        if kind < 0.3:
            return self.file(":ir\n" + record("f1", 3, 4) + record("text", 0))
        if kind < 0.4:
            folder = self.path()
            (folder / "below").mkdir(parents=True)
            (folder / "below" / chance.choice([".hidden", "any.name"])).write_bytes(content)
            return folder
        return self.path() if kind < 0.42 else self.file(content)

    def command(self, chance, release):
        """The words after `merge`, with OUTPUT for the file to write."""
        def inputs(most):
            return [self.input(chance, release) for _ in range(chance.randrange(most))]

        options = [spell(chance, chance.choice(["o", "output"]), "OUTPUT")]
        options += [[str(path)] for path in inputs(5)]
        options += [spell(chance, "weighted-input", f"{chance.randrange(1, 9)},{path}")
                    for path in inputs(3)]
        listed = "# inputs\n\n" + "".join(
            f" {chance.choice(['', '3,'])}{path}\r\n" for path in inputs(4))
        maybe = [
            spell(chance, "sparse"), ["--text"], ["-instr"], spell(chance, "use-md5"),
            spell(chance, chance.choice(["f", "input-files"]), self.file(listed)),
            spell(chance, chance.choice(["j", "num-threads"]), chance.randrange(4)),
            spell(chance, chance.choice(["r", "remapping-file"]),
                  self.file("# renamed\nf1 g\nf2 f3\n")),
            spell(chance, "failure-mode",
                  chance.choice(["any", "all"] + ["warn"] * (release > 14)))]
        if release > 14:
            maybe += [spell(chance, "function", "^f(1|[4-8]+)"),
                      spell(chance, "no-function", "[05]$")]
        options += [option for option in maybe if chance.random() < 0.4]
        chance.shuffle(options)
        return sum(options, [])

    def compare(self, release):
        chance = random.Random(release)
        statuses = set()
        for _ in range(25):
            words, in_file = self.command(chance, release), chance.random() < 0.3
            results = []
            for program in DROP_IN, f"llvm-profdata-{release}":
                output = self.path()
                given = [word.replace("OUTPUT", str(output)) for word in words]
                if in_file:
                    given = ["@" + str(self.file("\n".join(f'"{word}"' for word in given)))]
                status = support.run(program, "merge", *given, status=None).returncode
                results.append((status, output.exists() and (
                    llvm.parse(output.read_text()) if "--text" in words
                    else llvm.merged(output, release=release))))
            self.assertEqual(*results, words)
            statuses.add(status)
        self.assertEqual(statuses, {0, 1})

    def test_llvm_14(self):
        self.compare(14)

    def test_llvm_19(self):
        self.compare(19)

    def test_llvm_22(self):
        self.compare(22)


class Merging(llvm.TestCase):
    def merge(self, *args, **options):
        path = self.path(".profdata")
        self.notes = ours("merge", "-o", path, *args, **options).stderr
        return path

    def test_chromiums_two_steps_at_once_and_in_silence(self):
        chance = random.Random(1)
        raws = [self.file(random_raw(chance, 10)) for _ in range(10)] + [self.file(b"")]
        with concurrent.futures.ThreadPoolExecutor(10) as pool:
            for done in pool.map(
                    lambda path: ours("merge", "-o", f"{path}.profdata", path), raws):
                self.assertEqual(done.stdout + done.stderr, "")
        merged = self.merge("-sparse=true", "-f", "-", input="".join(
            f"{path}.profdata\n" for path in raws))
        self.assertEqual(self.notes, "")
        self.assertEqual(llvm.merged(merged), llvm.merged("--sparse", *raws))

    def test_threads_and_order_do_not_change_a_byte(self):
        chance = random.Random(2)
        paths = [self.file(random_raw(chance, 10)) for _ in range(40)] * 9
        expected = self.merge("-j", 1, *paths).read_bytes()
        for threads in 2, 3, 7:
            chance.shuffle(paths)
            self.assertEqual(self.merge("-j", threads, *paths).read_bytes(), expected)

    def test_the_output_may_be_an_input_and_outlives_a_failure(self):
        total = self.merge(self.file(record("f", 2)))
        ours("merge", total, total, "-o", total)
        self.assertRegex(
            ours("merge", total, self.file("f\nx\n"), "-o", total, status=1).stderr,
            "line 2: expected a function's hash")
        self.assertEqual(llvm.merged(total), {("f", 1): {"counts": [4]}})

    def test_a_wild_counter_is_invalid_and_yet_added(self):
        wild = self.file(raw([Function("f", [2**64 - 99, 1]), Function("g", [5])]))
        ours("merge", wild, "-o", self.path(), status=1)
        ours("merge", wild, "-failure-mode=all", "-o", self.path(), status=1)
        for args in ["-failure-mode=warn"], ["-failure-mode=all", self.file(b"")]:
            self.assertEqual(llvm.merged(self.merge(wild, *args)),
                             llvm.merged(wild, *args))
            self.assertRegex(self.notes, f"warning: {wild}: .*2\\^56")

    def test_kinds_add_up_as_in_llvm_but_not_in_silence(self):
        paths = [self.file(raw([Function("f", [1])], kind=kind))
                 for kind in (0, llvm.IR)]
        self.assertEqual(llvm.merged(self.merge(*paths)), llvm.merged(*paths))
        self.assertIn("different ways", self.notes)

    def test_options_for_traces(self):
        traces = [self.file(trace(f"a{n}", "b", "c") + "".join(
            record(name, 1) for name in (f"a{n}", "b", "c"))) for n in range(130)]
        size, length = ("--temporal-profile-trace-reservoir-size",
                        "--temporal-profile-max-trace-length")
        everything = self.merge(*traces, size, 500)
        for args in [size, 130], [size, 200, length, 2]:
            self.assertEqual(llvm.merged(size, 500, self.merge(everything, *args)),
                             llvm.merged(*traces, *args))
        for args, kept in ([], 100), ([size, 7], 7):
            seen, sample = llvm.merged(
                size, 500, self.merge(everything, *args))[":temporal_prof_traces"]
            self.assertEqual((seen, len(sample)), (130, kept))
        self.assertNotIn(":temporal_prof_traces",
                         llvm.merged(self.merge(everything, size, 0)))

    def test_vtable_names_stay_on_request(self):
        path = self.file(":ir\n" + record("f", 1, more="1\n2\n1\n1\n_ZTV1A:3"))
        for args in [], ["--keep-vtable-symbols"]:
            theirs = self.path()
            llvm.profdata("merge", path, *args, "-o", theirs)
            self.assertEqual(llvm.merged(self.merge(path, *args)), llvm.merged(theirs))

    def test_the_list_of_inputs(self):
        first, second = self.file(b""), self.file(b"")
        args = ("merge", "--dump-input-file-list", "-f", self.file(f"4,{first}\n"),
                f"--weighted-input=2,{second}", "--", first)
        self.assertEqual(ours(*args).stdout, llvm.profdata(*args).stdout)

    def test_lists_and_response_files_as_people_save_them(self):
        path = self.file(record("f", 2))
        saved = self.file(f"\ufeff{path}\r\n\r\n{path}")
        wide = self.file(f"{path}\n".encode("utf-16"))
        for spelt in lambda file: ["-f", file], lambda file: [f"@{file}"]:
            self.assertEqual(llvm.merged(self.merge(*spelt(saved))),
                             {("f", 1): {"counts": [4]}})
            self.assertIn("UTF-16", ours("merge", *spelt(wide), status=1).stderr)

    def test_wrong_usage_names_its_cause(self):
        path = self.file(b"")
        for args, message in (
                ([], "no input"), ([path, "-o"], "-o needs a value"),
                ([path, "-sparse=yes"], "true or false"),
                ([path, "-j", "x"], "a number"), ([path, "--function=("], r"'\('"),
                ([path, "--failure-mode=some"], r"any\|all\|warn"),
                ([f"--weighted-input=0,{path}"], "at least 1")):
            self.assertRegex(ours("merge", *args, status=1).stderr, message)


class Releases(programs.ProgramTest):
    def test_each_clang_makes_the_same_object(self):
        for release in 14, 19, 22:
            for flag, use in programs.USE.items():
                runs = self.runs(self.build(flag, release=release), 10, 3000)
                paths = self.path(), self.path()
                ours("merge", "-o", paths[0], *runs)
                llvm.merge("-o", paths[1], *runs, release=release)
                self.assertEqual(*(
                    self.optimised(f"clang-{release}", use, path, programs.KINDS)
                    for path in paths))

    def version(self, *inputs, **options):
        path = self.path()
        self.notes = ours("merge", "-o", path, *inputs, **options).stderr
        return llvm.version_of(path)

    def test_the_variable_beats_the_name_and_that_the_inputs(self):
        path = self.file(raw([Function("f", [1], hash=2**60 - 1)]))
        link = self.dir / "llvm-profdata-19"
        link.symlink_to(DROP_IN)
        self.assertEqual(self.version(path), 13)
        self.assertEqual(self.version(path, program=link), 12)
        self.assertEqual(self.version(path, program=link, env={"CTXPROF_LLVM": 16}), 9)
        self.assertIn("CTXPROF_LLVM", ours(
            "merge", path, env={"CTXPROF_LLVM": "new"}, status=1).stderr)

    def test_a_guess_gives_way_to_evidence_in_a_second_step(self):
        def indexed(hash):
            path = self.path()
            ours("merge", "-o", path, self.file(raw([Function(f"f{hash}", [1], hash)])))
            return path

        short_digest, long_digest, no_digest = map(indexed, (2**60 - 1, 2**64 - 1, 10))
        for other, version in (no_digest, 13), (long_digest, 12):
            self.assertEqual(self.version(short_digest, other), version)
            self.assertEqual(self.notes, "")

    def test_releases_that_disagree_get_the_newer_and_a_warning(self):
        old = raw([Function("old", [1], 2**64 - 1)], version=8)
        new = raw([Function(f"f{n}", [1], 2**60 - n) for n in range(1, 9)])
        self.assertEqual(self.version(self.file(old), self.file(new)), 13)
        self.assertIn("hash functions differently", self.notes)


class HandingOver(llvm.TestCase):
    def folder(self, **programs):
        """Each is a link to us, a copy of us, or a script."""
        folder = self.path()
        folder.mkdir()
        for release, kind in programs.items():
            path = folder / f"llvm-profdata{release.replace('_', '-')}".removesuffix("-")
            if kind == "link":
                path.symlink_to(DROP_IN)
            elif kind == "copy":
                shutil.copy(DROP_IN, path)
            else:
                path.write_text(f"#!/bin/sh\n{kind}\n")
                path.chmod(0o755)
        return folder

    def test_never_to_ourselves(self):
        selves = [self.folder(_="link"), self.folder(_="copy", _22="link"),
                  self.folder(_=f'exec {DROP_IN} "$@"')]
        real = self.folder(_='printf "[%s]" "$@"; exit 7')
        for args in ["show", "a b"], ["merge", "--sample", "x"], ["merge", "--new"]:
            path = os.pathsep.join(map(str, selves))
            self.assertIn("no llvm-profdata on PATH",
                          ours(*args, env={"PATH": path}, status=1).stderr)
            self.assertEqual(ours(*args, env={"PATH": f"{path}:{real}"}, status=7).stdout,
                             "".join(f"[{arg}]" for arg in args))

    def test_which_release(self):
        real = self.folder(_="echo plain", _19="echo 19", _22="echo 22")
        links = self.folder(_="link", _19="link")
        for program, expected in ((DROP_IN, "22"), (links / "llvm-profdata", "plain"),
                                  (links / "llvm-profdata-19", "19")):
            self.assertEqual(ours("show", program=program, env={"PATH": real}).stdout,
                             expected + "\n")
        self.assertIn("ctxprof-profdata", ours("--version", env={"PATH": real}).stdout)

    def test_what_we_cannot_read_is_merged_all_the_same(self):
        samples = self.file("main:100:3\n 1: 100\n")
        self.assertEqual(ours("merge", "--text", "--sample", samples).stdout,
                         samples.read_text())
        heap, output = self.file("---\nHeapProfileRecords:\n  - GUID: 0x7\n"), self.path()
        self.assertEqual(ours("merge", heap, "-o", output).stderr, "")
        self.assertIn("GUID:            0x7", llvm.profdata("show", "--memory", output).stdout)
