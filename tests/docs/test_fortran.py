"""The Fortran examples, on two ranks that each hold two rows of a 4 x 3 grid."""

import re
from pathlib import Path

from tests.cli.harness import main
from tests.docs.harness import BUILD, Example, on_ranks
from tests.docs.pages import block_named

PROGRAM = """program model
use, intrinsic :: iso_fortran_env
use mpi_f08
use warpfold_mpi
implicit none
integer, parameter :: nx = 4, ny = 3
real(real64) :: t(0:nx + 1, 0:ny + 1)
logical :: ocean(0:nx + 1, 0:ny + 1)
integer :: rank, is, ie, js, je
{declarations}
call MPI_Init()
call MPI_Comm_rank(MPI_COMM_WORLD, rank)
is = 1 + 2 * rank; ie = is + 1; js = 1; je = ny
t = 1000; t(1:nx, 1:ny) = 1; t(3, 2) = 7
ocean = .true.; ocean(1, 1) = .false.
{statements}
if (.not. ({condition})) error stop "wrong result"
call MPI_Finalize()
end program
"""


def write_model(block, condition):
    """A blank line ends the block's declarations."""
    declarations, statements = re.sub("use warpfold_mpi\n", "", block.text).split("\n\n", 1)
    parts = {"declarations": declarations, "statements": statements, "condition": condition}
    Path("model.f90").write_text(PROGRAM.format(**parts))


class Fortran(Example):
    def check(self, condition):
        write_model(self.block, condition)
        libraries = f"-L'{BUILD}' -Wl,-rpath,'{BUILD}' -lwarpfold_mpi_fortran -lwarpfold_fortran"
        self.shell(f"mpifort -Ibuild/modules model.f90 {libraries}")
        self.shell(on_ranks(2, "./a.out"))

    def test_sum(self):
        self.check("heat == 17")

    def test_locations(self):
        self.check("all(at == [3, 2])")

    def test_keys(self):
        self.check("all(charge == [1, 5, 7])")

    def test_compile(self):
        self.install()
        write_model(block_named("fortran.sum"), "heat == 17")
        self.run_commands("")
        self.shell(on_ranks(2, "./a.out"))


if __name__ == "__main__":
    main()
