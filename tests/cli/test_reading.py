"""Nothing is lost, invented or counted twice on the way in, and a message's advice is right."""

import decimal
import gzip
import json
import os
import random
import re
import shlex
import struct
import subprocess
import threading
from pathlib import Path

from .harness import PROGRAM, Case, main, npy, raw, run
from .test_archives import npz, safetensors


def table(rows):
    return (rows.replace(" / ", "\n") + "\n").encode()


class Pipes(Case):
    """The inputs are large enough to start the pool of threads."""

    COUNT = 300_000

    def through_descriptor(self, content, flags):
        reader, writer = os.pipe()
        feeder = threading.Thread(target=self.feed, args=(writer, content))
        feeder.start()
        try:
            return self.output("sum", f"/dev/fd/{reader}", *flags, pass_fds=[reader])
        finally:
            os.close(reader)
            feeder.join()

    def feed(self, descriptor, content):
        with os.fdopen(descriptor, "wb") as pipe:
            pipe.write(content)

    def through_fifo(self, content, flags):
        os.mkfifo("fifo")
        threading.Thread(target=self.write, args=(content, "fifo"), daemon=True).start()
        printed = self.output("sum", "fifo", *flags)
        Path("fifo").unlink()
        return printed

    def test_every_format_through_each_kind_of_pipe(self):
        values = range(1, self.COUNT + 1)
        text = "".join(f"{value}\n" for value in values)
        array = npy(values, "f64")
        kinds = {
            "-": lambda content, flags: self.output("sum", "-", *flags, input=content),
            "/dev/stdin": lambda content, flags: self.output(
                "sum", "/dev/stdin", *flags, input=content
            ),
            "/dev/fd": self.through_descriptor,
            "fifo": self.through_fifo,
        }
        for name, content, flags in [
            ("text", text.encode(), []),
            ("UTF-16", text.encode("utf-16"), []),
            ("gzip", gzip.compress(text.encode(), 1), []),
            ("npy", array, []),
            ("raw", raw(values, "f64"), ["--dtype", "f64"]),
            ("npz", self.read(npz("x.npz", x=array)), []),
            ("safetensors", safetensors(x=values), []),
        ]:
            for kind, through in kinds.items():
                with self.subTest(name, kind=kind):
                    printed = through(content, [*flags, "--threads", "4"])
                    self.assertEqual(float(printed), sum(values))

    def test_the_name_of_the_program_is_never_opened(self):
        if len(PROGRAM) > 1:
            self.skipTest("the emulator sets the name")
        done = subprocess.run(
            ["/dev/stdin", "sum", "-", "--threads", "4"],
            executable=PROGRAM[0],
            input=b"1\n" * self.COUNT,
            capture_output=True,
            timeout=300,
        )
        self.assertEqual(done.stdout, b"%d\n" % self.COUNT)


class Advice(Case):
    def follow(self, rows, line, expected):
        """Each key of `expected` is advice that the refusal must give, and it gives no other."""
        self.write(table(rows), "t.csv")
        done = run(*line.split(), "t.csv")
        self.assert_refused(done, *(flags.split(" ")[0] for flags in expected))
        advised = set(re.findall(r"--[a-z-]+", done.stderr.decode()))
        self.assertEqual(advised, {flags.split()[0] for flags in expected})
        for flags, value in expected.items():
            printed = self.output(*line.split(), "t.csv", *shlex.split(flags))
            self.assertEqual(printed, f"{value}\n", flags)

    def test_following_it_gives_the_right_value(self):
        for rows, line, expected in [
            ("a,ATM,-40 / b,1041,-12", "sum --column 3", {"--no-header": -52, "--header": -12}),
            ("x,n / a,5 / Total,9 / b,1", "sum", {"--totals count": 15, "--totals skip": 6}),
            ("x,n / a,3 / b,inf / Total,3", "count", {"--totals count": 3, "--totals skip": 2}),
            ("x,n / a,5 / #2,4", "sum", {"--comment none": 9, "--comment '#'": 5}),
            ('x,n / "a,1 / b,2 / c",4', "sum", {"--quote none": 7, "--quote '\"'": 4}),
            ('x,n / "a,1 / b,2', "sum", {"--quote none": 3}),
            ("n / 5 / 6 / Total: 11", "sum", {"--totals skip": 11}),
            ("n / (2) / 5 / void", "sum", {"--skip-words": 3, "--missing void": 3}),
            (
                'x,n / a,"(1,234)"',
                "sum --column n",
                {"--thousands ,": -1234, "--decimal ,": -1.234},
            ),
            ("n / 5 / <6", "sum", {}),
            ("n / 5 / (6", "sum", {}),
            (f"n / 5 / {2**128 - 1}", "max", {}),
        ]:
            with self.subTest(rows):
                self.follow(rows, line, expected)

    def test_every_operation_checks_a_total_by_the_sum(self):
        self.write(table("x,n,m / a,5,1 / b,10,0 / Total,15,1"), "t.csv")
        for line, value in [
            ("max", 10),
            ("count", 2),
            ("mean", 7.5),
            ("sumsq --threads 1", 125),
            ("sum --map x*x", 125.0),
            ("sum --mask-column m", 5),
            ("dot --column n", 125),
        ]:
            self.assert_noted(f"{value}\n", f"{line} t.csv --column n", '"Total" on line 4')
        self.write(table("x,n / a,5 / b,nan / Total,5"), "t.csv")
        for operation in ("sum", "max"):
            self.assert_noted("5.0\n", f"{operation} t.csv --skip-nan", '"Total" on line 4')
        self.write(b"x,n\n" + b"a,0.1\n" * 200_000 + b"Total,20000\n", "t.csv")
        self.assert_noted("0.1\n", "max t.csv --column n --threads 3", "totals: 1")

    def test_blank_cells_in_paired_files(self):
        for v, w in [("1 /  / 3 / 5", "10 / 20 /  / 50"), ("1 /  / 3 / 5", "10 / 20 / 70 / ")]:
            self.write(table(f"v / {v}"), "v")
            self.write(table(f"w / {w}"), "w")
            for line in ("dot v w", "dot w v", "sum v --mask w", "sum v --with w --map x*y"):
                self.assert_refused(run(*line.split()), "blank lines", "--missing ''")
        self.assertEqual(self.output("dot", "v", "w", "--missing", ""), "220\n")
        for w in ("10 /  / 30 / 50 / ", "10 / 30 / 50"):
            self.write(table(f"w / {w}"), "w")
            self.assert_noted("350\n", "dot v w")

    def test_rows_left_out_of_paired_files_are_the_same_rows(self):
        self.write(table("1 / #2 / 3 / 4"), "v")
        self.write(table("1 / 2 / #3 / 4"), "w")
        self.assert_refused(run("dot", "v", "w"), "different rows")
        self.assert_noted("26\n", "dot v v", "start with #: 1")


class Columns(Case):
    def test_only_stats_leaves_out_a_column_with_a_bad_cell(self):
        for cell in ("x", "5%", '"1,234"'):
            self.write(table(f"id,amount / 1,10 / 2,{cell} / 3,30"), "t.csv")
            for line in ("sum", "sum --json", "max -o out.npy", "stats --save s"):
                self.assert_refused(run(*line.split(), "t.csv"), "line 3", "amount", "--column")
            done = run("stats", "t.csv", "--json")
            self.assertEqual([each["name"] for each in json.loads(done.stdout)], ["id"])
            self.assertIn(b'"amount" is left out', done.stderr)
        self.assertEqual(list(Path().iterdir()), [Path("t.csv")])

    def test_text_that_starts_with_numbers_is_text(self):
        self.write(table("road,firm,n / 12 Broadway,3M,1 / 7 Strand,Acme,2 / 9,nan,3"), "t.csv")
        self.write(self.read("t.csv") + b"1 Mall,Zenith,4\n", "t.csv")
        self.assert_noted("10\n", "sum t.csv", 'no numbers: "road", "firm"')
        self.assert_refused(run("sum", "t.csv", "--column", "road"), "7 Strand")

    def test_sizes_and_periods_are_text(self):
        self.write(table("size,term,n / 2XL,1 year,1 / 3XL,3 years,2 / M,5 years,3"), "t.csv")
        self.assert_noted("6\n", "sum t.csv", 'no numbers: "size", "term"')

    def test_a_column_of_mixed_measures_is_no_text(self):
        for cells in (("5 kg", "500 g"), ("50.00 CR", "20.00 DR")):
            self.write(table("amount,fee / {},1 / {},2".format(*cells)), "t.csv")
            self.assert_refused(run("sum", "t.csv"), cells[1], "unit")

    def test_a_bare_result_hides_no_column_that_lacks_its_namesake(self):
        self.write(table("day,a,b / mon,1,2"), "one")
        self.write(table("date,a,c / mon,3,4"), "two")
        self.assert_refused(run("dot", "one", "two"), 'nothing here is called "b"')
        self.write(table("date,a,b / mon,3,4"), "two")
        self.assert_noted("a\t3\nb\t8\n", "dot one two", '"day" is left out')

    def test_joined_files_have_one_unit(self):
        for name, cell in [("kg", "5 kg"), ("g", "6 g"), ("usd", "$7"), ("bare", "8")]:
            self.write(table(f"x,n / a,{cell}"), name)
        self.assert_noted("10\n", "sum kg kg --column n")
        self.assert_noted("15\n", "sum usd bare --column n")
        self.assert_refused(run("sum", "kg", "g", "--column=n"), "g here, but kg")
        self.assert_refused(run("sum", "bare", "kg"), "kg here, but absent")

    def test_saved_columns_keep_their_units(self):
        for head in ("", "n / "):
            for name, cell in [("kg", "5 kg"), ("g", "6 g")]:
                self.output("stats", "-", "--save", name, input=table(f"{head}{cell} / {cell}"))
            self.assertEqual(self.stats("kg", "kg", "--save", "both", command="merge")["sum"], 20)
            self.assert_refused(run("merge", "both", "g"), "g here, but kg")
        self.output("stats", "-", "--save", "bare", input=table("n / 7"))
        self.assertEqual(self.read("bare")[8], 1)
        self.assert_refused(run("merge", "bare", "kg"), "kg here, but absent")

    def test_joined_files_agree_on_a_mark_that_one_only_assumes(self):
        for name, cells in [("commas", "1.234,50"), ("vague", "1.200"), ("points", "1.5")]:
            self.write(table(f"x\tn / a\t{cells} / b\t6"), name)
        for files in ("commas vague", "vague commas"):
            self.assert_refused(run("sum", *files.split(), "--column=n"), "--decimal")
            self.assert_noted("2446.5\n", f"sum {files} --column n --decimal ,")
        self.assert_noted("1248.0\n", "sum commas points --column n")

    def test_namesakes_have_the_same_letter_case(self):
        self.write(table("t,a / 1,2"), "one")
        self.write(table("T,a / 3,4"), "two")
        self.assert_refused(run("dot", "one", "two"), 'nothing here is called "t"')

    def test_letter_case_matters_only_between_names(self):
        self.write(table("Amount,n,N / 1,2,3"), "t.csv")
        self.assert_noted(
            "Amount\t1\nN\t3\nn\t2\n", "sum t.csv --column AMOUNT --column N --column n"
        )


class EveryDigit(Case):
    def test_against_decimal_arithmetic(self):
        chance = random.Random(1)
        with decimal.localcontext(decimal.Context(prec=5000, traps=[decimal.Inexact])):
            for spread in (2, 30, 390):
                floats = [chance.uniform(-1, 1) * 2.0 ** chance.randint(-spread, spread)]
                floats += [5e-324, -1.7e308] * (spread > 100)
                cells = [f"{chance.randint(-999, 999)}e{chance.randint(-spread, spread)}"] * 2
                self.write(npy(floats, "f64"))
                self.write(table(" / ".join(cells)), "t.csv")
                terms = list(map(decimal.Decimal, floats + cells))
                squares = sum(term * term for term in terms)
                exact = {"sum": sum(terms), "sumsq": squares, "min": min(terms), "max": max(terms)}
                for operation, value in exact.items():
                    printed = self.output(operation, "x.npy", "t.csv", "--as", "decimal")
                    self.assertRegex(printed, r"\A-?(0|[1-9]\d*)\.(0|\d*[1-9])\n\Z")
                    self.assertEqual(decimal.Decimal(printed), value)

    def test_spellings(self):
        for line, text, expected in [
            ("sum", "90071992547409.91 / 0.02", "90071992547409.93"),
            ("sum", "19.99 / 5.01", "25.0"),
            ("sum", "1.5 / -1.5", "0.0"),
            ("sum", "7 / 3", "10"),
            ("min", "0.0 / -0.0", "-0.0"),
            ("min --json", "1 / -inf", '"-inf"'),
            ("sum --json", "1 / nan", '"nan"'),
            ("argmax", "1.5 / 2.5", "1"),
        ]:
            printed = self.output(*line.split(), "-", "--as=decimal", input=table(text))
            self.assertEqual(printed, expected + "\n")

    def test_axes_stats_and_products(self):
        self.write(npy([0.1, 1, -2, 0.5], "f16", shape=(2, 2)))
        self.assert_noted("-1.9000244140625\n1.5\n", "sum x.npy --axis 0 --as decimal")
        self.assert_noted("[1.0, 0.5]\n", "max x.npy --axis 1 --as decimal --json")
        self.write(table("a,b / 0.1,1e-20 / 0.2,3"), "t.csv")
        self.assert_noted(
            "0.600000000000000000001\n", "dot t.csv --column a --column b --as decimal"
        )
        printed = self.output("stats", "t.csv", "--column=b", "--as=decimal", "--json")
        self.assertIn('"sum": 3.00000000000000000001, "mean": 1.5,', printed)
        for line in ("mean t.csv", "sum t.csv -o out.npy"):
            self.assert_refused(run(*line.split(), "--as=decimal"), "--as decimal", status=2)


class OnTheEmulator(Case):
    device = "emu"

    def test_missing_elements_and_every_digit(self):
        self.write(npy([0.1, -9, 2, 4] * 5000, "f16", shape=(10000, 2)))
        for line, printed in [
            ("sum", "30499.8779296875"),
            ("min --axis 0", "0.0999755859375\n4.0"),
        ]:
            flags = f"--missing -9 --as decimal --device {self.device}"
            self.assert_noted(printed + "\n", f"{line} x.npy {flags}", "left out: 5000")


class OnAGpu(OnTheEmulator):
    device = "cuda"


class Arrays(Case):
    def test_missing_leaves_elements_out(self):
        for dtype, values, marker, total in [
            ("f32", [1, 9.96921e36, 2], "9.96921e36", 3.0),
            ("f16", [1, -0.0, 2], "0", 3.0),
            ("f64", [1, float("nan"), 2], "nan", 3.0),
            ("i8", [1, -128, 2], "-128.0", 3),
            ("u64", [1, 2**64 - 1, 2], str(2**64 - 1), 3),
        ]:
            self.write(npy(values, dtype, order=">"))
            self.assert_noted(f"{total}\n", f"sum x.npy --missing {marker}", "left out: 1")
            self.assert_noted("2\n", f"argmax x.npy --missing {marker}", "left out: 1")

    def test_a_marker_that_the_type_lacks_matches_nothing(self):
        for dtype, values, marker in [
            ("u8", [255, 1], "-1"),
            ("i8", [-128, 1], "128"),
            ("i32", [1, 2], "1.5"),
            ("f16", [float("inf"), 0], "1e9"),
            ("f16", [float("inf"), 0], "1e-9"),
        ]:
            self.assert_noted("2\n", f"count {self.write(npy(values, dtype))} --missing {marker}")

    def test_a_marker_that_is_nearly_a_number_is_refused(self):
        self.assert_refused(run("sum", self.write(npy([1], "i8")), "--missing=-9,0"), '"-9,0"')

    def test_missing_with_masks_operands_and_axes(self):
        self.write(npy([1, -9, 2, 4], "i16"))
        self.write(npy([3, 3, -9, 5], "f32"), "y.npy")
        self.write(npy([0, -9, 1, 1], "i32"), "m.npy")
        self.write(table("0 / 1 / 1 / 1"), "t.csv")
        self.write(npy([1, -9, 2, 4], "i16", shape=(2, 2)), "a.npy")
        self.write(npy([1, -9] * 300_000, "f32"), "big.npy")
        for line, printed in [
            ("dot x.npy y.npy", "23.0"),
            ("sum x.npy --mask m.npy", "6"),
            ("dot x.npy y.npy --mask m.npy", "20.0"),
            ("sum x.npy --mask t.csv", "6"),
            ("dot t.csv x.npy", "6"),
            ("mean a.npy --axis 0", "1.5\n4.0"),
            ("sum big.npy --threads 2", "300000.0"),
        ]:
            self.assert_noted(printed + "\n", f"{line} --missing -9", "missing cells")

    def test_dtype_is_refused_for_a_file_of_another_format(self):
        for content, name in [
            (b"1.5\n2.5\n", "text"),
            ("1.5\n2\n".encode("utf-16"), "text"),
            (gzip.compress(b"ab"), "gzip"),
            (self.read(npz("x.npz", x=npy([1], "i8"))), "zip"),
            (safetensors(x=[1]), "safetensors"),
            (b"\x89HDF\r\n\x1a\n", "HDF5"),
        ]:
            self.write(content, "x")
            self.assert_refused(run("sum", "x", "--dtype", "u8"), name, "--dtype", "--raw")
            self.assert_noted(f"{sum(content)}\n", "sum x --dtype u8 --raw")
        for values in ([-257, 10, 3], [5, 0, 0, 0, 123, 0], [0x0280, 7], [0x3231]):
            self.assert_noted(
                f"{sum(values)}\n", f"sum {self.write(raw(values, 'i16'))} --dtype i16"
            )

    def test_an_output_replaces_only_its_own_kind(self):
        content = raw([1.0], "f32")
        self.write(content, "a.bin")
        self.write(content, "b.bin")
        for line in ("stats --save a.bin b.bin", "sum -o a.bin b.bin"):
            self.assert_refused(run(*line.split(), "--dtype", "f32"), "a.bin", "overwrite")
            self.assertEqual(self.read("a.bin"), content)
        for _ in range(2):
            self.output("sum", "b.bin", "--dtype", "f32", "-o", "out")
        self.output("stats", "b.bin", "--dtype", "f32", "--save", self.write(b"", "empty"))

    def test_a_safetensors_header_may_start_with_white_space(self):
        head = b' \n{"x": {"dtype": "U8", "shape": [2], "data_offsets": [0, 2]}}'
        self.assert_sum(3, self.write(struct.pack("<Q", len(head)) + head + b"\1\2", "x"))


if __name__ == "__main__":
    main()
