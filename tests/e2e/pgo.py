"""Steps of the loop from ctxprof-cc to -fprofile-use, and LLVM as its oracle."""

import collections
import re

import support
import workloads

CC = support.BUILD / "bin" / "ctxprof-cc"
CXX = support.BUILD / "bin" / "ctxprof-c++"
ROOT = "--ctxprof-root=handle_request"

# A release of clang does not otherwise check the IR that a plug-in makes.
VERIFY = ("-fverify-intermediate-code",)

# Ordinary instrumentation whose counters are laid out as contextual ones are.
ORACLE = ("-fprofile-generate", "-mllvm", "-pgo-instrument-entry")
STRICT = ("-Werror=backend-plugin", "-Werror=profile-instr-out-of-date",
          "-Werror=profile-instr-unprofiled")

Record = collections.namedtuple("Record", "hash counters calls sizes")


def collect(db, *command, env=None, **options):
    """Runs an instrumented program and adds its profile to the store `db`."""
    spool = db.with_suffix(".spool")
    done = support.run(*command, env={"CTXPROF_DIR": spool, **(env or {})},
                       **options)
    support.run(support.INGEST, "--db", db, "watch", spool, "--once")
    return done


def collect_ordinary(output, *command, release=22, **options):
    """Runs a program built with -fprofile-generate, and merges its profile."""
    raw = output.with_suffix(".raw")
    support.run(*command, env={"LLVM_PROFILE_FILE": raw / "%p-%m.profraw",
                               "LLVM_VP_MAX_NUM_VALS_PER_SITE": 255}, **options)
    support.run(f"llvm-profdata-{release}", "merge", "-o", output, raw)
    return output


def export(db, output, *options):
    """Exports in the format that the suffix of `output` names."""
    return support.run(support.QUERY, "--db", db, "export", "--format",
                       output.suffix[1:], "-o", output, *options)


def records(profile, tool="llvm-profdata-22"):
    """An indexed profile by function name, as llvm-profdata reads it."""
    text = support.run(tool, "merge", "--text", profile).stdout
    found = {}
    for block in re.sub(r"(?m)^[#:].*\n", "", text).strip().split("\n\n"):
        name, *rest = block.split("\n")
        words = iter(rest)

        def number():
            return int(next(words, 0))

        def site():
            pairs = (next(words).rpartition(":") for _ in range(number()))
            return {target: int(count) for target, _, count in pairs}

        structure = number()
        counters = [number() for _ in range(number())]
        kinds = {}
        for _ in range(number()):
            kind = number()
            kinds[kind] = [site() for _ in range(number())]
        found[name] = Record(structure, counters, kinds.get(0, []),
                             kinds.get(1, []))
    return found


def overlap(ours, theirs):
    """The percentages that llvm-profdata gives for edges, calls and sizes."""
    text = support.run("llvm-profdata-22", "overlap", ours, theirs).stdout
    return [float(re.search(rf"{kind} profile overlap: ([\d.]+)%", text)[1])
            for kind in ("Edge", "IndirectCall", "MemOP")]


def compile_workload(name, folder, compiler, *flags, env=None):
    """Compiles a workload into `folder`; gives its objects and the messages."""
    folder.mkdir(exist_ok=True)
    objects, messages = [], ""
    for source, needs in workloads.SOURCES[name].items():
        objects.append(folder / f"{source.stem}.o")
        messages += support.run(compiler, "-O2", *needs, *flags, "-c", source,
                                "-o", objects[-1], env=env, timeout=600).stderr
    return objects, messages


def build_workload(name, folder, compiler, *flags, link=(), env=None):
    """The executable. Any message from the compiler is a failure."""
    objects, messages = compile_workload(name, folder, compiler, *flags, env=env)
    program = folder / name
    messages += support.run(compiler, "-O2", "-Qunused-arguments", *flags, *link,
                            *objects, *workloads.LIBRARIES, "-o", program,
                            env=env, timeout=600).stderr
    if messages:
        raise AssertionError(messages)
    return program


class WorkloadCase(support.TestCase):
    def assert_overlap(self, ours, theirs):
        shares = overlap(ours, theirs)
        self.assertGreaterEqual(min(shares), 99.9, shares)

    def assert_same_records(self, *profiles):
        ours, theirs = map(records, profiles)
        self.assertGreater(len(theirs), 100)
        self.assertEqual({name: (ours.get(name), theirs.get(name))
                          for name in ours.keys() | theirs.keys()
                          if ours.get(name) != theirs.get(name)}, {})

    def both_profiles(self, name, release, *flags):
        """Ours and ordinary PGO's, after checking that clang takes ours."""
        cxx = name == "json"
        clang = f"clang{'++' if cxx else ''}-{release}"
        ours = self.dir / "ours.profdata"

        program = build_workload(name, self.dir / "ours", CXX if cxx else CC,
                                 ROOT, *flags,
                                 env={"CTXPROF_CLANG": f"clang-{release}"})
        digest = collect(self.db, program).stdout
        self.assertNotIn("dropped", export(self.db, ours).stderr)
        optimised = build_workload(name, self.dir / "optimised", clang, *flags,
                                   f"-fprofile-use={ours}", *STRICT)
        self.assertEqual(support.run(optimised).stdout, digest)

        oracle = workloads.program(name, (*ORACLE, *flags), ORACLE[:1], clang)
        return ours, collect_ordinary(self.dir / "llvm.profdata", oracle,
                                      release=release)
