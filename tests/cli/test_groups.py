"""Tables under --by and --where, and --format csv."""

import csv
import gzip
import io
import json
import random
from fractions import Fraction

from .harness import Case, main, npy, run

LEDGER = (
    "date,account,amount,items\n"
    "2026-01-31,Rent,-0.10,1\n"
    '2026-02-01,"Food, out",19.99,2\n'
    "2026-02-03,Rent,-0.20,3\n"
    '2026-02-09,"Food, out",5.01,4\n'
    "2026-02-28,Rent,,5\n"
)


class Tables(Case):
    def run_on(self, text, *words):
        content = text if isinstance(text, bytes) else text.encode()
        return run(words[0], self.write(content, "t.csv"), *words[1:])

    def lines(self, text, *words):
        done = self.run_on(text, *words)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.decode().replace("\t", "|").split("\n")[:-1]


class Keys(Tables):
    def test_several_keys_and_columns(self):
        self.assertEqual(
            self.lines(LEDGER, "sum", "--by", "account", "--by", "date:month", "--column", "3"),
            ["Food, out|2026-02|25.0", "Rent|2026-01|-0.1", "Rent|2026-02|-0.2"],
        )
        self.assertEqual(
            self.lines(LEDGER, "sum", "--by", "Account"),
            ["Food, out|amount|25.0", "Food, out|items|6", "Rent|amount|-0.3", "Rent|items|9"],
        )

    def test_a_key_is_no_value_unless_chosen(self):
        self.assertEqual(self.lines("k,v\n5,1\n5,2\n", "sum", "--by", "k"), ["5|3"])
        self.assertEqual(self.lines("k,v\n5,1\n5,2\n", "sum", "--by=k", "--column=k"), ["5|10"])

    def test_rows_are_counted_where_there_is_no_number(self):
        self.assertEqual(self.lines("k,t\na,x\nb,\na,y\n", "count", "--by", "k"), ["a|2", "b|1"])
        self.assertEqual(self.lines("k\na\nb\na\n", "count", "--by", "k"), ["a|2", "b|1"])
        self.assertEqual(self.lines("k,t\na,x\nb,\na,y\n", "count", "--where", "k=a"), ["2"])
        self.assert_refused(self.run_on("k\n1\n2\n", "sum", "--by", "k"), "besides the keys")

    def test_whole_numbers_sort_as_numbers_and_keep_their_spelling(self):
        keys = ["", "-" + "9" * 45, "-10", "-9", "0", "+3", "007", "7", "10", "1" + "0" * 45]
        text = "v,k\n" + "".join(f"1,{key}\n" for key in reversed(keys))
        self.assertEqual(self.lines(text, "sum", "--by", "k"), [f"{key}|1" for key in keys])
        self.assertEqual(
            self.lines(text + "1,x\n", "sum", "--by", "k"),
            [f"{key}|1" for key in sorted([*keys, "x"])],
        )

    def test_quotes_and_spaces_are_no_part_of_a_key(self):
        text = 'v,k\n1,a b\n2," a b"\n4,  a b \n8,"q""r"\n16,q"r\n32,NA\n64,\n128\n256,""\n'
        self.assertEqual(self.lines(text, "sum", "--by", "k"), ["|448", "NA|32", "a b|7", 'q"r|24'])

    def test_controls_cannot_break_a_line(self):
        text = 'k,v\n"a\tb",1\n"c\nd",2\ne\x1b[2J,3\n' + "f,0\n" * 30
        self.assertEqual(
            self.lines(text, "sum", "--by", "k"), [r"a\x09b|1", r"c\x0ad|2", r"e\x1b[2J|3", "f|0"]
        )
        found = json.loads("".join(self.lines(text, "sum", "--by", "k", "--json")))
        self.assertEqual(found[1], {"keys": {"k": "c\nd"}, "name": "v", "sum": 2})

    def test_encodings_give_the_same_keys(self):
        text = "k,v\nZürich,1\nZug,2\nZürich,4\n"
        for encoding in ("utf-8-sig", "utf-16", "cp1252"):
            content = text.encode(encoding)
            self.assertEqual(self.lines(content, "sum", "--by", "k"), ["Zug|2", "Zürich|5"])
            self.assertEqual(self.lines(content, "sum", "--where", "k=Zürich"), ["5"])
        self.assertEqual(len(self.lines(b"k,v\n\x81,1\n\x8d,2\n", "sum", "--by", "k")), 2)

    def test_a_name_may_have_a_colon_or_an_operator(self):
        text = "age,age>18,t:day,v\n10,no,a,1\n20,yes,b,2\n30,yes,a,4\n"
        self.assertEqual(self.lines(text, "sum", "--column=v", "--by=t:day"), ["a|5", "b|2"])
        self.assertEqual(self.lines(text, "sum", "--column=v", "--where=age>18=no"), ["1"])
        self.assertEqual(self.lines(text, "sum", "--column=v", "--where=age > 18"), ["6"])

    def test_a_row_of_totals_is_no_group(self):
        text = "k,v\na,1.5\nb,2\na,3\nTotal,6.5\n"
        self.assertEqual(self.lines(text, "sum", "--by", "k"), ["a|4.5", "b|2.0"])
        self.assertEqual(self.lines(text, "sum", "--where", "k!=b"), ["4.5"])
        self.assert_refused(self.run_on(text.replace("6.5", "7"), "sum", "--by", "k"), "--totals")

    def test_no_sum_proves_a_total_among_counted_rows(self):
        for last in ("Total,2", "Total,"):
            text = f"k,w\na,x\nb,y\n{last}\n"
            self.assert_refused(self.run_on(text, "count", "--by=k"), "line 4", "--totals")
            self.assertEqual(self.lines(text, "count", "--by=k", "--totals=skip"), ["a|1", "b|1"])
        self.assertEqual(self.lines(text, "count", "--where=k!=a", "--totals=count"), ["2"])
        self.assertEqual(self.lines("k,v\na,1\nb,2\nTotal,3\n", "count", "--by=k"), ["a|1", "b|1"])

    def test_a_first_row_of_words_may_be_data(self):
        text = "a,x\nb,y\na,z\n"
        for clause in ("--by=1", "--where=1=a"):
            self.assert_refused(self.run_on(text, "count", clause), "--header", "--no-header")
        self.assertEqual(self.lines(text, "count", "--by=1", "--no-header"), ["a|2", "b|1"])
        self.assertEqual(self.lines(text, "count", "--by=1", "--header"), ["a|1", "b|1"])
        self.assertEqual(self.lines(text, "count", "--by=1", "--where=x=y"), ["b|1"])
        self.assertEqual(self.lines("k,d\na,2026-01-31\n", "count", "--by=1"), ["a|1"])

    def test_a_group_with_no_numbers(self):
        text = "k,v\na,1\nb,\n"
        self.assertEqual(self.lines(text, "mean", "--by", "k"), ["a|1.0", "b|nan"])
        self.assert_refused(self.run_on(text, "min", "--by", "k"), '"b"', "no min")
        self.assertEqual(self.lines(text, "stats", "--by", "k")[2].split()[-4:], ["-"] * 4)

    def test_no_rows(self):
        self.assertEqual(self.lines("k,v\n", "sum", "--by", "k"), [])
        self.assertEqual(self.lines(LEDGER, "sum", "--by=account", "--where=items>9"), [])
        self.assertEqual(self.lines(LEDGER, "sum", "--column=amount", "--where=items>9"), ["0.0"])

    def test_files_join_by_name_or_by_place(self):
        self.write(gzip.compress(b"w,v,k\n7,10,b\n8,20,c\n"), "2.csv.gz")
        self.write(b"k,v\na,1\nb,2\n", "1.csv")
        self.write(b"a,100\nc,0.5\n", "3.csv")
        self.assertEqual(
            self.output("sum", "1.csv", "2.csv.gz", "--by", "k"),
            "a\tv\t1\na\tw\t0\nb\tv\t12\nb\tw\t7\nc\tv\t20\nc\tw\t8\n",
        )
        printed = self.output("argmax", "1.csv", "-", "--by", "k", input=self.read("3.csv"))
        self.assertEqual(printed, "a\t2\nb\t1\nc\t3\n")

    def test_other_operands(self):
        by = ("--by", "account", "--column", "amount")
        for words, expected in (
            (("dot", "--column", "items"), ["Food, out|60.02", "Rent|-0.7"]),
            (("max", "--map", "x * y", "--with-column", "items"), ["Food, out|39.98", "Rent|-0.1"]),
            (("count", "--mask-column", "items"), ["Food, out|2", "Rent|2"]),
            (("sumsq", "--as", "decimal"), ["Food, out|424.7002", "Rent|0.05"]),
        ):
            self.assertEqual(self.lines(LEDGER, words[0], *by, *words[1:]), expected)

    def test_integers_of_any_size(self):
        big = 10**38 - 1
        text = f"k,v\na,1\nb,{big}\nb,{big}\n" + f"c,{big}\n" * 9
        expected = ["a|1", f"b|{2 * big**2}", f"c|{9 * big**2}"]
        self.assertEqual(self.lines(text, "sumsq", "--by", "k"), expected)

    def test_many_groups_on_any_number_of_threads(self):
        rng = random.Random(1)
        names = [f"{'long name ' * (n % 4)}{n}" for n in range(30_000)]
        rows = [(rng.choice(names), rng.randrange(-999, 999)) for _ in range(70_000)]
        groups: dict[str, list[tuple[int, int]]] = {}
        for index, (key, cents) in enumerate(rows):
            groups.setdefault(key, []).append((-cents, index))
        text = "k,v\n" + "".join(f"{key},{cents / 100}\n" for key, cents in rows)
        sums = [
            f"{k}|{float(Fraction(-sum(c for c, _ in groups[k]), 100))}" for k in sorted(groups)
        ]
        places = [f"{key}|{min(groups[key])[1]}" for key in sorted(groups)]
        for threads in ("1", "3"):
            self.assertEqual(self.lines(text, "sum", "--by=k", "--threads", threads), sums)
            self.assertEqual(self.lines(text, "argmax", "--by=k", "--threads", threads), places)
        limit = str(len(groups) - 1)
        self.assert_refused(
            self.run_on(text, "sum", "--by=k", "--groups", limit), limit, "--groups"
        )

    def test_refusals(self):
        for words, mention, status in (
            (("sum", "--by", "acount"), 'did you mean "account"', 1),
            (("sum", "--by", "date:week"), ":month", 2),
            (("sum", "--by", "account:year"), 'line 2, column "account": "Rent" is not a date', 1),
            (("sum", "--where", "account"), "quotes", 2),
            (("sum", "--where", "account<Rent"), "a number or a date", 2),
            (("sum", "--where", "account<5"), "line 2", 1),
            (("sum", "--by", "account", "--date-format", "short"), "DMY", 2),
            (("sum", "--by", "account", "-o", "out.npy"), "--format csv", 2),
            (("stats", "--by", "account", "--save", "s"), "saved state", 2),
            (("sum", "--by", "account", "--mask", "t.csv"), "--mask-column", 2),
            (("sum", "--groups", "3"), "--keys", 2),
        ):
            self.assert_refused(self.run_on(LEDGER, *words), mention, status=status)
        self.assert_refused(run("sum", self.write(npy([1], "i8")), "--by", "1"), "--keys")


class Conditions(Tables):
    def kept(self, cells, *conditions, separator=","):
        """The cells of the rows that pass."""
        text = f"v{separator}c\n" + "".join(
            f'{1 << i}{separator}"{cell}"\n' for i, cell in enumerate(cells)
        )
        words = [each if each[0] == "-" else f"--where={each}" for each in conditions]
        (bits,) = self.lines(text, "sum", "--column=v", "--header", *words)
        return [cell for i, cell in enumerate(cells) if int(bits) >> i & 1]

    def refuses(self, cells, condition, *mentions, status=1):
        text = "v;c\n" + "".join(f"1;{cell}\n" for cell in cells)
        done = self.run_on(text, "sum", "--column=v", "--header", f"--where={condition}")
        self.assert_refused(done, *mentions, status=status)

    def test_numbers_are_compared_exactly(self):
        cells = ["0.3", "0.30000000000000000001", "-0.0", "3e-1", "", "nan", "-inf"]
        self.assertEqual(self.kept(cells, "c>0.3"), [cells[1]])
        self.assertEqual(self.kept(cells, "c>=0", "c<=.3"), ["0.3", "-0.0", "3e-1"])
        self.assertEqual(self.kept(cells, "c<0"), ["-inf"])

    def test_equality_is_of_text_or_of_plain_numbers(self):
        cells = ["7", "007", "7.00", "70", ""]
        self.assertEqual(self.kept(cells, "c=7"), ["7", "7.00"])
        self.assertEqual(self.kept(cells, 'c="7"'), ["7"])
        self.assertEqual(self.kept(cells, "c==007"), ["007"])
        self.assertEqual(self.kept(cells, "c="), [""])
        self.assertEqual(self.kept(cells, "c!=7"), ["007", "70", ""])
        self.assertEqual(self.kept(["12A", "12B", "13C"], "c=12A"), ["12A"])
        self.assertEqual(self.kept(["7", "few", "many"], "c=7"), ["7"])
        self.assertEqual(self.kept(["5 m", "6 m"], "c=5"), ["5 m"])
        self.assertEqual(self.kept(["5", "6"], "c!=NA", "c!=oops"), ["5", "6"])

    def test_equality_checks_a_column_of_numbers(self):
        self.refuses(["1.000", "2.000"], "c=1000", "--thousands")
        self.assertEqual(self.kept(["1.000"], "c=1000", "--thousands=.", separator=";"), ["1.000"])
        self.refuses(["5 kg", "6 kg"], "c=5 lb", "lb", "kg")
        self.refuses(["$5", "$6"], "c!=€5", "€", "$")
        self.refuses(["5%", "5"], "c=5", "one unit")
        self.refuses(["5.0", "few", "many"], "c=5", "line 3")
        self.refuses(["1,5", "1500"], "c=1.500", "one way")
        cells = ["5", "oops", "6"]
        self.refuses(cells, "c!=5", "line 3", "--skip-words", "quote")
        self.assertEqual(self.kept(cells, 'c!="5"'), cells[1:])
        self.assertEqual(self.kept(cells, "c=5", "--skip-words"), ["5"])

    def test_a_column_may_start_late(self):
        for cell, value in (("5.0", "5"), ("2026.0", "2026"), ("2026-01-31", "2026")):
            text = "k,v\n" + ",1\n" * 30_000 + f"{cell},4\n"
            for operator in ("=", ">="):
                words = ("sum", "--column=v", f"--where=k{operator}{value}")
                self.assertEqual(self.lines(text, *words), ["4"])

    def test_slips_are_refused(self):
        self.refuses(["1", "5"], "c=>3", ">=", status=2)
        self.refuses(["1", "5"], "c=<3", "<=", status=2)
        self.assertEqual(self.kept([">50K", "<=50K"], "c==>50K"), [">50K"])
        for cells in (["2026-02-28"], ["Feb 28 2026"], ["20260228"]):
            self.refuses(cells, "c=2026-02-30", "is a date")
        self.assertEqual(self.kept(["10.0.0.1", "10.0.0.2"], "c=10.0.0.3"), [])

    def test_equality_finds_every_spelling_of_a_date(self):
        cells = ["20260105", "20260217"]
        self.assertEqual(self.kept(cells, "c=2026-01-05"), cells[:1])
        self.assertEqual(self.kept(cells, "c!=2026-01"), cells[1:])
        for first in ("Jan 31 2026", "31 Jan 2026", "31 January 2026", "31JAN2026", "2026 Jan"):
            cells = [first, first.replace("2026", "2025")]
            for condition in ("c=2026", "c>=2026", f"c={first}", "c=2026-01"):
                self.assertEqual(self.kept(cells, condition), [first], condition)

    def test_equality_checks_a_column_of_dates(self):
        cells = ["2026-01-13", "13 Jnuary 2026"]
        for condition in ("c=2026-01", "c!=2026-01"):
            self.refuses(cells, condition, "line 3", "--missing")
        self.refuses(["2026-01-13", "2026-01"], "c!=2026-01-13", "line 3")
        self.refuses(["2026", "Jan 2026", "Q1 2026"], "c=2026", "quote")
        self.refuses(["46053"], "c=2026-01-31", "line 2")
        self.assertEqual(self.kept(cells, "c=2026-01", "v=1"), cells[:1])
        self.assertEqual(self.kept(["2026-01-13", "soon", "never"], "c=2026-01"), cells[:1])

    def test_numbers_that_may_be_dates(self):
        for cells, value, part in (
            (["05012026", "17022025"], "01012026", "day"),
            (["01.2026", "12.2025"], "01.2026", "month"),
            (["20260105", "20250217"], "2026", "year"),
        ):
            order = "--date-format=DMY"
            self.assertEqual(self.kept(cells, f"c:{part}>={value}", order), cells[:1])
            self.assertEqual(self.kept(cells, f"c>=+{value}", order), cells)
            done = run("sum", "t.csv", "--column=v", f"--where=c>={value}", order)
            self.assert_refused(done, f":{part}", "+")
        self.assertEqual(self.kept(["20260105", "20250217"], "c>=20260101"), ["20260105"])
        self.assertEqual(self.kept(["20260105", "17"], "c>=2026"), ["20260105"])

    def test_a_short_year_in_a_condition(self):
        cells = ["2026-01-13", "2026-02-20"]
        for value in ("26-02-01", "26-Feb-01"):
            self.refuses(cells, f"c>={value}", "--date-format YMD")
            self.assertEqual(self.kept(cells, f"c>={value}", "--date-format=YMD"), cells[1:])
        self.assertEqual(self.kept(["13/01/2026", "20/02/2026"], "c>13/01/26"), ["20/02/2026"])
        self.assertEqual(self.kept(["Jan-26", "Feb-26"], "c=Jan-26"), ["Jan-26"])

    def test_times(self):
        cells = [f"2026-01-31 10:{each}" for each in ("00", "00:30", "00:30.55", "01")]
        self.assertEqual(self.kept(cells, "c<=2026-01-31 10:00"), cells[:3])
        self.assertEqual(self.kept(cells, "c=2026-01-31 10:00:30"), cells[1:3])
        self.assertEqual(self.kept(cells, "c=2026-01-31 10:00:30.5"), cells[2:3])
        times = ("10:00p", "10:00 p. m.", "10:00\xa0PM EST", "22:00 PM", "22:00 Uhr", "10:00a")
        cells = [f"2026-01-31 {each}" for each in times]
        self.assertEqual(self.kept(cells, "c=2026-01-31 22:00"), cells[:-1])
        for time in ("10:00 nachm.", "10:00 EM", "22:00 AM"):
            self.refuses([f"2026-01-31 {time}"], "c>=2026-01-31 12:00", "not a date")

    def test_currencies_and_marks(self):
        cells = ["$1,230.01", "($12.40)", "$999.00"]
        self.assertEqual(self.kept(cells, "c>$1,000"), cells[:1])
        self.assertEqual(self.kept(cells, "c=-12.4"), cells[1:2])
        self.assert_refused(run("sum", "t.csv", "--where", "c>€5"), "€", "$")
        for bound in ("1,5", "1.5"):
            self.assertEqual(self.kept(["1,25", "1,75"], f"c>{bound}", separator=";"), ["1,75"])
        self.assert_refused(run("sum", "t.csv", "--where", "c>1.234"), "one way", status=2)

    def test_dates_are_compared_as_finely_as_they_are_given(self):
        cells = ["2025-12-31", "2026-01-31 14:00", "2026-02-01T00:00:00Z", "NA"]
        self.assertEqual(self.kept(cells, "c<=2026-01-31"), cells[:2])
        self.assertEqual(self.kept(cells, "c>2026-01-31 13:59:59.5"), cells[1:3])
        self.assertEqual(self.kept(cells, "c=2026-01"), cells[1:2])
        self.assertEqual(self.kept(cells, "c>=2026"), cells[1:3])
        self.assertEqual(self.kept(cells, "c:year!=2026-05-05"), [cells[0], "NA"])
        self.assertEqual(self.kept(cells, "c<31/01/2026"), cells[:1])
        self.assert_refused(run("sum", "t.csv", "--where", "c<01/02/2026"), "--date-format")

    def test_the_column_settles_a_condition(self):
        self.assertEqual(self.kept(["01/02/2026", "13/01/2026"], "c>=2026-02-01"), ["01/02/2026"])
        self.assertEqual(self.kept(["01/02/2026", "01/13/2026"], "c>=2026-02-01"), [])
        self.assertEqual(self.kept(["01/02/2026", "01/03/2026"], "c=01/02/2026"), ["01/02/2026"])
        self.assert_refused(run("sum", "t.csv", "--where", "c>=2026-02-01"), "--date-format")

    def test_a_state_is_that_of_the_rows_that_pass(self):
        text = "k,v,m\na,1.5,1\nb,nan,0\na,inf,1\na,-2,1\na,inf,1\n"
        self.lines(text, "stats", "--column=v", "--where=k=a", "--save=where")
        self.lines(text, "stats", "--column=v", "--mask-column=m", "--save=mask")
        self.assertEqual(self.read("where"), self.read("mask"))


class Dates(Tables):
    def days(self, cells, *words):
        text = "v,d\n" + "".join(f'1,"{cell}"\n' for cell in cells)
        return self.lines(text, "sum", "--header", "--column=v", "--by=d:day", *words)

    def test_spellings(self):
        spellings = (
            "2026-01-31|2026/1/31|2026.01.31|20260131|20260131T101500Z|20260131101500|31.01.2026|"
            "2026-01-31T23:59:59.999-08:00|2026-01-31 00:00:00 UTC|31/1/26 9:05|31. Januar 2026|"
            "31-Jan-26|31JAN2026|Jan 31, 2026 11:30 PM|January 31st, 2026|31 janv. 2026|"
            "Sat, 31 Jan 2026 10:00:00 +0100|Sat Jan 31 10:00:00 CET 2026|2026年1月31日|"
            "31/Jan/2026:10:00:00 +0000|31 de enero de 2026|2026-Jan-31|31.01.2026 10.15.00"
        )
        cells = spellings.split("|")
        self.assertEqual(self.days(cells), [f"2026-01-31|{len(cells)}"])
        self.assertEqual(
            self.days(["31 DÉC 2026", "1 MÄRZ 2026"]), ["2026-03-01|1", "2026-12-31|1"]
        )
        text = "v,d\n1,2026-01\n1,Jan 2026\n1,01/2026\n1,202601\n1,null\n1,\n"
        self.assertEqual(self.lines(text, "sum", "--by=d:month"), ["|2", "2026-01|4"])
        self.assert_refused(run("sum", "t.csv", "--by=d:day"), "line 2", "has no day")

    def test_what_is_no_date(self):
        for cell in ("2026-02-29", "2026-13-01", "46053", "31/31/2026", "soon", "2026-01-31 25:00"):
            text = f"v,d\n1,2024-02-29\n1,{cell}\n0,2024-03-01\n"
            self.assert_refused(self.run_on(text, "sum", "--by=d:year"), "line 3", cell)
            self.assertEqual(
                self.lines(text, "sum", "--by=d:year", f"--where=d!={cell}"), ["2024|1"]
            )
            self.assertEqual(
                self.lines(text, "sum", "--by=d:year", "--missing", cell), ["|1", "2024|1"]
            )
        self.assertEqual(
            self.lines("d,v\n2026-01-01,1\nThe end,\n", "sum", "--by=d:year"), ["2026|1"]
        )

    def test_a_late_date_settles_the_order(self):
        early = ["01/02/2026"] * 40_000
        for threads in ("1", "3"):
            found = self.days([*early, "13/02/2026", *early], "--threads", threads)
            self.assertEqual(found, ["2026-02-01|80000", "2026-02-13|1"])
            found = self.days([*early, "02/13/2026"], "--threads", threads)
            self.assertEqual(found, ["2026-01-02|40000", "2026-02-13|1"])

    def test_an_unknown_order_is_refused_only_where_it_matters(self):
        text = "d,v\n02/02/2026,1\n01/02/2026,2\n"
        self.assertEqual(self.lines(text, "sum", "--by=d:year"), ["2026|3"])
        self.assert_refused(run("sum", "t.csv", "--by=d:month"), "line 3", "--date-format DMY")
        mixed = text + "13/01/2026,1\n01/13/2026,1\n"
        self.assert_refused(self.run_on(mixed, "sum", "--by=d:month"), "line 4", "line 5")

    def test_formats(self):
        for formats, day in (
            (("DMY", "dd/mm/yy", "%d/%m/%y %H:%M", "%H:%M %-d.%-m.%Y"), "2003-02-01"),
            (("mdy", "MM/DD/YYYY hh:mm", "%D"), "2003-01-02"),
            (("YMD", "%F"), "2001-02-03"),
        ):
            for each in formats:
                self.assertEqual(self.days(["01/02/03"], "--date-format", each), [f"{day}|1"])
        self.assertEqual(self.days(["31012026"], "--date-format=DMY"), ["2026-01-31|1"])

    def test_short_years(self):
        self.assertEqual(self.days(["1/31/69", "1/2/68"]), ["1969-01-31|1", "2068-01-02|1"])
        self.assertEqual(self.days(["05-Jan-26", "17-Jan-26"]), ["2026-01-05|1", "2026-01-17|1"])
        for first, second, years in (
            ("26/01/05", "26/01/30", ["2026|3"]),
            ("24/01/01", "25/02/01", ["2024|1", "2025|2"]),
            ("26-Jan-05", "26-Feb-28", ["2026|3"]),
        ):
            text = f"d,v\n{first},1\n{second},2\n"
            self.assert_refused(self.run_on(text, "sum", "--by=d:year"), "--date-format YMD")
            self.assertEqual(self.lines(text, "sum", "--by=d:year", "--date-format=YMD"), years)

    def test_months_that_may_be_days(self):
        for cell, unclear, formats, month in (
            ("Jan-05", ["", "MDY"], ["MY", "%b-%y"], "2005-01"),
            ("201001", ["", "YMD"], ["YYYYMM", "YYYYMMDD", "%Y%m"], "2010-01"),
            ("201001", [], ["YYMMDD", "%y%m%d"], "2020-10"),
            ("202601", [], ["", "YMD", "YYYYMMDD", "DMY"], "2026-01"),
            ("012026", [], ["MMYYYY"], "2026-01"),
            ("Jan-99", [], [""], "1999-01"),
        ):
            for each in unclear + formats:
                words = ["sum", "--header", "--by=d:month"] + [f"--date-format={each}"] * bool(each)
                text = f"d,v\n{cell},1\n"
                if each in unclear:
                    self.assert_refused(self.run_on(text, *words), f"--date-format {formats[0]}")
                else:
                    self.assertEqual(self.lines(text, *words), [f"{month}|1"])


class Formats(Tables):
    def rows(self, *arguments):
        return list(csv.reader(io.StringIO(self.output(*arguments, "--format", "csv"), newline="")))

    def test_stats_by_key(self):
        self.assertEqual(
            self.lines("k,v\nlong key,1\nb,2\n", "stats", "--by", "k"),
            [
                "k         name  count  sum  mean  var  std  ddof  min  max  argmin  argmax",
                "b         v         1    2   2.0  0.0  0.0     0    2    2       1       1",
                "long key  v         1    1   1.0  0.0  0.0     0    1    1       0       0",
            ],
        )
        found = json.loads(self.output("stats", "t.csv", "--by", "k", "--format", "json"))
        self.assertEqual((found[1]["keys"], found[1]["name"]), ({"k": "long key"}, "v"))
        self.assertEqual(self.rows("stats", "t.csv", "--by", "k")[1][:4], ["b", "v", "1", "2"])

    def test_formulas_stay_text(self):
        keys = ["+1+1", "-5", "-A1", "=cmd()", "@x", 'a,"b"\nc']
        file = io.StringIO()
        csv.writer(file).writerows([["=k", "-v"], *([key, -1] for key in keys)])
        self.write(file.getvalue().encode(), "t.csv")
        self.assertEqual(
            self.rows("sum", "t.csv", "--by", "=k"),
            [
                ["'=k", "'-v"],
                *([each, "-1"] for each in ("'+1+1", "-5", "'-A1", "'=cmd()", "'@x", keys[5])),
            ],
        )

    def test_every_table_of_results(self):
        self.write(LEDGER.encode(), "t.csv")
        self.write(npy([1, 2, 3, 4], "i8", shape=(2, 1, 2)))
        self.assertEqual(self.rows("sum", "x.npy"), [["sum"], ["10"]])
        self.assertEqual(
            self.rows("max", "t.csv"), [["name", "max"], ["amount", "19.99"], ["items", "5"]]
        )
        self.assertEqual(
            self.rows("sum", "x.npy", "--axis=0"),
            [["index0", "index1", "sum"], ["0", "0", "4"], ["0", "1", "6"]],
        )
        self.assertEqual(
            self.rows("sum", "t.csv", "--by=date:year"),
            [["date:year", "amount", "items"], ["2026", "24.7", "15"]],
        )
        self.assertEqual(self.rows("stats", "t.csv", "--save=s"), self.rows("merge", "s"))


if __name__ == "__main__":
    main()
