"""From a contextual series to clang and lld, across edits and moves."""

import re
import shutil

import pgo
import support

SOURCES = ("src/shop.c", "lib/price.c")


class ShopCase(support.TestCase):
    def setUp(self):
        super().setUp()
        shutil.copytree(support.PROGRAMS / "shop", self.dir, dirs_exist_ok=True)
        self.profile = self.dir / "ours.profdata"

    def build(self, name, *flags, compiler=pgo.CC, sources=SOURCES):
        done = support.run(compiler, "-O2", *flags, *sources, "-o", name,
                           cwd=self.dir)
        self.assertEqual(done.stderr, "")
        return self.dir / name

    def train(self, *flags, name="shop", env=None):
        program = self.build(name, *flags)
        pgo.collect(self.db, program, env=env)
        return program

    def exported(self, *options):
        self.report = pgo.export(self.db, self.profile, *options).stderr
        return pgo.records(self.profile)

    def oracle(self, *flags, sources=SOURCES):
        """What ordinary PGO counts, less what clang leaves out of contexts."""
        program = self.build("oracle", *pgo.ORACLE, *flags, compiler="clang-22",
                             sources=sources)
        return pgo.records(pgo.collect_ordinary(self.dir / "llvm.profdata", program))


class Flattening(ShopCase):
    def test_equals_ordinary_pgo_however_contexts_were_kept(self):
        expected = self.oracle()
        self.assertEqual(len(expected["same_label"].sizes), 2)
        self.assertEqual(set(expected["discount"].counters), {0})
        self.assertEqual(len(expected["src/shop.c;bundle"].calls[0]), 2)
        for flags, env in (((pgo.ROOT,), {}), ((), {}),
                           (("--ctxprof-root=bundle", pgo.ROOT), {}),
                           ((), {"CTXPROF_RECURSION": 2}),
                           ((), {"CTXPROF_ROOTS": "price_of"})):
            with self.subTest(flags=flags, env=env):
                shutil.rmtree(self.db, ignore_errors=True)
                self.train(*flags, env=env)
                self.assertEqual(self.exported(), expected)

    def test_follows_options_that_change_value_sites(self):
        self.train("-fno-builtin", "-Os")
        self.assertEqual(self.exported(), self.oracle("-fno-builtin", "-Os"))

    def test_text_holds_the_same(self):
        self.train(pgo.ROOT)
        pgo.export(self.db, self.dir / "ours.proftext")
        self.assertEqual(pgo.records(self.dir / "ours.proftext"), self.exported())

    def test_without_a_table_it_says_how_to_get_one(self):
        pgo.collect(self.db, self.build(
            "bare", "-mllvm", "-profile-context-root=handle_request",
            compiler="clang-22", sources=(*SOURCES, support.RUNTIME)))
        done = self.query("export", "--format", "profdata", "-o", self.profile,
                          status=1)
        self.assertIn("CC=ctxprof-cc", done.stderr)
        self.assertFalse(self.profile.exists())

    def test_statics_that_share_a_name_are_not_confused(self):
        bodies = {"a": "if (n % 3) s = n;", "b": "while (s < n) s += 2;"}
        for folder, body in bodies.items():
            (self.dir / folder).mkdir()
            (self.dir / folder / "util.c").write_text(
                "static volatile int s;\n"
                f"__attribute__((noinline)) static void f(int n) {{ {body} }}\n"
                f"void {folder}(int n) {{ f(n); }}\n")
            support.run(pgo.CC, "-O2", "-c", "util.c", cwd=self.dir / folder)
        (self.dir / "main.c").write_text(
            "void a(int), b(int); int main(int n, char **v) { a(n); b(n); }\n")
        pgo.collect(self.db, self.build(
            "both", sources=("main.c", "a/util.o", "b/util.o")))
        self.assertEqual(set(self.exported()), {"main", "a", "b"})
        self.assertIn("different functions have its name", self.report)

    def test_a_context_sensitive_stage_follows_with_the_option_that_is_named(self):
        self.train()
        first = self.dir / "first.profdata"
        pgo.export(self.db, first)

        def second_stage(name, *flags):
            program = self.build(name, f"-fprofile-use={first}", "-fcs-profile-generate",
                                 *flags, compiler="clang-22")
            raw, db = self.dir / f"{name}.profraw", self.dir / f"{name}.db"
            support.run(program, env={"LLVM_PROFILE_FILE": raw})
            self.ingest("add", "--service", "shop", first, raw, db=db)
            return support.run(support.QUERY, "--db", db, "export", "--format", "profdata",
                               "-o", self.dir / "both.profdata", status=None)

        advice = re.search(r"-mllvm [\w-]+", second_stage("wrong").stderr)[0].split()
        self.assertEqual(second_stage("right", *advice).returncode, 0)
        self.build("final", f"-fprofile-use={self.dir}/both.profdata", *pgo.STRICT,
                   compiler="clang-22")


class Staleness(ShopCase):
    def contexts(self, program):
        """Exports CTXP for a build; gives a store that holds only that."""
        self.report = pgo.export(self.db, self.dir / "new.ctxp",
                                 "--for", program).stderr
        support.run("llvm-ctxprof-util-22", "toYAML",
                    f"--input={self.dir}/new.ctxp")
        fresh = self.dir / "fresh.db"
        self.ingest("add", self.dir / "new.ctxp", db=fresh)
        self.ingest("symbols", program, db=fresh)
        return fresh

    def function(self, name, db=None):
        return self.query_json("--name", name, db=db)["functions"][0]

    def assert_repeatable(self, *flags):
        objects = {self.build("price.o", "-c", *flags, compiler="clang-22",
                              sources=SOURCES[1:]).read_bytes() for _ in range(3)}
        self.assertEqual(len(objects), 1)

    def test_drops_exactly_the_edited_function(self):
        self.train(pgo.ROOT)
        before = self.exported()
        after = self.exported("--for", self.build("new", "-DSURCHARGE"))
        lost = sum(before.pop("price_of").counters)
        self.assertEqual(after, before)

        kept = sum(sum(record.counters) for record in after.values())
        self.assertIn(f"kept {100 * kept / (kept + lost):.2f}%", self.report)
        self.assertEqual(re.findall(r"dropped (\S+)", self.report), ["price_of"])
        self.assert_repeatable("-DSURCHARGE", f"-fprofile-use={self.profile}",
                               *pgo.STRICT)

    def test_callees_of_an_edited_function_become_unhandled(self):
        self.train(pgo.ROOT)
        fresh = self.contexts(self.build("new", "-DSURCHARGE"))
        self.query("--name", "price_of", db=fresh, status=1)
        callee = self.function("round_up", fresh)
        self.assertEqual(callee["counters"], self.function("round_up")["counters"])
        self.assertEqual([len(c["path"]) for c in callee["contexts"]], [2])
        self.assert_repeatable("-DSURCHARGE", "-flto=thin", "-mllvm",
                               f"-use-ctx-profile={self.dir}/new.ctxp")

    def test_callees_leave_callsites_that_have_shifted(self):
        self.train(pgo.ROOT)
        fresh = self.contexts(self.build("new", "-DSECOND_ROUNDING"))
        self.assertIn("kept 100.00%", self.report)
        contexts = self.function("round_up", fresh)["contexts"]
        self.assertEqual([len(c["path"]) for c in contexts], [2])

    def test_tree_of_an_edited_root_becomes_flat(self):
        self.train(pgo.ROOT)
        fresh = self.contexts(self.build("new", "-DRECEIPT"))
        for name in ("bundle", "round_up"):
            self.assertEqual(self.function(name, fresh)["counters"],
                             self.function(name)["counters"])

    def test_older_builds_add_up_where_they_agree(self):
        self.train(pgo.ROOT)
        once = self.exported()
        self.train(pgo.ROOT, "-DSURCHARGE")
        newest = self.build("new", "-DRECEIPT")
        both = self.exported("--for", newest)
        self.assertEqual(both["price_of"], once["price_of"])
        self.assertEqual(both["same_label"].counters,
                         [2 * count for count in once["same_label"].counters])
        self.assertNotIn("handle_request", both)
        self.assertEqual(self.function("same_label", self.contexts(newest))
                         ["counters"], both["same_label"].counters)

    def test_ordinary_series_is_checked_too(self):
        expected = self.oracle()
        self.ingest("add", self.dir / "llvm.profdata")
        after = self.exported("--for", self.build("new", "-DSURCHARGE"))
        self.assertEqual(set(after), set(expected) - {"price_of"})

    def test_path_map_renames_statics_and_calls_to_them(self):
        program = self.train(pgo.ROOT)
        moved = [f"./{source}" for source in SOURCES]
        expected = self.oracle(sources=moved)
        self.assertEqual(self.exported("--path-map", "=./"), expected)
        for target in (program, self.build("new", sources=moved)):
            self.assertEqual(self.exported("--path-map", "=./", "--for", target),
                             expected)
        self.assertIn("OLD=NEW", self.query("export", "--format", "proftext",
                                            "--path-map", "x", status=2).stderr)

    def test_unsuitable_binaries(self):
        self.train()
        (self.dir / "other.c").write_text(
            "int main(int n, char **v) { while (v[--n][0] != 1) v[n]++; return 0; }")
        for binary, message in (
                (self.build("plain", compiler="clang-22"), "no function table"),
                (self.build("other", sources=["other.c"]), "no function that ran"),
                (self.dir / "other.c", "not an ELF")):
            self.assertIn(message, self.query("export", "--format", "proftext",
                                              "--for", binary, status=1).stderr)


class Ordering(ShopCase):
    def test_lld_puts_functions_that_ran_behind_their_callers(self):
        self.train(pgo.ROOT)
        pgo.export(self.db, self.dir / "shop.order")
        order = (self.dir / "shop.order").read_text().split()
        self.assertCountEqual(order, ["main", "handle_request", "single", "bundle",
                                      "price_of", "round_up", "same_label", "close_shop"])
        self.assertEqual(order.index("round_up"), order.index("price_of") + 1)
        self.assertLess(order.index("single"), order.index("price_of"))

        program = self.build("ordered", "-ffunction-sections", "-fuse-ld=lld",
                             "-Wl,--symbol-ordering-file=shop.order",
                             compiler="clang-22")
        laid_out = support.run("nm", "-nj", program).stdout.split()
        self.assertEqual([name for name in laid_out if name in order], order)


class Symbols(ShopCase):
    def bare(self, *flags):
        program = self.build("bare", "-mllvm", "-profile-context-root=main", *flags,
                             compiler="clang-22",
                             sources=("./src/shop.c", "lib/price.c", support.RUNTIME))
        pgo.collect(self.db, program)
        return program

    def names(self):
        return {row["name"] for row in self.query_json("top")["functions"]}

    def test_names_from_symbols_and_debug_information(self):
        program = self.bare("-g", "-gz", "-fvisibility=hidden")
        self.assertEqual(self.names(), {None})
        self.assertIn("symbol table", self.ingest("symbols", program).stdout)
        self.assertEqual(self.names(), {
            "main", "handle_request", "price_of", "same_label",
            "lib/price.c;round_up", "./src/shop.c;single", "./src/shop.c;bundle"})

    def test_table_that_arrives_later_completes_the_profile(self):
        same_id = "-Wl,--build-id=0x0123456789abcdef42"
        self.bare(same_id)
        twin = self.build("twin", same_id, sources=("./src/shop.c", "lib/price.c"))
        support.run("strip", twin)
        expected = self.exported("--for", twin)
        self.assertEqual(expected["handle_request"].counters[0], 300)
        self.query("export", "--format", "proftext", status=1)
        self.assertIn("9 names from its function table",
                      self.ingest("symbols", twin).stdout)
        self.assertEqual(self.exported(), expected)

    def test_build_without_an_id_is_named_as_the_runtime_names_it(self):
        program = self.train("-Wl,--build-id=none")
        [series] = self.query_json("list")["series"]
        self.assertIn(f"build {series['build']}",
                      self.ingest("symbols", program).stdout)

    def test_bad_files_are_named_and_good_ones_still_read(self):
        program = self.bare()
        (self.dir / "cut").write_bytes(program.read_bytes()[:9000])
        done = self.ingest("symbols", "cut", "src/shop.c", program, cwd=self.dir,
                           status=1)
        self.assertIn("cut: it is cut short", done.stderr)
        self.assertIn("src/shop.c: not an ELF", done.stderr)
        self.assertIn("price_of", self.names())
