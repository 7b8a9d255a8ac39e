"""Profiles in CI artifacts: packed files, and tar and zip archives."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import llvm_support as llvm
import support
from llvm_support import Function, raw


def run_of(count):
    return raw([Function("f", [count])], kind=llvm.IR)


def tar(members):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size, info.mtime = len(content), 1_700_000_000
            archive.addfile(info, io.BytesIO(content))
    return out.getvalue()


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def zstd(content):
    return support.run("zstd", input=content, text=False).stdout


PACKERS = {"gz": gzip.compress, "xz": lzma.compress, "bz2": bz2.compress, "zst": zstd}
MEMBERS = {"./.cov/a.profraw": run_of(1), ".cov/same.profraw": run_of(1),
           ".cov/b/code.profclangr": run_of(10), "../c.PROFRAW.gz": gzip.compress(run_of(100)),
           ".cov/idle.profraw": b"", ".cov/é.txt": b"notes\n",
           "__MACOSX/._a.profraw": b"\0\5\x16\7", "spool/rejected/d.profraw": run_of(1000)}


class Archives(llvm.TestCase):
    def total(self):
        return llvm.parse(self.text())["f", 1]["counts"][0]

    def test_each_member_is_one_profile(self):
        archives = {".tar": tar(MEMBERS), ".zip": zipped(MEMBERS), "": zipped(MEMBERS),
                    ".artifact.zip": zipped({"in.tgz": gzip.compress(tar(MEMBERS))}),
                    **{f".tar.{name}": pack(tar(MEMBERS)) for name, pack in PACKERS.items()}}
        for suffix, content in archives.items():
            with self.subTest(suffix):
                path, self.db = self.file(content, suffix), self.path(".db")
                self.assertRegex(self.ingest("add", path).stderr,
                                 "merged 4 files .* 1 empty, 1 passed over")
                self.assertIn("4 merged before", self.ingest("add", path).stderr)
                self.ingest("add", "-", input=content, text=False)
                self.assertEqual(self.total(), 2 * 112)
                self.assertEqual(
                    llvm.parse(support.run(llvm.DROP_IN, "merge", "--text",
                                           f"--weighted-input=2,{path}").stdout),
                    llvm.parse(self.text()))

    def test_a_directory_gives_up_its_packed_files_and_archives(self):
        folder = self.dir / "artifacts"
        folder.mkdir()
        for name, pack in PACKERS.items():
            (folder / f"a.profraw.{name}").write_bytes(pack(run_of(1)))
        (folder / "code.profclangr.gz").write_bytes(
            gzip.compress(run_of(10)[:50]) + gzip.compress(run_of(10)[50:]) + bytes(9))
        (folder / "shard.zip").write_bytes(zipped({"x.profraw": run_of(100)}))
        (folder / "log.gz").write_bytes(gzip.compress(b"all passed\n"))
        self.assertRegex(self.ingest("add", folder).stderr, "merged 6 files .* 1 passed")
        self.assertEqual(self.total(), 114)
        self.assertIn(f"{folder}/shard.zip/x.profraw: profraw",
                      self.ingest("check", folder).stdout)

    def test_a_packed_profile_and_its_unpacked_copy_are_one_run(self):
        folder = self.dir / "artifacts"
        files = {"a.profraw": run_of(1), "a.profraw.gz": gzip.compress(run_of(1)),
                 "b.profraw": run_of(10), "b.profraw.gz": gzip.compress(run_of(20)),
                 "shard/c.profraw": run_of(100), ".cov/d.profraw": run_of(1000),
                 "shard.zip": zipped({"c.profraw": run_of(100), ".cov/d.profraw": run_of(1000)}),
                 "all.tar": tar({"./a.profraw": run_of(1), "e.profraw": run_of(1)})}
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        self.assertIn("3 passed over as packed copies", self.ingest("add", folder).stderr)
        self.assertEqual(self.total(), 1132)

    def test_a_member_is_dated_and_rejected_on_its_own(self):
        path = self.file(tar({"good.profraw": run_of(1), "bad.profraw": run_of(5)[:-20]}))
        self.assertIn(f"{path}/bad.profraw: rejected",
                      self.ingest("add", path, status=1).stderr)
        self.assertEqual(llvm.parse(self.text("--until", "2024-01-01"))["f", 1],
                         {"counts": [1]})

    def test_a_damaged_archive_gives_nothing(self):
        """A changed count is still a valid profile, which only a checksum tells."""
        members = {"a.profraw": run_of(1), "b.profraw": run_of(0x1122334455)}
        whole = gzip.compress(tar(members), 0), zipped(members, zipfile.ZIP_STORED), \
            gzip.compress(members["b.profraw"], 0)
        damaged = [content.replace(b"\x55\x44\x33", b"\x56\x44\x33") for content in whole]
        damaged += [tar(members)[:1600], lzma.compress(tar(members))[:-9], whole[0][:-4],
                    whole[1][:-30]]
        for number, content in enumerate(damaged):
            with self.subTest(number):
                self.db, path = self.path(".db"), self.file(content)
                self.assertRegex(
                    self.ingest("add", path, self.file(run_of(7)), status=1).stderr,
                    f"{path}: rejected .*cannot unpack")
                self.assertEqual(self.total(), 7)

    def test_limits(self):
        giant = tarfile.TarInfo("giant.profraw")
        giant.size = 5 << 30
        deep = run_of(1)
        for name in "a.profraw", "b.zip", "c.zip", "d.zip":
            deep = zipped({name: deep})
        for content in gzip.compress(giant.tobuf() + bytes(1 << 20)), deep:
            self.assertIn("over_limit", self.refusal(content))

    def test_an_empty_file_is_harmless_whatever_its_name(self):
        done = self.ingest("add", self.file(run_of(1)), self.file(b"", ".profclangr"))
        self.assertIn("1 empty", done.stderr)
