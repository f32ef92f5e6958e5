"""The examples of MPI in C."""

import re
from pathlib import Path

from tests.cli.harness import main
from tests.docs.fragments import AGAINST_THE_BUILD, STRICT, c_program
from tests.docs.harness import UNRUN, Example, on_ranks
from tests.docs.pages import block_named


def mpi_program(block, before, after):
    start = "int rank; MPI_Init(NULL, NULL); MPI_Comm_rank(MPI_COMM_WORLD, &rank);"
    return c_program(block, start + before, after + "MPI_Finalize();", "#include <warpfold_mpi.h>")


def write_solver():
    values = "const double values[] = {rank ? -1e100 : 1e100, 1}; const uint64_t count = 2;"
    Path("solver.c").write_text(mpi_program(block_named("mpi.sum"), values, "assert(total == 2);"))


class Mpi(Example):
    def run_program(self, program):
        self.assertEqual(self.shell(on_ranks(2, program)), "")

    def run_solver(self):
        self.shell(f"mpicc {STRICT} solver.c -lwarpfold_mpi {AGAINST_THE_BUILD}")
        self.run_program("./a.out")

    def check(self, before, after):
        Path("solver.c").write_text(mpi_program(self.block, before, after))
        self.run_solver()

    def test_sum(self):
        write_solver()
        self.run_solver()

    def test_pkg_config(self):
        self.install()
        write_solver()
        self.run_commands("")
        self.run_program("./a.out")

    def test_cmake(self):
        self.install()
        write_solver()
        self.build_project("add_executable(solver solver.c)")
        self.run_program("out/solver")

    def test_budget(self):
        self.check(
            """wf_accumulator *mass = keeping(WF_SUM), *heat = keeping(WF_SUM);
            const double density[] = {1, rank};
            const float enthalpy[] = {10, 10 * rank};
            const uint64_t cells = 2;""",
            "assert(result_of(mass, WF_SUM) == 3 && result_of(heat, WF_SUM) == 30);",
        )

    def test_argmax(self):
        """Two tiles side by side, with a tie that the second wins."""
        self.check(
            """const uint64_t top = 0, left = 2 * rank, columns = 4;
            const double tiles[2][4] = {{0, 0, 9, 0}, {0, 9, 0, 0}};
            const wf_array interior = {tiles[rank], WF_F64, 2, {2, 2}, {2, 1}};
            MPI_Comm comm = MPI_COMM_WORLD;""",
            "assert(index == 3);",
        )

    def test_keys(self):
        self.check(
            """const uint64_t particles = 3, cells = 3;
            const double charges[] = {rank ? -1e100 : 1e100, 1, 10};
            const int32_t cell_of[] = {2, 2, rank};
            double density[3] = {0};
            MPI_Comm comm = MPI_COMM_WORLD;""",
            "assert(density[0] == 10 && density[1] == 10 && density[2] == 2);",
        )

    def test_conjugate_gradient(self):
        """The page's table has the exact solver's residual; the other depends on the MPI."""
        (residual,) = re.findall(r"^\| 7 \| (\S+) ", self.block.page.read_text(), re.M)
        self.run_commands(
            UNRUN,
            re.compile(rf"warpfold +residual {re.escape(residual)} "),
            changes={"mpiexec --oversubscribe -n 7": on_ranks(7, "--oversubscribe")},
        )


if __name__ == "__main__":
    main()
