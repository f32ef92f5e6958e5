"""The C fragments, compiled and run against the built library."""

import re
from pathlib import Path

from tests.cli.harness import main
from tests.docs.fragments import AGAINST_THE_BUILD, STRICT, c_program
from tests.docs.harness import Example
from tests.docs.pages import ROOT, block_named

# Their sum is 4, and 3 if it is added in f32.
VALUES = "const float values[] = {1e8f, 1, -1e8f, 3}; const uint64_t count = 4;"

# The halo and the land hold NaNs. The sea is 1 degree on one level and 2 on the other.
OCEAN = """
    enum { LEVELS = 2, ROWS = 2, COLUMNS = 3, HALO = 1, PITCH = 5, LAYER = 4 * PITCH };
    float temperature[LEVELS][4][PITCH];
    const double cell_area[ROWS] = {10, 100};
    const uint8_t is_sea[ROWS][COLUMNS] = {{1, 0, 1}, {1, 1, 1}};
    double total = 0;
    for (int level = 0; level < LEVELS; level++)
        for (int y = -HALO; y < ROWS + HALO; y++)
            for (int x = -HALO; x < COLUMNS + HALO; x++) {
                const int wet = y >= 0 && y < ROWS && x >= 0 && x < COLUMNS && is_sea[y][x];
                temperature[level][y + HALO][x + HALO] = wet ? level + 1 : NAN;
            }
"""


class Fragments(Example):
    def check(self, before, after, top="", output=""):
        Path("example.c").write_text(c_program(self.block, before, after, top))
        self.shell(f'"${{CC:-cc}}" {STRICT} example.c {AGAINST_THE_BUILD}')
        self.assertEqual(self.shell("./a.out 2>&1")[: len(output) or None], output)

    def test_readme(self):
        self.check(VALUES, "assert(total == 4);")

    def test_upload(self):
        self.check(VALUES, "assert(total == 4);")

    def test_one_call(self):
        self.check(
            "const float values[] = {1, 3, NAN, 5}; const uint64_t count = 4;",
            "assert(deviation == 2 && isnan(total));",
        )

    def test_if_empty(self):
        self.check("const wf_array x = wf_vector(NULL, 0, WF_F32);", "assert(index == -1);")

    def test_describe(self):
        self.check("", "", output="sum: the sum\ncount: ")

    def test_views(self):
        self.check(
            VALUES + "const double matrix[] = {1, 2, 9, 4, 5, 6}; enum { rows = 2, columns = 3 };",
            """double sum, in_transposed, in_reversed;
            OK(wf_reduce(WF_SUM, &column, NULL, &sum, WF_F64, NULL));
            OK(wf_reduce(WF_ARGMAX, &transposed, NULL, &in_transposed, WF_F64, NULL));
            OK(wf_reduce(WF_ARGMAX, &reversed, NULL, &in_reversed, WF_F64, NULL));
            assert(sum == 15 && in_transposed == 4 && in_reversed == 3);""",
        )

    def test_accumulator(self):
        self.check(
            """const float floats[] = {0.5, 1.5};
            const int64_t integers[] = {3, 4, 6};
            const uint64_t float_count = 2, integer_count = 3;
            const void *device_integers = upload(integers, sizeof integers);
            double mean = 0;""",
            "assert(mean == 3);",
        )

    def test_placement(self):
        self.check(
            """enum { top = 3, left = 4, columns = 10 };
            const wf_array tile_view = {(double[]){1, 2, 3, 9}, WF_F64, 2, {2, 2}, {2, 1}};
            wf_accumulator *stats = keeping(WF_ARGMAX);""",
            "assert(result_of(stats, WF_ARGMAX) == 45);",
        )

    def test_decimals(self):
        self.check(
            "wf_accumulator *stats = keeping(WF_SUM);",
            "assert(result_of(stats, WF_SUM) == 0 && result_of(stats, WF_COUNT) == 3);",
        )

    def test_without_waiting(self):
        self.check(
            VALUES
            + """wf_device *device = open_device();
            wf_stream *cuda_stream;
            OK(wf_stream_create(device, &cuda_stream));
            double total = 0, *device_total = upload(&total, sizeof total);
            const float *device_values = upload(values, sizeof values);""",
            """OK(wf_workspace_check(workspace, cuda_stream));
            OK(wf_copy(device, WF_FROM_DEVICE, &total, device_total, sizeof total, NULL));
            assert(total == 4);""",
        )

    def test_lists(self):
        self.check(
            """wf_device *device = open_device();
            wf_stream *stream;
            wf_workspace *workspace;
            OK(wf_stream_create(device, &stream));
            OK(wf_workspace_create(device, &workspace));
            const wf_array gradients[] = {wf_vector(upload((float[]){3, 4}, 8), 2, WF_F32),
                                          wf_vector(upload((float[]){12}, 4), 1, WF_F32)};
            const uint64_t gradient_count = 2;
            float found = 0, *device_norm = upload(&found, sizeof found);""",
            """OK(wf_workspace_check(workspace, stream));
            OK(wf_copy(device, WF_FROM_DEVICE, &found, device_norm, sizeof found, NULL));
            assert(found == 13);""",
        )

    def test_broadcast(self):
        self.check(OCEAN, "assert(total == 960);")

    def test_axes(self):
        self.check(
            OCEAN + block_named("c.broadcast").text,
            "assert(by_level[0] == 320 && by_level[1] == 640);",
        )

    def test_statistics(self):
        self.check(
            """const wf_array x = wf_vector((float[]){1, 5, 3, 8}, 4, WF_F32);
            const wf_array offsets = wf_vector((int32_t[]){0, 3, 3, 4}, 4, WF_I32);""",
            """assert(means[0] == 3 && isnan(means[1]) && means[2] == 8);
            assert(peaks[0] == 1 && peaks[1] == -1 && peaks[2] == 0);""",
        )

    def test_segments(self):
        self.check(
            "float values[1000]; for (int i = 0; i < 1000; i++) values[i] = i;",
            "assert(sums[0] == 3 && sums[1] == 0 && sums[2] == 499497);",
        )

    def test_keys(self):
        self.check("", "assert(sums[0] == 1 && sums[1] == 0 && sums[2] == 5);")

    def test_adding(self):
        self.check(
            block_named("c.keys").text,
            "assert(totals[0] == 0x1p24f && totals[1] == 7 && totals[2] == 0);",
        )

    def test_scratch(self):
        self.check(
            """wf_device *device = open_device();
            wf_stream *stream;
            wf_workspace *workspace;
            OK(wf_stream_create(device, &stream));
            OK(wf_workspace_create(device, &workspace));
            enum { groups = 50000 };
            static float sums[groups];
            float *device_sums = upload(sums, sizeof sums);
            const wf_array x = wf_vector(upload((float[]){1, 2, 4}, 12), 3, WF_F32);
            const wf_array keys = wf_vector(upload((int32_t[]){9, 0, 9}, 12), 3, WF_I32);""",
            """OK(wf_copy(device, WF_FROM_DEVICE, sums, device_sums, sizeof sums, NULL));
            assert(options.scratch && sums[0] == 2 && sums[9] == 5);""",
        )

    def test_shaped(self):
        self.check(
            "uint64_t rows, columns = 2; float buffer[4]; double variances[2] = {0};",
            "assert(variances[0] == 1.25 && variances[1] == 125);",
            top="""uint64_t read_rows(float *buffer) {
                static int row;
                if (row == 4) return 0;
                for (int i = 0; i < 2; i++, row++)
                    buffer[2 * i] = row, buffer[2 * i + 1] = 10 * row;
                return 2;
            }""",
        )

    def test_keyed_accumulator(self):
        self.check(
            "uint64_t count, shops = 2; double amounts[2], totals[2]; int32_t shop_numbers[2];",
            "assert(totals[0] == 11 && totals[1] == 22);",
            top="""uint64_t read_sales(double *amounts, int32_t *shops) {
                static int piece;
                for (int i = 0; i < 2; i++)
                    shops[i] = i ^ (piece & 1), amounts[i] = (1 + shops[i]) * (piece ? 10 : 1);
                return piece++ < 2 ? 2 : 0;
            }""",
        )

    def test_map(self):
        self.check(
            "const float values[] = {-50, 7, 3, -3}; const uint64_t count = 4;",
            "assert(status == WF_OK && norm == 6);",
        )

    def test_kernel(self):
        """With the kernel of the program that it comes from; the host fills an image too."""
        whole = (ROOT / "examples/fill_and_sum.c").read_text()
        self.check(
            """wf_device *device = open_device();
            wf_module *module;
            wf_kernel *hill;
            int columns = 1000, rows = 600;
            static float expected[600 * 1000];
            const uint64_t count = 600 * 1000;
            void *image = upload(expected, sizeof expected);
            const float height = 100;
            double total = 0, on_host = -1;""",
            """for (int down = -300, i = 0; down < 300; down++)
                for (int across = -500; across < 500; across++)
                    expected[i++] = height / (1 + across * across + down * down);
            OK(wf_sum(expected, count, WF_F32, &on_host, WF_F64, NULL));
            assert(total == on_host);""",
            top=re.findall(r'static const char source\[\] =.*?";\n', whole, re.S)[0],
        )


if __name__ == "__main__":
    main()
