"""What is served, and to whom."""

import json
from pathlib import Path

from tests.cli.harness import main

from .harness import WebCase

ROOT = Path(__file__).resolve().parents[2]


class Routes(WebCase):
    def setUp(self) -> None:
        super().setUp()
        self.server = self.serve("--allow-host", "desk.example")

    def test_the_page_is_served_whole_under_a_strict_policy(self) -> None:
        page = ROOT / "apps/web/page"
        types = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
        for path, file in [("", page / "index.html"), *((f.name, f) for f in page.iterdir())]:
            with self.subTest(path):
                answer = self.server.ask(f"GET /{path}")
                self.assertEqual((answer.status, answer.body), (200, file.read_bytes()))
                kind = types.get(file.suffix, "image/svg+xml")
                self.assertEqual(answer.headers.get_content_type(), kind)
                self.assertEqual(answer.headers["X-Content-Type-Options"], "nosniff")
                self.assertIn("default-src 'none'", answer.headers["Content-Security-Policy"])
                self.assertNotIn("unsafe", answer.headers["Content-Security-Policy"])

    def test_devices_are_those_of_the_command_line(self) -> None:
        served = self.server.ask("GET /api/devices").json()["devices"]
        listed = json.loads(self.output("devices", "--json"))
        self.assertEqual(len(served), len(listed))
        for ours, theirs in zip(served, listed):
            self.assertEqual(ours.pop("memory_bytes"), str(theirs.pop("memory_bytes", 0)))
            theirs.pop("compute_capability", None)
            self.assertEqual(
                {key: ours[key] or 0 for key in theirs}, {k: v or 0 for k, v in theirs.items()}
            )

    def test_the_lists_for_the_page_are_those_that_an_upload_takes_and_gives(self) -> None:
        limits = self.server.ask("GET /api/limits").json()
        self.assertLessEqual({"i8", "u64", "bf16", "f64"}, set(limits["element_types"]))
        for name in limits["element_types"]:
            answer = self.server.ask(f"POST /api/stats?dtype={name}", bytes(8))
            self.assertEqual(answer.status, 200, name)
            rounded = self.server.ask(f"POST /api/stats?as={name}", b"1\n")
            self.assertEqual(rounded.status == 200, name in limits["result_types"], name)
        (column,) = json.loads(self.output("stats", self.write(b"1\n", "one.csv"), "--json"))
        self.assertEqual(set(limits["statistics"]), set(column) - {"name", "ddof"})

    def test_rungs_come_with_their_real_source(self) -> None:
        rungs = self.server.ask("GET /api/rungs").json()["rungs"]
        self.assertEqual([rung["number"] for rung in rungs], list(range(1, 9)))
        self.assertEqual(rungs[3]["source"], (ROOT / "src/ladder/kernels/coalesced.cu").read_text())

    def test_other_paths_are_404_and_open_no_file(self) -> None:
        self.write(b"private", "note.js")
        for path in [
            "/note.js",
            f"/{Path.cwd()}/note.js",
            "/x/../note.js",
            "/api/",
            "/api/statsx",
            "/%ff%0a",
        ]:
            with self.subTest(path):
                self.assert_error(self.server.ask(f"GET {path}"), 404, "nothing at")

    def test_other_methods_are_405(self) -> None:
        for line, allowed in [
            ("GET /api/stats", "POST"),
            ("OPTIONS /api/ladder", "POST"),
            ("POST /api/devices", "GET, HEAD"),
            ("GET /api/jobs/1", "DELETE"),
        ]:
            answer = self.server.ask(line)
            self.assert_error(answer, 405, allowed.split(",")[0])
            self.assertEqual(answer.headers["Allow"], allowed)
        self.assertEqual(self.server.ask("HEAD /api/limits").status, 200)
        self.assert_error(self.server.ask("GET /api/limits", b"x"), 400, "no body")

    def test_a_connection_serves_one_request_after_another(self) -> None:
        connection = self.server.connect()
        self.addCleanup(connection.close)
        connection.auto_open = False
        connection.connect()
        for path, body, status in [
            ("/api/stats", "1\n", 200),
            ("/api/ladder", '{"device": "cpu", "count": 9}', 200),
            ("/nothing", None, 404),
            ("/api/stats", "2\n", 200),
        ]:
            connection.request("POST", path, body)
            response = connection.getresponse()
            self.assertEqual(response.status, status, response.read())

    def test_only_its_own_names_are_answered_on_any_port(self) -> None:
        for status, hosts in {
            200: ["localhost", "LOCALHOST.:9", "127.0.0.1:2222", "[::1]:80", "Desk.example:1"],
            403: [
                "other.example",
                "localhost.example",
                "127.0.0.1.example:80",
                "192.0.2.7",
                "[::2]",
            ],
            400: ["", ":80", "[::1", "localhost:80@other.example", "localhost:", "a" * 300],
        }.items():
            for host in hosts:
                with self.subTest(host):
                    self.assertEqual(self.server.ask("GET /api/limits", Host=host).status, status)
        with self.server.socket() as plain:
            plain.sendall(b"GET /api/limits HTTP/1.0\r\n\r\n")
            self.assertIn(b" 400 ", plain.recv(100))

    def test_only_its_own_origin_may_use_it(self) -> None:
        own = f"http://{self.server.url.netloc}"
        for line, body in [
            ("POST /api/stats", b"1\n"),
            ("POST /api/ladder", b"{}"),
            ("GET /api/rungs", None),
        ]:
            for origin in [
                "null",
                "",
                "http://other.example",
                "http://127.0.0.1:1",
                own + ".example",
            ]:
                with self.subTest(origin):
                    self.assert_error(self.server.ask(line, body, Origin=origin), 403, "origin")
            self.assert_error(self.server.ask(line, body, Sec_Fetch_Site="same-site"), 403)
        for host, origin in [
            (own[7:], own),
            ("localhost:2222", "http://localhost:2222"),
            ("desk.example", "https://desk.example"),
        ]:
            self.assert_total(
                self.server.ask("POST /api/stats", b"1\n", Host=host, Origin=origin), 1
            )
        self.assertEqual(self.server.ask("GET /", Sec_Fetch_Site="cross-site").status, 200)


if __name__ == "__main__":
    main()
