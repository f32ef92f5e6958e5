! Exact reductions over MPI ranks, with all that the module warpfold has.
!
!     call wf_mpi_sum(a(is:ie, js:je), total, MPI_COMM_WORLD)
!
! Every procedure is collective. comm is an integer handle or mpi_f08's type(MPI_Comm).
! Each wraps a function of collective.c, for the reason that warpfold.f90 gives.
module warpfold_mpi
  use, intrinsic :: iso_c_binding, only: c_char, c_int
  use warpfold
  implicit none
  private :: c_char, c_int

  private :: fail, wf_fortran_check_spans
  interface
    ! In descriptors.c. It needs the compiler's own descriptors, so it is not bind(c).
    integer(c_int) function wf_fortran_check_spans(x, result, mask, y, start, whole, ops, shape, &
        keys)
      import
      type(*), dimension(..), optional :: x, result, mask, y, start, whole, ops, shape, keys
    end function
  end interface

contains

  ! Takes the place of this rank's call, so that every rank gets its failure.
  subroutine fail(status, comm, stat, errmsg)
    integer(c_int), value :: status
    type(*), intent(in) :: comm(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    interface
      subroutine wf_fortran_mpi_share(status, comm, stat, errmsg) bind(c)
        import
        integer(c_int), value :: status
        type(*), intent(in) :: comm(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    call wf_fortran_mpi_share(status, comm, stat, errmsg)
  end subroutine

  ! wf_mpi_allreduce_array with WF_OP_SUM.
  subroutine wf_mpi_sum(x, result, comm, mask, skip_nan, threads, stat, errmsg)
    type(*), intent(in) :: x(..), comm(..)
    type(*), intent(inout) :: result(..)
    type(*), intent(in), optional :: mask(..), skip_nan(..)
    integer(c_int), intent(in), optional :: threads
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_mpi_sum(x, result, comm, mask, skip_nan, threads, stat, errmsg) bind(c)
        import
        type(*), intent(in) :: x(..), comm(..)
        type(*), intent(inout) :: result(..)
        type(*), intent(in), optional :: mask(..), skip_nan(..)
        integer(c_int), intent(in), optional :: threads
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(x=x, result=result, mask=mask)
    if (status == WF_OK) then
      call wf_fortran_mpi_sum(x, result, comm, mask, skip_nan, threads, stat, errmsg)
    else
      call fail(status, comm, stat, errmsg)
    end if
  end subroutine

  ! Reduces all the ranks' elements together; every rank gets the result.
  subroutine wf_mpi_allreduce_array(op, x, result, comm, mask, y, start, whole, skip_nan, ddof, &
      threads, stat, errmsg)
    integer(c_int), value :: op
    type(*), intent(in) :: x(..), comm(..)
    type(*), intent(inout) :: result(..)
    type(*), intent(in), optional :: mask(..), y(..), start(..), whole(..), skip_nan(..)
    integer(c_int), intent(in), optional :: ddof, threads
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_mpi_allreduce_array(op, x, result, comm, mask, y, start, whole, &
          skip_nan, ddof, threads, stat, errmsg) bind(c)
        import
        integer(c_int), value :: op
        type(*), intent(in) :: x(..), comm(..)
        type(*), intent(inout) :: result(..)
        type(*), intent(in), optional :: mask(..), y(..), start(..), whole(..), skip_nan(..)
        integer(c_int), intent(in), optional :: ddof, threads
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(x=x, result=result, mask=mask, y=y, start=start, whole=whole)
    if (status == WF_OK) then
      call wf_fortran_mpi_allreduce_array(op, x, result, comm, mask, y, start, whole, skip_nan, &
          ddof, threads, stat, errmsg)
    else
      call fail(status, comm, stat, errmsg)
    end if
  end subroutine

  ! Replaces an accumulator, or each of an array of them, with the merge of every rank's.
  subroutine wf_mpi_allreduce(accumulators, comm, stat, errmsg)
    type(wf_accumulator), contiguous, intent(inout) :: accumulators(..)
    type(*), intent(in) :: comm(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    interface
      subroutine wf_fortran_mpi_allreduce(accumulators, comm, stat, errmsg) bind(c)
        import
        type(wf_accumulator), contiguous, intent(inout) :: accumulators(..)
        type(*), intent(in) :: comm(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    call wf_fortran_mpi_allreduce(accumulators, comm, stat, errmsg)
  end subroutine

  ! The same, but only those of the rank root change.
  subroutine wf_mpi_reduce(accumulators, root, comm, stat, errmsg)
    type(wf_accumulator), contiguous, intent(inout) :: accumulators(..)
    integer(c_int), value :: root
    type(*), intent(in) :: comm(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    interface
      subroutine wf_fortran_mpi_reduce(accumulators, root, comm, stat, errmsg) bind(c)
        import
        type(wf_accumulator), contiguous, intent(inout) :: accumulators(..)
        integer(c_int), value :: root
        type(*), intent(in) :: comm(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    call wf_fortran_mpi_reduce(accumulators, root, comm, stat, errmsg)
  end subroutine

  ! Takes the place of the others' call on a rank that has failed: all get code and message.
  subroutine wf_mpi_fail(code, message, comm, stat, errmsg)
    integer(c_int), value :: code
    character(kind=c_char, len=*), intent(in) :: message
    type(*), intent(in) :: comm(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    interface
      subroutine wf_fortran_mpi_fail(code, message, comm, stat, errmsg) bind(c)
        import
        integer(c_int), value :: code
        type(*), intent(in) :: message(..)
        type(*), intent(in) :: comm(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    call wf_fortran_mpi_fail(code, message, comm, stat, errmsg)
  end subroutine
end module
