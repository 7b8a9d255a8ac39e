"""Lists have pages, and an answer grows no faster than the store."""

import fleet
import stacks


def path_from_steps(part, row):
    names = {name["guid"]: name for name in part["names"]}
    path, at = [], row["step"]
    while at is not None:
        step = dict(part["steps"][at])
        at = step.pop("parent")
        path.insert(0, names[step["guid"]] | step)
    return path


class Paging(fleet.TestCase):
    def test_pages_add_up_to_the_whole_list(self):
        for seed in range(5):
            stacks.add(self.db, stacks.random_profile(seed, 200), "--build",
                       "one", "--label", f"n={seed}")
        server = self.serve()
        for index in range(5):
            server.post(b"\0", f"name={index}")
        for query, rows, total in (
                ("functions?name=f3", "contexts", "context_count"),
                ("top?contexts", "contexts", "matched"),
                ("tree?min-share=0.2", "nodes", "node_count"),
                ("callers?name=f3", "callers", "caller_count"),
                ("callees?name=f3", "callsites", "callsite_count"),
                ("diff?label=n=0&base-label=n=1", "movers", "mover_count"),
                ("list?", "series", "series_count"),
                ("rejects?", "rejects", "total")):
            def page(offset, limit):
                part = server.get(
                    f"/v1/{query}&offset={offset}&limit={limit}").json
                part = part.get("functions", [part])[0]
                return part[total], [
                    {key: row[key] for key in row.keys() - {"path", "address"}}
                    | ({"step": path_from_steps(part, row)}
                       if "step" in row else {}) for row in part[rows]]

            count, whole = page(0, 0)
            self.assertEqual(len(whole), count, query)
            self.assertGreater(count, 2, query)
            size = count // 3 + 1
            for offset in (*range(0, count + size, size), 2**64 - 1):
                self.assertEqual(page(offset, size),
                                 (count, whole[offset:offset + size]), query)

    def test_steps_give_the_paths_that_the_command_line_spells_out(self):
        stacks.add(self.db, stacks.random_profile(1, 1000))
        part = self.serve().get("/v1/top?contexts&limit=0").json
        spelt = self.query_json("top", "--contexts", "--limit", 0)["contexts"]
        self.assertEqual(
            [path_from_steps(part, row) for row in part["contexts"]],
            [row["path"] for row in spelt])
        self.assertEqual(part["contexts"][0], spelt[0])
        self.assertNotIn("path", part["contexts"][-1])
        self.assertEqual(len(part["names"]), 12)

    def test_a_deep_path_is_spelt_once(self):
        server = self.serve()
        self.assertEqual(server.post(stacks.chain(20_000)).status, 200)
        for query, rows in ("", 1000), ("&limit=0", 19_999):
            answer = server.get(f"/v1/functions/{stacks.guid('rec')}?by=sum{query}")
            function, = answer.json["functions"]
            self.assertEqual([function["context_count"], len(function["steps"]),
                              len(function["contexts"])],
                             [19_999, 20_000, rows])
            self.assertLess(len(answer.body), 5 << 20)
