"""Runs list_arrays on a file's contents, as a file and through a pipe."""

import random
import zlib
from pathlib import Path

from tests.cli.harness import Case, header, run

NOISE = random.Random(1).randbytes(400_000)  # enough to be mapped, and to take several chunks
LARGE = header("<u4", (100, 1000)) + NOISE


def row(name, dtype, shape, elements):
    return [name, dtype, str(shape), str(zlib.crc32(elements))]


class Listing(Case):
    def ways(self, content, options, name="input", piped=True):
        Path(name).write_bytes(content)
        yield run(name, *options)
        if piped:
            yield run("-", *options, input=content)

    def lines(self, done):
        self.assertEqual((done.returncode, done.stderr), (0, b""))
        return [line.split("\t") for line in done.stdout.decode().splitlines()]

    def assert_lists(self, content, rows, *options, **keywords):
        for done in self.ways(content, options, **keywords):
            self.assertEqual(self.lines(done)[:-1], rows)

    def assert_fails(self, content, cause, *options, **keywords):
        for done in self.ways(content, options, **keywords):
            self.assertEqual(done.returncode, 1, (cause, done.stderr))
            self.assertIn(cause, done.stderr.decode(errors="replace"))

    def assert_progress_ends_whole(self, content):
        file, _ = (self.lines(done)[-1] for done in self.ways(content, []))
        self.assertEqual(file, [str(len(content))] * 2)
