"""Debian 12's source packages, downloaded once into the build folder."""

import fcntl
import os
import shutil

import support

HOME = support.BUILD / "sources"


def apt(*words, **options):
    """Runs apt-get on lists of its own, leaving the system's state alone."""
    return support.run("apt-get", f"-oDir::Etc::SourceList={HOME}/sources.list",
                       "-oDir::Etc::SourceParts=-",
                       f"-oDir::State::Lists={HOME}/lists",
                       f"-oDir::Cache={HOME}", *words, timeout=600, **options)


def update():
    mirrors = support.run("apt-get", "indextargets", "--no-release-info",
                          "--format", "$(REPO_URI) $(RELEASE) $(COMPONENT)")
    mirror = next(line for line in mirrors.stdout.splitlines()
                  if line.endswith("/debian/ bookworm main"))
    (HOME / "sources.list").write_text(f"deb-src {mirror}\n")
    (HOME / "lists" / "partial").mkdir(parents=True, exist_ok=True)
    apt("update")


def download(package):
    """The folder of a package's upstream source, without Debian's patches."""
    folder, partial = HOME / package, HOME / "partial"
    HOME.mkdir(parents=True, exist_ok=True)
    with open(HOME / "download.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            update()
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            apt("source", "--download-only", package, cwd=partial)
            archive, = (path for path in partial.glob("*.orig.tar.*")
                        if path.suffix != ".asc")
            support.run("tar", "-xf", archive, "--one-top-level=unpacked",
                        "--strip-components=1", "--no-same-owner", cwd=partial)
            (partial / "unpacked").rename(folder)
            shutil.rmtree(partial)
    return folder


def copy(package, folder):
    """For a package that builds or tests among its sources."""
    return shutil.copytree(download(package), folder, symlinks=True)


def make(folder, *words, **options):
    return support.run("make", "-s", f"-j{os.cpu_count()}", *words, cwd=folder,
                       timeout=1800, **options)
