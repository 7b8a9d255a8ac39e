"""Other projects' profiles: LLVM's records, or a refusal where LLVM refuses."""

import llvm_support as llvm
import support
from test_llvm_memprof import shown

PARSER = support.SAMPLES / "profparser"

# LLVM keeps the first of rival shapes, and we keep the busiest.
RIVALS = {"count-mismatch.proftext", "counter-mismatch-1.proftext"}


@support.needs_samples
class Samples(llvm.TestCase):
    def compare(self, path):
        content = path.read_bytes()
        version = llvm.version_of(path) if content[:7] == b"\x81rforpl" else 10
        release = 14 if version == 8 else 22
        if version in (9, 11):
            return  # see below
        done = llvm.profdata("merge", path, "-o", self.path(), release=release,
                             status=None)
        if done.returncode or not content or "warning" in done.stderr and (
                path.name not in RIVALS):
            self.assertIn(path.name, self.ingest("add", path, status=1).stderr)
        elif path.stem == "reserved-internal-count":
            self.store(path)
            self.assertEqual(llvm.parse(self.text())["foo", 1],
                             {"counts": [0, llvm.CEILING]})
        elif path.stem in ("same-name-3", "same-name-4"):
            self.assertIn("sample profile", self.refusal(content))
        elif path.name in RIVALS:
            self.store(path)
            self.assertEqual(llvm.merged(self.export("--llvm", 22)).keys(),
                             llvm.merged(path).keys())
            self.assertIn("rival shapes", self.notes)
        else:
            self.assert_merges_as_llvm(path, release=release)

    def test_each_file(self):
        paths = sorted(support.SAMPLES.rglob("*.prof*"))
        self.assertGreater(len(paths), 80)
        for path in paths:
            with self.subTest(path=str(path.relative_to(support.SAMPLES))):
                self.compare(path)

    def test_raw_9_equals_its_neighbours(self):
        for path in (PARSER / "llvm-18").glob("*.profraw"):
            with self.subTest(name=path.name):
                self.store(path)
                self.assertEqual(
                    llvm.parse(self.text()),
                    llvm.merged(PARSER / "llvm-17" / path.name, release=14))

    def test_raw_11_equals_raw_10(self):
        for kind in "ir", "mcdc":
            self.store(support.SAMPLES / f"raw-11/clang23-{kind}.profraw")
            self.assertEqual(
                llvm.parse(self.text()),
                llvm.merged(support.SAMPLES / f"raw-11/clang22-{kind}.profraw"))
            self.assertEqual(llvm.version_of(self.export()), 14)

    def test_remap(self):
        self.store(PARSER / "llvm-19/instr-remap.proftext")
        self.assertEqual(
            self.text("--remap", PARSER / "llvm-18/instr-remap.remap"),
            (PARSER / "llvm-18/instr-remap.expected").read_text())

    def test_memory_profiles(self):
        for source in (support.SAMPLES / "memprof-yaml").iterdir():
            with self.subTest(name=source.name):
                theirs = self.path(".profdata")
                llvm.profdata("merge", "--memprof-version=4", source, "-o", theirs)
                self.store(theirs)
                self.assertEqual(shown(self.export()), shown(theirs))
