"""The command line as people meet it: names, terminals, pipes and mistakes."""

import fcntl
import json
import os
import pty
import re
import signal
import struct
import subprocess
import termios

import profiles
import support

HOSTILE = 'a"<b>\\\x1b[2J\n\u202e\udcff'
NAMES = ["main", "lib/a.c;helper", "lib/b.c;helper", "lib/b.c;lonely",
         "_ZN5shape4areaEi", "_ZN5shape4areaEd", "_ZNSt6vectorIiSaIiEE9push_backERKi",
         "_ZN5shapeltERKS_", "_ZN4core3fmt5write17h0123456789abcdefE",
         "_RNvCs15kBYyAo9fc_7mycrate7example", "語" * 70, HOSTILE]
GUIDS = {name: 1000 + number for number, name in enumerate(NAMES)}


class Terminal(support.TestCase):
    def setUp(self):
        super().setUp()
        root = ((profiles.ROOT, GUIDS["main"]),)
        profile = {root: [1]} | {root + ((0, guid),): [guid]
                                 for guid in list(GUIDS.values())[1:]}
        self.ingest("add", profiles.publish(self.dir, profiles.to_ctxraw(
            profile, names={guid: name for name, guid in GUIDS.items()})))

    def on_terminal(self, *args, columns=60, **env):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        subprocess.run([support.QUERY, "--db", self.db, *args], stdout=theirs,
                       stderr=theirs, env={"TERM": "xterm", **env})
        os.write(theirs, b"\0")
        shown = b""
        while not shown.endswith(b"\0"):
            shown += os.read(ours, 4096)
        os.close(ours)
        os.close(theirs)
        return shown[:-1].decode()

    def test_names_in_any_form(self):
        for typed, symbols in (
                ("lonely", ["lib/b.c;lonely"]), ("lib/a.c;helper", ["lib/a.c;helper"]),
                ("helper", NAMES[1:3]), ("_ZN5shape4areaEd", ["_ZN5shape4areaEd"]),
                ("shape::area(int)", ["_ZN5shape4areaEi"]), ("shape::area", NAMES[4:6]),
                ("area", NAMES[4:6]), ("std::vector::push_back", NAMES[6:7]),
                ("std::vector<int,std::allocator<int>>::push_back", NAMES[6:7]),
                ("shape::operator<", NAMES[7:8]), ("core::fmt::write", NAMES[8:9]),
                ("mycrate::example", NAMES[9:10])):
            rows = self.query_json("--name", typed)["functions"]
            self.assertEqual([row["name"] for row in rows], symbols, typed)

    def test_shortened_names_stay_apart(self):
        wide = "NSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
        names = [f"_Z4takeI{wide}{a}{wide}{b}Evv" for a in "id" for b in "lf"]
        self.ingest("add", profiles.publish(self.dir, profiles.to_ctxraw(
            {((profiles.ROOT, guid),): [9] for guid in range(1, 5)},
            names=dict(enumerate(names, 1)))))
        rows = self.on_terminal("top", "--filter", "take", NO_COLOR="1").splitlines()
        self.assertEqual(len(set(rows[1:])), 4, rows)
        self.assertLessEqual(max(map(len, rows)), 60)
        self.assertIn("double", "".join(rows))

    def test_near_and_ambiguous_names(self):
        self.assertIn("did you mean 'lonely'?",
                      self.query("--name", "lonley", status=1).stderr)
        self.assertIn("'std::vector::push_back'",
                      self.query("--name", "push", status=1).stderr)
        self.assertIn("(lib/b.c;helper)",
                      self.query("callers", "helper", status=2).stderr)

    def test_names_stay_text(self):
        for question in (("top",), ("tree",), ("callees", "main"),
                         ("--guid", GUIDS[HOSTILE])):
            self.assertIn(r'a"<b>\\x1b[2J\x0a\xe2\x80\xae\xff',
                          self.query(*question).stdout)
            raw = self.query(*question, "--json", text=False).stdout
            self.assertIn(json.dumps(HOSTILE.replace("\udcff", "\ufffd")),
                          json.dumps(json.loads(raw.decode("utf-8"))))
        self.assertNotIn("\x1b", self.query("--name", "\x1b[2K", status=1).stderr)

    def test_columns_fit(self):
        for question in ("top",), ("top", "--contexts"), ("tree",):
            lines = self.on_terminal(*question, NO_COLOR="1").splitlines()
            widths = [len(line) + line.count("語") for line in lines]
            self.assertIn(max(widths), (59, 60), question)

    def test_colour_only_on_a_terminal(self):
        self.assertIn("\x1b[1m", self.on_terminal("top"))
        self.assertNotIn("\x1b", self.on_terminal("top", NO_COLOR="1"))
        self.assertNotIn("\x1b", self.query("top").stdout)

    def test_no_binary_on_a_terminal(self):
        self.assertIn("give -o FILE", self.on_terminal("export", "--format", "ctxp"))

    def test_a_closed_pipe_is_quiet(self):
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run([support.QUERY, "--db", self.db, "top"], stdout=writing,
                              stderr=subprocess.PIPE, restore_signals=False)
        os.close(writing)
        self.assertEqual((done.returncode, done.stderr), (-signal.SIGPIPE, b""))

    def test_mistakes(self):
        for words, hint in (("tpo", "did you mean 'top'?"),
                            ("top --limt 3", "did you mean '--limit'?"),
                            ("-json top", "did you mean '--json'?"),
                            ("--depth 3 top", "unknown option '--depth'"),
                            ("top --limit", "needs its N"),
                            ("top --limit many", "--limit: expected a decimal"),
                            ("top --by time", "sum, entries, divergence, cost or weight"),
                            ("list all", "unexpected argument 'all'"),
                            ("--json", "--guid or --name"), ("", "a verb is needed")):
            self.assertIn(hint, self.query(*words.split(), status=2).stderr)

    def test_options_stand_anywhere(self):
        answers = {support.run(support.QUERY, *words.split(),
                               env={"CTXPROF_DB": self.db}).stdout
                   for words in ("top --limit 2", "--limit=2 top", "-n2 -- top")}
        self.assertEqual([len(answer.splitlines()) for answer in answers], [4])

    def test_the_manual_has_every_verb_and_option(self):
        manual = (support.ROOT / "man" / "ctxprof-query.1").read_text()
        verbs = re.findall(r"^  (\w+)  ", self.query("--help").stdout, re.M)
        self.assertIn("export", verbs)
        for verb in verbs:
            self.assertIn(f"Cm {verb}", manual)
            for option in re.findall(r" --([a-z-]+)", self.query(verb, "--help").stdout):
                self.assertTrue(f"Fl -{option}" in manual, option)

    def test_loads_no_network_library(self):
        self.assertNotRegex(support.run("ldd", support.QUERY).stdout,
                            "curl|microhttpd|nats|ssl|gnutls")
