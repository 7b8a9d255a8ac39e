"""What builds and runs with -fprofile-generate does with ctxprof-cc, and counts."""

import pgo
import rawprofile
import support
import twins

MODES = ("", "--ctxprof-sample=1")


class Counting(twins.TestCase):
    def test_functions_that_cannot_return(self):
        self.write(main_c="""
            NOINLINE void work(int i) { if (i & 1) sink++; }
            NOINLINE void loop(void) { for (int i = 0;; i++) { if (i == 1000) exit(0); work(i); } }
            int main(void) { loop(); }""")
        self.assert_as_ordinary_pgo("-O0 main.c")
        self.assertEqual(self.paths(), {"main": 1, "main/loop": 1, "main/loop/work": 1000})
        self.assert_as_ordinary_pgo("main.c")

    def test_options_that_choose_and_name_functions(self):
        (self.dir / "src").mkdir()
        (self.dir / "src/p.c").write_text(twins.PRELUDE + """
            static NOINLINE void pick(int x) { if (x % 3) sink = x; }
            __attribute__((no_profile_instrument_function)) NOINLINE void hidden(void) { pick(1); }
            int renamed(void) __asm__("another"); NOINLINE int renamed(void) { return sink; }
            int main(void) { for (int i = 0; i < 900; i++) pick(i); hidden(); return !renamed(); }""")
        (self.dir / "only").write_text("fun:pick\n")
        for flags, names in (
                ("-mllvm -static-func-full-module-prefix=false", {"p.c;pick", "main", "another"}),
                ("-mllvm -static-func-strip-dirname-prefix=1", {"p.c;pick", "main", "another"}),
                ("-fprofile-list=only", {"src/p.c;pick"})):
            with self.subTest(flags):
                self.assertEqual(set(self.assert_as_ordinary_pgo(f"{flags} src/p.c")), names)

    def test_indirect_calls_into_code_that_is_not_instrumented(self):
        self.write(main_c="""
            NOINLINE int own(int x) { return x + sink; }
            int (*volatile targets[])(int) = { own, abs, abs };
            int main(void) { for (int i = 0; i < 300; i++) sink = targets[i % 3](i) & 0; }""")
        for flags in "", "-fPIC":
            records = self.assert_as_ordinary_pgo(f"{flags} main.c")
            self.assertCountEqual(records["main"].calls[0].values(), [100, 200])

    def test_the_spilled_share_is_that_of_the_calls_that_lost_their_context(self):
        levels = "".join(f"NOINLINE void f{n}(void) {{ f{n + 1}(); f{n + 1}(); sink++; }}"
                         for n in reversed(range(10)))
        self.write(main_c="NOINLINE void f10(void) { sink++; }" + levels
                   + "int main(void) { for (int i = 0; i < 100; i++) f0(); }")
        self.build("main.c")
        self.play(env={"CTXPROF_MEMORY": "20K"})
        counts = rawprofile.read(self.spool)
        flat = sum(node.counters[0] for node in counts.nodes if node.kind == rawprofile.FLAT)
        self.assertEqual(counts.entries("f10"), 102400)
        self.assertGreater(flat, 180000)
        self.assertEqual(int(counts.headers[0]["spilled"]), flat)

    def test_two_files_compile_an_inline_function_differently(self):
        step = ("extern \"C\" { inline int step(int x) { %s" + "sink = sink + x;" * 80
                + "return x; } }")
        self.write(a_cc=step % "" + "int b(int); int main() { step(sink + 3); return !b(4); }",
                   b_cc=step % "if (x > 9) sink++;" + "int b(int x) { return step(x); }")
        self.build_ordinary("a.cc b.cc")
        self.play(env={"LLVM_PROFILE_FILE": self.dir / "llvm.profraw"})
        self.build("a.cc b.cc")
        self.play()
        self.records()
        ours, theirs = (support.run(twins.PROFDATA, "merge", "--text", self.dir / name).stdout
                        for name in ("ours.profdata", "llvm.profraw"))
        self.assertEqual(ours, theirs)
        self.assertEqual(ours.count("\nstep\n"), 2)

    def test_every_way_to_pass_arguments(self):
        declarations = """
            #include <stdarg.h>
            struct big { long a[9]; };
            double sum(int n, ...); struct big twice(struct big b); long double half(long double);
            long many(char, short, int, long, float, double, long, long, long, __int128);
            __attribute__((preserve_most)) int rare(int);"""
        calls = """
            struct big b = { { 1, 2, 3, 4, 5, 6, 7, 8, 9 } };
            printf("%g %ld %Lg %ld %d\\n", CALL(sum)(3, 1.5, b, 2.5), CALL(twice)(b).a[8],
                   CALL(half)(3), CALL(many)(-1, -2, 3, 4, 5, 6, 7, 8, 9, 10), CALL(rare)(1));"""
        self.write(lib_c=declarations + """
            double sum(int n, ...) { va_list v; va_start(v, n); double x = va_arg(v, double);
                x += va_arg(v, struct big).a[7]; return n + x + va_arg(v, double); }
            struct big twice(struct big b) { b.a[8] *= 2; return b; }
            long double half(long double x) { return x / 2; }
            long many(char a, short b, int c, long d, float e, double f, long g, long h, long i,
                      __int128 j) { return a + b + c + d + e + f + g + h + i + j; }
            __attribute__((preserve_most)) int rare(int x) { return x + 1; }""",
                   main_c=declarations + f"""
            #define CALL(f) f
            NOINLINE void direct(void) {{ {calls} }}
            #undef CALL
            #define CALL(f) (*(__typeof__(&f) volatile[]){{ f }})
            NOINLINE void indirect(void) {{ {calls} }}
            int main(void) {{ direct(); indirect(); }}""")
        callees = "sum", "twice", "half", "many", "rare"
        callers = {"main": 1, "main/direct": 1, "main/indirect": 1}
        both = callers | {f"main/{caller}/{callee}": 1
                          for caller in ("direct", "indirect") for callee in callees}
        for mode in MODES:
            for flags in "-O0 -g", "-g", "-fPIC", "-flto -fuse-ld=lld":
                with self.subTest(f"{mode} {flags}"):
                    self.build(f"{mode} {flags} main.c lib.c")
                    self.assertEqual(self.play(), "15 18 1.5 49 2\n" * 2)
                    self.assertEqual(self.paths(), both)
        self.build("-c lib.c", twins.CLANG)
        self.build("main.c lib.o")
        self.assertEqual(self.play(), "15 18 1.5 49 2\n" * 2)
        self.assertEqual(self.paths(), callers)

    def test_computed_goto_and_threaded_code(self):
        self.write(main_c="""
            NOINLINE void op(void) { sink++; }
            NOINLINE int table(const char *pc) { static void *const ops[] = { &&halt, &&step };
                int n = 0; goto *ops[*pc++]; step: op(); n++; goto *ops[*pc++]; halt: return n; }
            NOINLINE int threaded(void **code, int compile) {
                if (compile) { code[0] = code[1] = &&step; code[2] = &&halt; return 0; }
                int n = 0; goto **code++; step: op(); n++; goto **code++; halt: return n; }
            NOINLINE void marked(void) { __asm__ volatile("only_once: nop"); }
            void *code[3];
            NOINLINE int request(void) { marked(); return table("\\1\\1\\1") + threaded(code, 0); }
            int main(void) { int n = threaded(code, 1);
                for (int i = 0; i < 100; i++) n += request(); printf("%d", n); }""")
        self.assert_as_ordinary_pgo("main.c")
        self.build("--ctxprof-sample=2 --ctxprof-root=request main.c")
        self.assertEqual(self.play(), "500")
        paths = self.paths()
        self.assertEqual(paths["request/table/op"], 3 * paths["request"])
        self.assertEqual(paths["request/.../op"], 2 * paths["request"])


class Harmless(twins.TestCase):
    def test_sibling_calls_stay_jumps(self):
        six = "long a, long b, long c, long d, long e"
        self.write(
            even_c=f"""
            int odd(long); int wide_odd(long, {six}); int (*volatile next)(long);
            int even(long n) {{ return n ? odd(n - 1) : 1; }}
            int wide_even(long n, {six}) {{ return n ? wide_odd(n - 1, b, c, d, e, a) : a; }}
            static NOINLINE int pong(long, {six});
            static NOINLINE int ping(long n, {six}) {{ return n ? pong(n - 1, b, c, d, e, a) : a; }}
            static NOINLINE int pong(long n, {six}) {{ return n ? ping(n - 1, c, b, d, e, a) : b; }}
            NOINLINE int chain(long n) {{ return n ? next(n - 1) : 1; }}
            int main(int c, char **v) {{ long n = 2000000 * c; next = chain;
                printf("%d %d %d %d", even(n), wide_even(n, c, c, c, c, c), ping(n, c, sink, c, c, c),
                       chain(n)); }}""",
            odd_c=f"""
            int even(long); int wide_even(long, {six});
            int odd(long n) {{ return n ? even(n - 1) : 0; }}
            int wide_odd(long n, {six}) {{ return n ? wide_even(n - 1, b, c, d, e, a) : 0; }}""")
        self.assert_as_ordinary_pgo("even.c odd.c")
        output = self.play()
        self.build("-c odd.c", twins.CLANG)
        self.build("-shared -fPIC odd.c -o libodd.so")
        for words in ("even.c odd.o", "even.c -L. -lodd", "-fPIC even.c odd.c",
                      "--ctxprof-sample=1 even.c odd.c"):
            with self.subTest(words):
                self.build(words)
                self.assertEqual(self.play(), output)

    def test_a_musttail_call_that_returns_a_struct(self):
        self.write(main_c="""
            struct big { long a[4]; }; struct big (*volatile next)(long);
            struct big step(long n) { if (!n) return (struct big){ { 7 } };
                __attribute__((musttail)) return next(n - 1); }
            int main(void) { next = step; printf("%ld", step(1000000).a[0]); }""")
        for flags in "-O0", "-O2", "--ctxprof-sample=1", "--ctxprof-sample=0":
            self.build(f"{flags} main.c")
            self.assertEqual(self.play(), "7")

    def test_an_ifunc_resolver_runs_before_thread_local_storage(self):
        self.write(cpu_c="NOINLINE int has_feature(void) { __builtin_cpu_init(); return sink + 1; }",
                   main_c="""
            int has_feature(void); static int fast(void) { return 42; } static int slow(void) { return 1; }
            static NOINLINE int yes(void) { return 1; } int (*volatile ask)(void) = yes;
            static void *resolve(void) { return has_feature() && ask() ? fast : slow; }
            int answer(void) __attribute__((ifunc("resolve")));
            int main(void) { printf("%d", answer()); }""")
        for flags in "-static", "-static-pie", "", "-flto=thin -fuse-ld=lld":
            with self.subTest(flags):
                self.build(f"{flags} main.c cpu.c")
                self.assertEqual(self.play(), "42")
                self.assertLessEqual(
                    {"flat:resolve": 1, "flat:has_feature": 1, "flat:yes": 1}.items(),
                    self.paths().items())
        (self.dir / "main.c").write_text(
            (self.dir / "main.c").read_text().replace(" && ask()", " && yes()"))
        self.build("-static --ctxprof-sample=1 main.c cpu.c")
        self.assertEqual(self.play(), "42")

    def test_sanitizers(self):
        self.write(main_cc="""
            struct Greeter { Greeter() { sink++; } } greeter;
            __attribute__((target_clones("avx2", "default"))) int twice(int x) { return 2 * x; }
            int main() { printf("%d", twice(sink)); }""")
        for mode in MODES:
            for sanitizer in "address,undefined", "thread":
                with self.subTest(f"{mode} {sanitizer}"):
                    self.build(f"{mode} -fsanitize={sanitizer} main.cc")
                    self.assertEqual(self.play(), "2")

    def test_a_call_that_is_optimised_away_needs_no_definition(self):
        self.write(main_c="""
            void undefined(void); __attribute__((error("no"))) void forbidden(void);
            int main(void) { int n = 0; for (int i = 0; i < 4; i++) n += i;
                if (n != 6) undefined(), forbidden(); }""")
        self.assert_as_ordinary_pgo("main.c")


class Symbols(twins.TestCase):
    def test_a_library_function_can_be_interposed(self):
        self.write(lib_c="NOINLINE int who(void) { return sink + 1; } int near(void) { return who() + sink; }",
                   far_c="int who(void); int far(void) { return who() + sink; }",
                   main_c="""int near(void), far(void);
            #ifdef OWN
            int who(void) { return 2; }
            #endif
            int main(void) { printf("%d %d", near(), far()); }""")
        for mode in MODES:
            self.build(f"{mode} -shared -fPIC lib.c far.c -o libwho.so")
            for flags, output in ("", "1 1"), ("-DOWN", "2 2"):
                self.build(f"{mode} {flags} main.c -L. -lwho")
                self.assertEqual(self.play(), output)
                self.assertEqual(self.paths(), {"main": 1, "main/near": 1, "main/far": 1,
                                                "main/near/who": 1, "main/far/who": 1})

    def test_a_weak_function_gives_way(self):
        self.write(weak_c="""__attribute__((weak)) int who(void) { return 1; }
            int near(void) { return who(); }""",
                   strong_c="int who(void) { return 2; }",
                   main_c="""int who(void), near(void); __attribute__((weak)) int absent(void);
            int main(void) { printf("%d %d", who(), near()); return absent ? absent() : 0; }""")
        self.build("-c strong.c", twins.CLANG)
        for flags in "", "-flto=thin -fuse-ld=lld":
            for strong, output in ("", "1 1"), ("strong.c", "2 2"), ("strong.o", "2 2"):
                with self.subTest(f"{flags} {strong}"):
                    self.build(f"{flags} weak.c main.c {strong}")
                    self.assertEqual(self.play(), output)

    def test_the_linker_wraps_a_function(self):
        self.write(real_c="int who(void) { return 1; } int idle(void) { return 0; }", main_c="""
            int who(void), __real_who(void); NOINLINE int __wrap_who(void) { return 10 + __real_who(); }
            int __wrap_idle(void) { return 0; } int main(void) { printf("%d", who()); }""")
        for linker in "bfd", "gold", "lld", "lld -flto=thin":
            with self.subTest(linker):
                self.build(f"-fuse-ld={linker} main.c real.c -Wl,--wrap=who -Wl,--wrap,idle")
                self.assertEqual(self.play(), "11")
                self.assertEqual(rawprofile.read(self.spool).entries("who"), 1)
                self.assertEqual(self.paths()["main/__wrap_who"], 1)

    def test_twins_and_clangs_hooks_fill_one_tree(self):
        self.write(hooks_c="void leaf(void); NOINLINE void middle(void) { leaf(); sink++; }",
                   main_c="""void middle(void); NOINLINE void leaf(void) { sink++; }
            NOINLINE void request(void) { middle(); leaf(); }
            int main(void) { for (int i = 0; i < 10; i++) request(); }""")
        self.build("-c hooks.c -mllvm -profile-context-root=request", twins.CLANG)
        self.build("--ctxprof-root=request main.c hooks.o")
        self.play()
        self.assertEqual(self.paths(), {
            "flat:main": 1, "flat:main->request": 10, "request": 10, "request/leaf": 10,
            "request/middle": 10, "request/middle/leaf": 10})

    def test_a_library_exports_what_it_would_without_us(self):
        self.write(lib_cc="struct A { A(); virtual int f(); }; A::A() {} int A::f() { return sink; }")

        def exports():
            names = support.run("nm", "-Dj", "--defined-only", self.dir / "lib.so").stdout
            return {name for name in names.split() if "_Z" in name or "__ctxprof" in name}

        self.build("--driver-mode=g++ -shared -fPIC lib.cc -o lib.so", twins.CLANG)
        expected = exports()
        for mode in MODES:
            self.build(f"{mode} -shared -fPIC lib.cc -o lib.so", pgo.CXX)
            self.assertEqual(exports(), expected)
