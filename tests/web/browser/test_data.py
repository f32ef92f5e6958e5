"""Your data on the page: files in, statistics and a CSV out."""

import struct
from pathlib import Path

from tests.cli.harness import main
from tests.web.browser.harness import DataCase

DROP = """const dataTransfer = new DataTransfer();
for (const text of arguments) dataTransfer.items.add(new File([text], "dropped.csv"));
const drop = new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true});
return !document.body.dispatchEvent(drop);"""


class Data(DataCase):
    def test_a_dropped_file_gives_exact_statistics_and_notes(self):
        self.assertTrue(self.page.script(DROP, "site,depth,fish\na,0.1,\nb,0.2,7\n"))
        self.assertRegex(self.page.finish("data"), "^Read 31 B in ")
        self.assertEqual(self.column("sum"), ["0.3", "7"])
        self.assertEqual(self.column("missing"), ["0", "1"])
        self.assertIn('"site"', self.page.find("#statistics-notes").text)
        self.page.script(DROP, "1\n", "2\n")
        self.assertEqual(self.page.finish("data"), "Drop one file at a time.")

    def test_names_stay_text_in_the_page_and_the_csv(self):
        plain = ["<img src=x onerror=alert(1)>", "</table><b>", 'a "b", c', "__proto__", "größe"]
        formulas = ["=1+1", "@SUM(A1)"]
        names = [*plain, *formulas, "a\u202eb\tc"]
        header = ",".join('"' + name.replace('"', '""') + '"' for name in names)
        self.upload(f"{header}\n{','.join('1' * len(names))}\n", "<i>&x=1 +.csv")
        self.assertEqual(self.column("name"), [*plain, *formulas, r"a\u202eb\x09c"])
        self.assertEqual(self.page.text("#statistics-title bdi"), "<i>&x=1 +.csv")
        self.assertEqual(self.page.texts("#data img, #data b, #data i"), [])
        saved = [row["name"] for row in self.download("_i_&x=1 +-stats.csv")]
        self.assertEqual(saved, [*plain, *(f"'{name}" for name in formulas), names[-1]])

    def test_integers_above_2_to_the_53_keep_every_digit(self):
        values = [2**53 + 1, 2**64 - 1]
        self.page.find("#data-options summary").click()
        self.page.fill(dtype="u64")
        self.upload(struct.pack("<2Q", *values), "raw.bin")
        (saved,) = self.download("raw-stats.csv")
        for field, value in {"min": values[0], "max": values[1], "sum": sum(values)}.items():
            self.assertEqual([saved[field], *self.column(field)], [str(value)] * 2)

    def test_options_apply_when_the_file_is_read_again(self):
        self.expected_failures = ["status of 422"]
        self.page.find("#data-options summary").click()
        self.upload("2020;2021\n1,5;nan\n2,5;3\n")
        self.read_again(separator=";", decimal=",", header="yes", skip_nan=1, ddof=1)
        self.assertEqual(self.column("name"), ["2020", "2021"])
        self.assertEqual(self.column("sum"), ["4.0", "3.0"])
        self.assertEqual(self.column("var"), ["0.5", "nan"])
        Path("data.csv").unlink()
        self.assertIn("Choose the file again", self.read_again())

    def test_thousands_of_columns_with_long_names_and_numbers_fit_a_narrow_screen(self):
        names = ["w" * 900, *(f"c{index}" for index in range(1, 3000))]
        self.page.set_screen(320)
        self.upload(f"{','.join(names)}\n{','.join(['9' * 38] * 3000)}\n", "n" * 200 + ".csv")
        self.assertEqual(self.column("name"), names[:100])
        self.assertEqual(set(self.column("sum")), {"9" * 38})
        self.assert_no_sideways_scroll()
        self.page.find("#statistics-next").click()
        self.assertEqual(self.page.text("#statistics-range"), "101 to 200 of 3,000 columns")
        self.page.find("#statistics-filter").send_keys("C2999")
        self.assertEqual(self.column("name"), ["c2999"])
        self.assertEqual(len(self.download("n" * 200 + "-stats.csv")), 3000)

    def test_an_upload_shows_progress_and_can_be_cancelled(self):
        self.page.driver.set_network_conditions(latency=0, throughput=1 << 20)
        try:
            self.choose(b"1\n" * (16 << 20))
            shown = "return document.getElementById('data-progress').value"
            self.page.wait(lambda: 0 < self.page.script(shown) < 1)
            self.page.find("#data-cancel").click()
            self.assertEqual(self.page.finish("data"), "Cancelled.")
        finally:
            self.page.driver.delete_network_conditions()
        self.page.wait(lambda: not self.server.workers())
        self.upload("5\n")
        self.assertEqual(self.column("sum"), ["5"])

    def test_a_bad_file_replaces_the_table_and_points_at_the_option_that_helps(self):
        self.expected_failures = ["status of 422"]
        self.upload("1\n")
        self.assertIn("--dtype", self.upload(bytes(range(256)) * (1 << 16), "raw.bin"))
        self.assertFalse(self.page.find("#statistics").is_displayed())
        self.assertTrue(self.page.find(".mentioned[name=dtype]").is_displayed())
        self.read_again(dtype="u8")
        self.assertEqual(self.column("max"), ["255"])

    def test_a_file_over_the_limit_is_not_sent(self):
        self.open_another("--max-bytes", "1K")
        self.assertIn("1,025 bytes, and this server takes at most 1,024", self.upload(b"1" * 1025))
        self.assertEqual([url for url in self.requests() if "api/stats" in url], [])
        self.assertRegex(self.upload(b"1\n" * 512), "^Read 1 KiB")

    def test_a_busy_server_and_a_stopped_one_are_explained(self):
        self.expected_failures = ["status of 429", "net::ERR_CONNECTION_REFUSED"]
        server = self.open_another("--max-uploads", "1")
        other = server.begin_upload(b"1\n", 100)
        self.page.wait(server.workers)
        self.assertIn("The server is busy", self.upload(b"1\n" * (8 << 20)))
        other.close()
        server.stop()
        self.assertIn("still running", self.read_again())


if __name__ == "__main__":
    main()
