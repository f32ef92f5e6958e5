"""Numbers are spelt as Python spells them."""

import math
import random
import struct

from tests.cli.harness import Case, main

F16, BF16, F32, F64, I256 = "9", "10", "11", "12", "14"


class Spelling(Case):
    def check(self, wf_type, patterns, values):
        stream = b"".join(pattern.ljust(32, b"\0") for pattern in patterns)
        for line, value in zip(self.output(wf_type, input=stream).split("\n"), [*values, None]):
            self.assertEqual(line, "" if value is None else repr(value))

    def check_doubles(self, values):
        self.check(F64, [struct.pack("<d", value) for value in values], values)

    def test_special_doubles(self):
        self.check_doubles([0.0, -0.0, math.inf, -math.inf, math.nan, 1.7976931348623157e308])

    def test_powers_of_two_and_ten_and_their_neighbours(self):
        powers = [2.0**n for n in range(-1074, 1024)] + [float(f"1e{n}") for n in range(-323, 309)]
        self.check_doubles([math.nextafter(x, to) for x in powers for to in (0, x, math.inf)])

    def test_random_doubles_and_short_decimals(self):
        rng = random.Random(1)
        self.check_doubles(struct.unpack("<10000d", rng.randbytes(80000)))
        digits = (rng.randint(-(10**n), 10**n) for n in range(1, 18) for _ in range(500))
        self.check_doubles([float(f"{each}e{rng.randint(-24, 20)}") for each in digits])

    def test_narrow_floats_print_as_their_doubles(self):
        halves = [struct.pack("<H", bits) for bits in [*range(0, 65536, 7), 0x7C00, 0xFF80]]
        self.check(F16, halves, [struct.unpack("<e", bits)[0] for bits in halves])
        self.check(BF16, halves, [struct.unpack("<f", b"\0\0" + bits)[0] for bits in halves])
        singles = [random.Random(seed).randbytes(4) for seed in range(2000)]
        self.check(F32, singles, [struct.unpack("<f", bits)[0] for bits in singles])

    def test_integers_have_every_digit(self):
        values = [sign * 2**n + step for n in range(255) for sign in (1, -1) for step in (-1, 0, 1)]
        values += [2**255 - 1, -(2**255), *(10**n for n in range(77))]
        self.check(I256, [value.to_bytes(32, "little", signed=True) for value in values], values)


if __name__ == "__main__":
    main()
