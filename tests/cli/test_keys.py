"""Arrays under --keys."""

import gzip
import itertools
import json
import random
import zipfile

from .harness import Case, fortran, main, npy, raw, run

VALUES, KEYS = [1, 2, 4, 8, 16, 32], [2, 0, 2, 0, 3, 2]
SUMS = [10, 0, 37, 16]


class Keyed(Case):
    device = ""

    def setUp(self):
        super().setUp()
        self.write(npy(VALUES, "i32"))
        self.write(npy(KEYS, "u8"), "k.npy")

    def values(self, *arguments, **keywords):
        return json.loads(self.output(*arguments, "--json", "--device", self.device, **keywords))

    def test_operands(self):
        self.write(npy([1, 1, 0, 1, 1, 1], "f64"), "y.npy")
        keys = ("x.npy", "--keys", "k.npy")
        self.assertEqual(self.values("sum", *keys), SUMS)
        self.assertEqual(self.values("count", *keys, "--groups=5", "--missing=8"), [1, 0, 3, 1, 0])
        self.assertEqual(self.values("sum", *keys, "--mask", "y.npy"), [10, 0, 33, 16])
        self.assertEqual(self.values("dot", *keys, "y.npy"), [10, 0, 33, 16])
        if self.device == "cpu":
            self.assertEqual(self.values("sum", *keys, "--with=y.npy", "--map=x-y"), [8, 0, 35, 15])

    def test_each_axis_in_each_layout(self):
        shape, rng = (3, 4, 5), random.Random(1)
        values = [rng.randrange(100) for _ in range(60)]
        self.write(npy(values, "i16", shape=shape), "c.npy")
        self.write(fortran(values, "i16", shape), "f.npy")
        for axis, name in itertools.product(range(3), ("c.npy", "f.npy")):
            keys = [i % 2 for i in range(shape[axis])]
            sums: dict[tuple[int, ...], int] = {}
            for place, value in zip(itertools.product(*map(range, shape)), values):
                result = (*place[:axis], keys[place[axis]], *place[axis + 1 :])
                sums[result] = sums.get(result, 0) + value
            self.write(npy(keys, "i64"), "k.npy")
            words = ("sum", name, "--keys=k.npy", f"--axis={axis}", "--device", self.device)
            self.assertEqual(
                self.output(*words).split(), [str(sums[each]) for each in sorted(sums)]
            )


class OnCpu(Keyed):
    device = "cpu"

    def test_keys_for_every_element_in_each_layout(self):
        layouts = (
            lambda each: npy(each, "i32", shape=(2, 3)),
            lambda each: fortran(each, "i32", (2, 3)),
        )
        for data, keys in itertools.product(layouts, (*layouts, lambda each: npy(each, "u64"))):
            self.write(data(VALUES))
            self.write(keys(KEYS), "k.npy")
            found = self.values("stats", "x.npy", "--keys=k.npy")
            self.assertEqual([each["sum"] for each in found], SUMS)
            self.assertEqual([each["argmax"] for each in found], [3, None, 5, 4])

    def test_joined_files_and_pipes(self):
        self.write(npy(VALUES[:2], "i8"), "a.npy")
        self.write(npy(VALUES[2:], "f32"), "b.npy")
        self.write(npy([1, 1, 1, 0, 1, 1], "u8"), "m.npy")
        joined = ("sum", "a.npy", "b.npy", "--keys=k.npy")
        self.assertEqual(self.output(*joined), "10.0\n0.0\n37.0\n16.0\n")
        self.assertEqual(self.values(*joined, "--mask=m.npy"), [2, 0, 37, 16])
        data = raw(VALUES, "i16")
        self.assertEqual(self.values("sum", "-", "--dtype=i16", "--keys=k.npy", input=data), SUMS)
        for keys in (npy(KEYS, "i32", ">"), gzip.compress(npy(KEYS, "i8")), b"2\n0\n2\n0\n3\n2\n"):
            self.assertEqual(self.values("sum", "x.npy", "--keys=-", input=keys), SUMS)
        for wrong in (data[:-2], data * 2):
            done = run("sum", "-", "--dtype=i16", "--keys=k.npy", input=wrong)
            self.assert_refused(done, "the shapes differ", "(6,)")

    def test_keys_in_the_archive_of_the_data(self):
        with zipfile.ZipFile("all.npz", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("label.npy", self.read("k.npy"))
            archive.writestr("mass.npy", self.read("x.npy"))
        self.assertEqual(self.values("sum", "all.npz", "--keys-column=label"), SUMS)
        self.assert_refused(run("sum", "x.npy", "--keys=all.npz"), "--keys-column")

    def test_positions_count_across_blocks(self):
        count = 5_000_000
        ones, zeros = npy([], "u8", shape=(count,)) + b"\1" * count, bytearray(count)
        zeros[-2] = 1
        self.write(ones)
        self.write(npy([], "i8", shape=(count,)) + zeros, "k.npy")
        self.assertEqual(self.values("argmax", "x.npy", "--keys=k.npy"), [0, count - 2])
        done = run("sum", "x.npy", "--keys=k.npy", "--groups=1")
        self.assert_refused(done, "k.npy", "the key 1", f"position {count - 2}")

    def test_more_slices_than_a_slab(self):
        width = 20_000
        self.write(npy([i % 100 for i in range(3 * width)], "i8", shape=(width, 3)))
        self.write(npy([1, 0, 1], "i8"), "k.npy")
        expected = [[(i + 1) % 100, i % 100 + (i + 2) % 100] for i in range(0, 3 * width, 3)]
        self.assertEqual(self.values("sum", "x.npy", "--keys=k.npy", "--axis=-1"), expected)

    def test_output_and_states(self):
        self.output("sum", "x.npy", "--keys=k.npy", "-o", "out.npy")
        self.assertEqual(self.read("out.npy")[-32:], raw(SUMS, "i64"))
        self.assert_refused(run("sum", "x.npy", "--keys=k.npy", "-o", "k.npy"), "input", status=2)
        self.write(npy(KEYS * 2, "i8"), "kk.npy")
        self.output("stats", "x.npy", "--keys=k.npy", "--save=s")
        self.assertEqual(
            self.values("merge", "s", "s"), self.values("stats", "x.npy", "x.npy", "--keys=kk.npy")
        )

    def test_no_elements(self):
        self.write(npy([], "i8"), "k.npy")
        self.assertEqual(self.output("sum", self.write(npy([], "f32")), "--keys=k.npy"), "")
        self.assertEqual(self.output("sum", "x.npy", "--keys=k.npy", "--groups=2"), "0.0\n0.0\n")
        self.write(npy([], "i8", shape=(0, 2)))
        self.assertEqual(
            self.values("sum", "x.npy", "--keys=k.npy", "--groups=1", "--axis=0"), [[0, 0]]
        )

    def test_refusals(self):
        self.assert_refused(run("min", "x.npy", "--keys=k.npy"), "a group has no elements")
        self.assert_refused(run("sum", self.write(b"1\n2\n", "t.csv"), "--keys=k.npy"), "--by")
        for keys, mentions in (
            (npy([0, 0, -7, 0, 0, 0], "i8"), ("the key -7 at position 2", "negative")),
            (npy([0, 2**63, 0, 0, 0, 0], "u64"), (f"the key {2**63} at position 1", "--groups")),
            (npy(KEYS, "f32"), ("integers", "f32")),
            (npy(KEYS[1:], "i8"), ("(5,)", "(6,)")),
            (b"0\n1\n1.5\n", ("position 2",)),
        ):
            done = run("sum", "x.npy", "--keys", self.write(keys, "bad"))
            self.assert_refused(done, "bad", *mentions)


class OnGpu(Keyed):
    device = "cuda"


if __name__ == "__main__":
    main()
