"""The two real programs, compiled on demand and kept under the build folder.

Both take `[THREADS [REQUESTS [SEED]]]` (by default 1, 20 and 1), have the root
`handle_request`, print a digest, and take the same branches on every run.
"""

import fcntl
import functools
import hashlib
import pathlib

import support

DUKTAPE = pathlib.Path("/usr/share/duktape")
CACHE = support.BUILD / "workloads"
INSTRUMENT = ("-mllvm", "-profile-context-root=handle_request")

# Each program's sources, with the flags that they need.
SOURCES = {
    "duktape": {
        DUKTAPE / "duktape.c": (
            f"-I{DUKTAPE}", "-include", support.PROGRAMS / "duktape_config.h"),
        support.PROGRAMS / "duktape_work.c": (f"-I{DUKTAPE}",),
    },
    "json": {support.PROGRAMS / "json_work.cpp": ("-std=c++17",)},
}
HEADERS = [support.PROGRAMS / name
           for name in ("workload.h", "duktape_config.h")]
PLUGINS = list((support.BUILD / "lib" / "ctxprof").glob("*.so"))
LIBRARIES = ("-lm", "-pthread")


def cached(name, command, inputs=(), remake_with=None):
    """The output of `command -o OUTPUT`, made again if an input is newer.

    The inputs are `inputs` and the words of the command that are paths. Given
    `remake_with`, that function runs the command, whatever the output's age.
    """
    digest = hashlib.sha256(repr([str(word) for word in command]).encode())
    output = CACHE / digest.hexdigest()[:16] / name
    output.parent.mkdir(parents=True, exist_ok=True)
    inputs = [*inputs, *(word for word in command
                         if isinstance(word, pathlib.Path))]
    with open(output.parent / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        newest = max(path.stat().st_mtime_ns for path in inputs)
        if (remake_with or not output.exists()
                or output.stat().st_mtime_ns < newest):
            partial = output.with_name("partial")
            run = remake_with or functools.partial(support.run, timeout=600)
            run(*command, "-o", partial)
            partial.replace(output)
    return output


def default_compiler(name):
    return "clang++-22" if name == "json" else "clang-22"


def objects(name, flags=INSTRUMENT, compiler=None):
    """The object files of "duktape" or "json", compiled at -O2."""
    compiler = compiler or default_compiler(name)
    return [cached(source.stem + ".o",
                   [compiler, "-O2", *needs, *flags, "-c", source],
                   [*HEADERS, *(PLUGINS if "ctxprof" in str(compiler) else ())])
            for source, needs in SOURCES[name].items()]


def program(name, flags=INSTRUMENT, link=(support.RUNTIME,), compiler=None):
    """The executable, by default instrumented and linked with our runtime."""
    compiler = compiler or default_compiler(name)
    return cached(f"{name}_work",
                  [compiler, *objects(name, flags, compiler), *link,
                   *LIBRARIES, "-Wl,--build-id"], [support.RUNTIME])


def llvm_runtime():
    """What to link for LLVM 22's runtime; it needs start_collection."""
    folder = support.run("clang-22", "-print-resource-dir").stdout.strip()
    return [next(pathlib.Path(folder).rglob("libclang_rt.ctx_profile*.a")),
            "-lstdc++"]


def helper(name, *flags):
    """An uninstrumented object from a file of tests/programs."""
    source = support.PROGRAMS / name
    return cached(source.stem + ".o",
                  ["clang-22", "-O2", f"-I{support.ROOT}/runtime/include",
                   *flags, "-c", source])


def llvm_writer():
    """What to link so that LLVM's PGOCtxProfileWriter fills $CTXP at exit."""
    def config(*options):
        return support.run("llvm-config-22", *options).stdout.split()
    return [helper("llvm_collect.cpp", *config("--cxxflags")),
            *config("--ldflags", "--libs"), "-lstdc++"]
