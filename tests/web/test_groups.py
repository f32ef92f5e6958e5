"""POST /api/stats with `by` gives the groups that warpfold stats --by gives."""

import csv
import io
import json

from tests.cli.harness import main, run

from .harness import WebCase

TABLE = b"""date,"=account",amount,items,remark
05/01/2026,Rent,-900.10,1,2
20/01/2026,@Sales,0.1,,x
03/02/2026,@Sales,0.2,3,4
03/02/2027,,5,4,5
"""


class Groups(WebCase):
    def setUp(self) -> None:
        super().setUp()
        self.server = self.serve()

    def test_the_results_are_those_of_the_command_line(self) -> None:
        by, where = ["date:month", "=account"], "amount<1"
        flags = [*(f"--by={each}" for each in by), f"--where={where}", "--date-format=DMY"]
        done = run("stats", self.write(TABLE, "a.csv"), "--json", *flags)
        wanted = json.loads(done.stdout, parse_int=str, parse_float=str)
        found = self.server.upload(TABLE, by=by, where=where, date_format="DMY").json()
        self.assertEqual((found["by"], len(found["groups"])), (by, 3))
        rows = [
            {"keys": dict(zip(by, keys)), "name": column["name"], **column["groups"][index]}
            for index, keys in enumerate(found["groups"])
            for column in found["series"]
        ]
        self.assertCountEqual(rows, wanted)

    def test_a_tables_columns_are_listed_whichever_are_chosen(self) -> None:
        for query in ({}, {"column": "items"}, {"by": "2"}):
            found = self.server.upload(TABLE, **query).json()
            self.assertEqual(found["columns"], ["date", "=account", "amount", "items", "remark"])
        self.assertEqual(self.server.upload(b"1,2\n3,4\n").json()["columns"], ["1", "2"])
        found = self.server.upload(b"\0", dtype="u8").json()
        self.assertEqual((found["columns"], found["by"], found["groups"]), ([], [], []))

    def test_the_csv_has_a_row_for_each_group_and_column_and_no_formula(self) -> None:
        text = self.server.upload(TABLE, by="2", format="csv").body.decode()
        rows = list(csv.DictReader(io.StringIO(text, newline=""), strict=True))
        self.assertEqual(
            [(row["'=account"], row["name"], row["sum"], bool(row["error"])) for row in rows],
            [
                ("", "amount", "5.0", False),
                ("", "items", "4", False),
                ("'@Sales", "amount", "0.3", False),
                ("'@Sales", "items", "3", False),
                ("Rent", "amount", "-900.1", False),
                ("Rent", "items", "1", False),
                ("", "remark", "", True),
            ],
        )

    def test_a_refusal_names_what_settles_it(self) -> None:
        self.assert_error(self.server.upload(TABLE, by="amuont"), 422, '"amount"')
        unclear = self.server.upload(b"day,v\n01/02/2026,1\n", by="day:month")
        self.assertEqual((unclear.status, unclear.json()["options"]), (422, ["date_format"]))

    def test_the_results_are_limited(self) -> None:
        def table(groups: int) -> bytes:
            return b"k,a,b\n" + b"".join(b"k%d,0.1,2\n" % n for n in range(groups))

        self.assertEqual(
            len(self.server.upload(table(65536), by="k", column="a").json()["groups"]), 65536
        )
        wide = self.server.upload(table(32769), by="k")
        self.assert_error(wide, 413, "32769 groups of 2 columns")
        self.assertEqual(wide.json()["options"], ["column", "where"])
        many = self.server.upload(table(65537), by="k", column="a")
        self.assert_error(many, 422, "65536")
        self.assertNotIn("--groups", many.json()["error"])


if __name__ == "__main__":
    main()
