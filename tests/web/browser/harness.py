"""A server and a browser for a module's tests, each of which must leave a clean console.

Usage, from the top folder: python3 -m tests.web.browser.test_NAME PROGRAM
"""

from __future__ import annotations

import atexit
import csv
import functools
import json
from pathlib import Path

from tests.web.browser.browser import Browser
from tests.web.harness import Server, WebCase


@functools.cache
def shared() -> tuple[Server, Browser]:
    server = Server()
    atexit.register(server.stop)
    browser = Browser(server.url.geturl())
    atexit.register(browser.driver.quit)
    return server, browser


class PageCase(WebCase):
    def setUp(self) -> None:
        self.server, self.page = shared()
        super().setUp()
        self.origins = {self.server.url.geturl()}
        self.expected_failures: list[str] = []
        self.addCleanup(self.check_logs)
        self.page.set_screen()
        self.page.open(self.server.url.geturl())

    def open_another(self, *options: str, **environment: str) -> Server:
        """Moves to the page of a new server with these options."""
        server = self.serve(*options, **environment)
        self.origins.add(server.url.geturl())
        self.page.open(server.url.geturl())
        return server

    def requests(self) -> list[str]:
        """The addresses asked for since the last call, all of which must be the server's."""
        log = [json.loads(e["message"])["message"] for e in self.page.driver.get_log("performance")]
        sent = [each["params"] for each in log if each["method"] == "Network.requestWillBeSent"]
        urls = [each["request"]["url"] for each in sent if each["documentURL"].startswith("http")]
        for url in urls:
            self.assertTrue(url.removeprefix("blob:").startswith(tuple(self.origins)), url)
        return urls

    def check_logs(self) -> None:
        """The console may tell only of the failed requests that a test expects."""
        console = [entry["message"] for entry in self.page.driver.get_log("browser")]
        self.requests()
        for message in console:
            self.assertTrue(any(each in message for each in self.expected_failures), message)

    def assert_no_sideways_scroll(self) -> None:
        root = "const root = document.documentElement; return root.scrollWidth - root.clientWidth"
        self.assertEqual(self.page.script(root), 0)


class DataCase(PageCase):
    """Works the section Your data."""

    def choose(self, content: str | bytes, name: str = "data.csv") -> None:
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        self.page.find("#file").send_keys(str(Path(name).resolve()))

    def upload(self, content: str | bytes, name: str = "data.csv") -> str:
        self.choose(content, name)
        return self.page.finish("data")

    def read_again(self, **options: object) -> str:
        self.page.fill(**options)
        self.page.find("#data-run").click()
        return self.page.finish("data")

    def column(self, heading: str) -> list[str]:
        place = self.page.texts("#statistics-table thead th").index(heading) + 1
        return self.page.texts(f"#statistics-table tbody tr > :nth-child({place})")

    def download(self, name: str) -> list[dict[str, str]]:
        self.page.command(
            "Browser.setDownloadBehavior", behavior="allow", downloadPath=str(Path.cwd())
        )
        self.page.find("#statistics-download").click()
        self.page.wait(lambda: Path(name).exists() and Path(name).stat().st_size)
        with Path(name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
