"""A table's groups on the page: choosing the key, the table of results, and the bar chart."""

from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

from tests.cli.harness import main
from tests.web.browser.harness import DataCase

LEDGER = """date,account,amount,items
2026-01-05,Rent,-900.10,1
2026-01-20,Sales,0.1,2
2026-02-03,Sales,0.2,3
2027-02-03,,5,4
"""


class Groups(DataCase):
    def pick(self, selector, text):
        Select(self.page.find(selector)).select_by_visible_text(text)

    def group(self, by, **options):
        self.pick("[name=by]", by)
        self.page.fill(**options)
        self.page.find("#data-group").click()
        return self.page.finish("data")

    def keys(self):
        return self.page.texts("#statistics-table tbody th")

    def bars(self):
        return self.page.chart("#groups-plot", "chart.data.datasets[0].data")

    def labels(self):
        return self.page.chart("#groups-plot", "chart.data.labels")

    def test_a_table_is_grouped_by_a_column_and_ungrouped_again(self):
        self.upload(LEDGER)
        offered = ["no grouping", "date", "account", "amount", "items"]
        self.assertEqual(self.page.texts("[name=by] option"), offered)
        self.group("account")
        self.assertEqual(self.column("account"), [" (empty) ", "Rent", "Sales"])
        self.assertEqual(self.column("sum"), ["5.0", "-900.1", "0.3"])
        self.assertEqual(self.bars(), [5, -900.1, 0.3])
        self.assertIn("The sum of amount by account", self.page.text("#groups-caption"))
        saved = [
            (row["account"], row["name"], row["sum"]) for row in self.download("data-groups.csv")
        ]
        self.assertEqual(saved[-2:], [("Sales", "amount", "0.3"), ("Sales", "items", "5")])

        self.pick("#groups-column", "items")
        self.pick("#groups-statistic", "mean")
        self.pick("#groups-order", "smallest first")
        self.assertEqual((self.keys()[0], self.bars()), ("Rent", [1, 2.5, 4]))
        self.group("account", where="amount>0")
        self.assertEqual(self.bars(), [2.5, 4])

        self.group("no grouping")
        self.assertEqual(self.column("sum"), ["5.3", "9"])
        self.assertFalse(self.page.find("#groups").is_displayed())

    def test_a_new_file_starts_ungrouped_and_an_array_offers_no_grouping(self):
        self.upload(LEDGER)
        self.group("date", period=":year", where="items>1")
        self.upload("a,b\n1,2\n")
        self.assertEqual(self.column("name"), ["a", "b"])
        self.page.find("#data-options summary").click()
        self.page.fill(dtype="u8")
        self.upload(b"\0\1", "raw.bin")
        self.assertFalse(self.page.find("#grouping").is_displayed())

    def test_every_column_is_offered_though_one_is_chosen_and_names_repeat(self):
        self.page.find("#data-options summary").click()
        self.page.fill(column="v")
        self.upload("k,k,v\na,x,1\nb,x,2\n")
        Select(self.page.find("[name=by]")).select_by_index(2)
        self.read_again()
        self.assertEqual((self.keys(), self.bars()), (["x"], [3]))

    def test_dates_are_grouped_by_period_and_an_unclear_one_points_at_its_field(self):
        self.expected_failures = ["status of 422"]
        self.upload(LEDGER)
        self.group("date", period=":month")
        self.assertEqual(self.keys(), ["2026-01", "2026-02", "2027-02"])
        self.group("date", period=":year")
        self.assertEqual(self.column("sum"), ["-899.8", "5.0"])
        self.group("account")
        self.assertIn("Rent", self.keys())

        self.upload("day,amount\n01/02/2026,1\n01/03/2026,2\n")
        self.assertIn("--date-format", self.group("day", period=":day"))
        self.assertTrue(self.page.find(".mentioned[name=date_format]").is_displayed())
        self.group("day", date_format="DMY")
        self.assertEqual(self.keys(), ["2026-02-01", "2026-03-01"])

    def test_keys_stay_text_in_the_page_and_the_csv(self):
        keys = ["007", "7", "<img src=x onerror=alert(1)>", "=1+1", "__proto__", "a\u202eb"]
        self.upload("<b>key</b>,<i>v</i>\n" + "".join(f'"{key}",1\n' for key in keys))
        self.group("<b>key</b>")
        self.assertEqual(self.column("<b>key</b>"), [*keys[:-1], r"a\u202eb"])
        self.assertEqual(self.page.texts("#data img, #data b, #data i"), [])
        saved = [row["<b>key</b>"] for row in self.download("data-groups.csv")]
        self.assertEqual(saved, [f"'{key}" if key == "=1+1" else key for key in keys])

    def test_values_of_any_size_or_none_are_drawn_and_ordered(self):
        cells = {"a": "nan", "b": "1.5e308", "c": "-inf", "d": "-1.5e308", "e": "", "f": "1e-300"}
        self.upload("k,v\n" + "".join(f"{key},{cell}\n" for key, cell in cells.items()))
        self.group("k")
        self.pick("#groups-statistic", "max")
        self.assertEqual(self.bars(), [None, 1.5, None, -1.5, None, 0])
        self.assertEqual(self.labels(), ["a: nan", "b", "c: -inf", "d", "e: none", "f"])
        axis = "[chart.scales.y.min, chart.scales.y.max, chart.options.scales.y.title.text]"
        self.assertEqual(self.page.chart("#groups-plot", axis), [-1.5, 1.5, "in units of 1e308"])
        self.assertIn("3 groups with no finite max", self.page.text("#groups-caption"))
        self.pick("#groups-order", "largest first")
        self.assertEqual(self.keys(), list("bfdcae"))

        self.upload(f"k,v\na,{2**64}\nb,{2**64 + 1}\nc,-9\nd,-10\ne,0\n")
        self.group("k")
        self.assertEqual(self.keys(), list("baecd"))
        self.group("k", where="k=none")
        self.assertIn("no group", self.page.find("#groups .empty").text)

    def test_thousands_of_groups_are_paged_and_searched_on_a_narrow_screen(self):
        self.page.set_screen(320)
        rows = [f"{'w' * 300 if n == 0 else f'k{n:04}'},{n}\n" for n in range(5000)]
        self.upload(f"{'h' * 300},v\n{''.join(rows)}")
        self.group("h" * 300)
        self.assertEqual(self.bars(), list(range(1, 101)))
        self.assertIn("the 100 of 5,000 groups", self.page.text("#groups-caption"))
        self.pick("#groups-order", "largest first")
        self.page.find("#statistics-next").click()
        self.assertEqual(self.page.text("#statistics-range"), "101 to 200 of 5,000 groups")
        self.assertEqual(self.bars(), list(range(4899, 4799, -1)))
        self.page.find("#statistics-filter").send_keys("WW")
        self.assertEqual((self.keys(), self.labels()), (["w" * 300], ["w" * 17 + "…"]))
        self.assert_no_sideways_scroll()

    def test_the_keyboard_can_group_and_every_control_has_a_name(self):
        self.upload(LEDGER)
        self.page.script("document.querySelector('[name=by]').focus()")
        ActionChains(self.page.driver).send_keys("acc", Keys.TAB * 4, Keys.ENTER).perform()
        self.page.wait(lambda: "Rent" in self.keys())
        self.assertEqual(self.page.driver.switch_to.active_element.tag_name, "button")
        controls = "#grouping [name], #groups select, #groups canvas, #statistics-filter"
        for control in self.page.driver.find_elements("css selector", controls):
            self.assertTrue(control.accessible_name)
        self.assertEqual(self.page.find("#groups-caption").aria_role, "status")


if __name__ == "__main__":
    main()
