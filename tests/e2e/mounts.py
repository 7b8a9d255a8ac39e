"""File systems of a test's own, in a mount namespace that nobody else sees."""

import ctypes
import functools
import os

import support
import workloads

CLONE_NEWNS = 0x20000
OWN_PID_1 = "unshare", "--pid", "--fork", "--kill-child", "--mount-proc"


@functools.cache
def _is_private():
    """Gives this process its own mounts, for the rest of its life."""
    return (not ctypes.CDLL(None).unshare(CLONE_NEWNS) and not support.run(
        "mount", "--make-rprivate", "/", status=None).returncode)


def mount(case, name, *args):
    """Mounts something on a new folder of the test's, or else skips it."""
    path = case.dir / name
    path.mkdir()
    if not _is_private():
        case.skipTest("mount namespaces are not allowed here")
    done = support.run("mount", *args, path, status=None)
    if done.returncode:
        case.skipTest(f"cannot mount: {done.stderr.strip()}")
    case.addCleanup(support.run, "umount", "--lazy", path)
    return path


def small_disk(case, size):
    return mount(case, "disk", "-t", "tmpfs", "-o", f"size={size}", "tmpfs")


def overlay(case, prepare=lambda lower: None):
    """As a container's root. `prepare` fills the image below it."""
    disk = small_disk(case, "64m")
    for layer in "lower", "upper", "work":
        (disk / layer).mkdir()
    prepare(disk / "lower")
    return mount(case, "overlay", "-t", "overlay", "overlay", "-o",
                 f"lowerdir={disk}/lower,upperdir={disk}/upper,workdir={disk}/work")


def as_on_nfs():
    """The environment for a program that is to see NFS everywhere."""
    return {"ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0",
            "LD_PRELOAD": workloads.cached("nfs.so", [
                "clang-22", "-shared", "-fPIC", support.PROGRAMS / "nfs_locks.c"])}


def need_pid_namespaces(case):
    if support.run(*OWN_PID_1, "true", status=None).returncode:
        case.skipTest("process id namespaces are not allowed here")


def fill(disk):
    """Takes all the space that is left."""
    with open(disk / "filler", "ab", buffering=0) as filler:
        while free := free_bytes(disk):
            filler.write(bytes(free))


def free_bytes(disk):
    info = os.statvfs(disk)
    return info.f_bavail * info.f_frsize
