! Exact reductions of Fortran arrays: each result is the exact value, rounded once.
!
!     call wf_sum(a(is:ie, js:je), total, mask=ocean(is:ie, js:je))
!
! Sections of any rank and stride reach the library as C descriptors, with no copy. Their types are
! checked at run time. Without stat=, a failure stops the program.
!
! Each subroutine wraps the bind(c) one that does its work. Where a program calls such a one itself,
! gfortran misplaces a section of a pointer to a component, and crashes on a vector subscript.
! Text goes on as type(*), since gfortran 12 also crashes on passing it on with an assumed length.
module warpfold
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_null_ptr, c_ptr
  implicit none
  private :: c_char, c_int, c_null_ptr, c_ptr

  ! The operations, numbered as in warpfold.h.
  integer(c_int), parameter :: WF_OP_SUM = 1
  integer(c_int), parameter :: WF_OP_COUNT = 2
  integer(c_int), parameter :: WF_OP_MEAN = 3
  integer(c_int), parameter :: WF_OP_VAR = 4
  integer(c_int), parameter :: WF_OP_STD = 5
  integer(c_int), parameter :: WF_OP_SUMSQ = 6
  integer(c_int), parameter :: WF_OP_NORM2 = 7
  integer(c_int), parameter :: WF_OP_DOT = 8
  integer(c_int), parameter :: WF_OP_MIN = 9
  integer(c_int), parameter :: WF_OP_MAX = 10
  integer(c_int), parameter :: WF_OP_ARGMIN = 11
  integer(c_int), parameter :: WF_OP_ARGMAX = 12

  ! The values of stat.
  integer(c_int), parameter :: WF_OK = 0
  integer(c_int), parameter :: WF_ERROR_ARGUMENT = 1, WF_ERROR_MEMORY = 2, &
    WF_ERROR_UNAVAILABLE = 3, WF_ERROR_DEVICE = 4, &
    WF_ERROR_DEVICE_LOST = 5, WF_ERROR_OVERFLOW = 6, &
    WF_ERROR_SYSTEM = 7, WF_ERROR_COMPILE = 8, WF_ERROR_EMPTY = 9, &
    WF_ERROR_FORMAT = 10

  ! The exact state of a reduction whose data comes in pieces. Assignment copies only the handle.
  type, bind(c) :: wf_accumulator
    type(c_ptr) :: handle = c_null_ptr ! the C API's wf_accumulator *
  end type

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

  ! Reports a failure as the C side does.
  subroutine fail(status, stat, errmsg)
    integer(c_int), value :: status
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    interface
      subroutine wf_fortran_finish(status, stat, errmsg) bind(c)
        import
        integer(c_int), value :: status
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    call wf_fortran_finish(status, stat, errmsg)
  end subroutine

  ! wf_reduce with WF_OP_SUM.
  subroutine wf_sum(x, result, dim, mask, skip_nan, threads, stat, errmsg)
    type(*), intent(in) :: x(..)
    type(*), intent(inout) :: result(..)
    integer(c_int), intent(in), optional :: dim, threads
    type(*), intent(in), optional :: mask(..), skip_nan(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_sum(x, result, dim, mask, skip_nan, threads, stat, errmsg) bind(c)
        import
        type(*), intent(in) :: x(..)
        type(*), intent(inout) :: result(..)
        integer(c_int), intent(in), optional :: dim, threads
        type(*), intent(in), optional :: mask(..), skip_nan(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(x=x, result=result, mask=mask)
    if (status == WF_OK) then
      call wf_fortran_sum(x, result, dim, mask, skip_nan, threads, stat, errmsg)
    else
      call fail(status, stat, errmsg)
    end if
  end subroutine

  ! Reduces x, or each line of it along dim. y is for WF_OP_DOT.
  subroutine wf_reduce(op, x, result, dim, mask, y, skip_nan, ddof, threads, stat, errmsg)
    integer(c_int), value :: op
    type(*), intent(in) :: x(..)
    type(*), intent(inout) :: result(..)
    integer(c_int), intent(in), optional :: dim, ddof, threads
    type(*), intent(in), optional :: mask(..), y(..), skip_nan(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_reduce(op, x, result, dim, mask, y, skip_nan, ddof, threads, stat, &
          errmsg) bind(c)
        import
        integer(c_int), value :: op
        type(*), intent(in) :: x(..)
        type(*), intent(inout) :: result(..)
        integer(c_int), intent(in), optional :: dim, ddof, threads
        type(*), intent(in), optional :: mask(..), y(..), skip_nan(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(x=x, result=result, mask=mask, y=y)
    if (status == WF_OK) then
      call wf_fortran_reduce(op, x, result, dim, mask, y, skip_nan, ddof, threads, stat, errmsg)
    else
      call fail(status, stat, errmsg)
    end if
  end subroutine

  ! ops is an operation or a list of them. shape is that of the results, for adding with dim.
  subroutine wf_create(accumulator, ops, shape, stat, errmsg)
    type(wf_accumulator), intent(inout) :: accumulator
    type(*), intent(in) :: ops(..)
    type(*), intent(in), optional :: shape(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_create(accumulator, ops, shape, stat, errmsg) bind(c)
        import
        type(wf_accumulator), intent(inout) :: accumulator
        type(*), intent(in) :: ops(..)
        type(*), intent(in), optional :: shape(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(ops=ops, shape=shape)
    if (status == WF_OK) then
      call wf_fortran_create(accumulator, ops, shape, stat, errmsg)
    else
      call fail(status, stat, errmsg)
    end if
  end subroutine

  ! Frees an accumulator, or each of an array of them, if it has been created.
  subroutine wf_destroy(accumulators)
    type(wf_accumulator), contiguous, intent(inout) :: accumulators(..)
    interface
      subroutine wf_fortran_destroy(accumulators) bind(c)
        import
        type(wf_accumulator), contiguous, intent(inout) :: accumulators(..)
      end subroutine
    end interface

    call wf_fortran_destroy(accumulators)
  end subroutine

  ! Empties an accumulator, or each of an array of them.
  subroutine wf_reset(accumulators, stat, errmsg)
    type(wf_accumulator), contiguous, intent(inout) :: accumulators(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    interface
      subroutine wf_fortran_reset(accumulators, stat, errmsg) bind(c)
        import
        type(wf_accumulator), contiguous, intent(inout) :: accumulators(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    call wf_fortran_reset(accumulators, stat, errmsg)
  end subroutine

  ! start has the subscripts, from 1, of x's first element in an array of the shape whole.
  subroutine wf_add(accumulator, x, dim, mask, y, start, whole, skip_nan, threads, stat, errmsg)
    type(wf_accumulator), intent(inout) :: accumulator
    type(*), intent(in) :: x(..)
    integer(c_int), intent(in), optional :: dim, threads
    type(*), intent(in), optional :: mask(..), y(..), start(..), whole(..), skip_nan(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_add(accumulator, x, dim, mask, y, start, whole, skip_nan, threads, &
          stat, errmsg) bind(c)
        import
        type(wf_accumulator), intent(inout) :: accumulator
        type(*), intent(in) :: x(..)
        integer(c_int), intent(in), optional :: dim, threads
        type(*), intent(in), optional :: mask(..), y(..), start(..), whole(..), skip_nan(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(x=x, mask=mask, y=y, start=start, whole=whole)
    if (status == WF_OK) then
      call wf_fortran_add(accumulator, x, dim, mask, y, start, whole, skip_nan, threads, stat, &
          errmsg)
    else
      call fail(status, stat, errmsg)
    end if
  end subroutine

  ! Adds all that other holds.
  subroutine wf_merge(accumulator, other, stat, errmsg)
    type(wf_accumulator), intent(inout) :: accumulator
    type(wf_accumulator), intent(in) :: other
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    interface
      subroutine wf_fortran_merge(accumulator, other, stat, errmsg) bind(c)
        import
        type(wf_accumulator), intent(inout) :: accumulator
        type(wf_accumulator), intent(in) :: other
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    call wf_fortran_merge(accumulator, other, stat, errmsg)
  end subroutine

  ! Rounds the value so far. whole is for a location as subscripts.
  subroutine wf_result(accumulator, op, result, whole, ddof, stat, errmsg)
    type(wf_accumulator), intent(in) :: accumulator
    integer(c_int), value :: op
    type(*), intent(inout) :: result(..)
    type(*), intent(in), optional :: whole(..)
    integer(c_int), intent(in), optional :: ddof
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_result(accumulator, op, result, whole, ddof, stat, errmsg) bind(c)
        import
        type(wf_accumulator), intent(in) :: accumulator
        integer(c_int), value :: op
        type(*), intent(inout) :: result(..)
        type(*), intent(in), optional :: whole(..)
        integer(c_int), intent(in), optional :: ddof
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(result=result, whole=whole)
    if (status == WF_OK) then
      call wf_fortran_result(accumulator, op, result, whole, ddof, stat, errmsg)
    else
      call fail(status, stat, errmsg)
    end if
  end subroutine

  ! wf_reduce_by_key with WF_OP_SUM. With add, each result's old value is one more element.
  subroutine wf_sum_by_key(x, keys, result, dim, mask, first_key, add, skip_nan, threads, stat, &
      errmsg)
    type(*), intent(in) :: x(..), keys(..)
    type(*), intent(inout) :: result(..)
    integer(c_int), intent(in), optional :: dim, first_key, threads
    type(*), intent(in), optional :: mask(..), add(..), skip_nan(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_sum_by_key(x, keys, result, dim, mask, first_key, add, skip_nan, &
          threads, stat, errmsg) bind(c)
        import
        type(*), intent(in) :: x(..), keys(..)
        type(*), intent(inout) :: result(..)
        integer(c_int), intent(in), optional :: dim, first_key, threads
        type(*), intent(in), optional :: mask(..), add(..), skip_nan(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(x=x, result=result, mask=mask, keys=keys)
    if (status == WF_OK) then
      call wf_fortran_sum_by_key(x, keys, result, dim, mask, first_key, add, skip_nan, threads, &
          stat, errmsg)
    else
      call fail(status, stat, errmsg)
    end if
  end subroutine

  ! result(k) is of the elements whose key is k. keys has the shape of x, or lies along dim.
  subroutine wf_reduce_by_key(op, x, keys, result, dim, mask, y, first_key, if_empty, skip_nan, &
      ddof, threads, stat, errmsg)
    integer(c_int), value :: op
    type(*), intent(in) :: x(..), keys(..)
    type(*), intent(inout) :: result(..)
    integer(c_int), intent(in), optional :: dim, first_key, ddof, threads
    type(*), intent(in), optional :: mask(..), y(..), if_empty(..), skip_nan(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_reduce_by_key(op, x, keys, result, dim, mask, y, first_key, if_empty, &
          skip_nan, ddof, threads, stat, errmsg) bind(c)
        import
        integer(c_int), value :: op
        type(*), intent(in) :: x(..), keys(..)
        type(*), intent(inout) :: result(..)
        integer(c_int), intent(in), optional :: dim, first_key, ddof, threads
        type(*), intent(in), optional :: mask(..), y(..), if_empty(..), skip_nan(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(x=x, result=result, mask=mask, y=y, keys=keys)
    if (status == WF_OK) then
      call wf_fortran_reduce_by_key(op, x, keys, result, dim, mask, y, first_key, if_empty, &
          skip_nan, ddof, threads, stat, errmsg)
    else
      call fail(status, stat, errmsg)
    end if
  end subroutine

  ! wf_add, for an accumulator that has the shape of wf_reduce_by_key's result.
  subroutine wf_add_by_key(accumulator, x, keys, dim, mask, y, first_key, start, whole, skip_nan, &
      threads, stat, errmsg)
    type(wf_accumulator), intent(inout) :: accumulator
    type(*), intent(in) :: x(..), keys(..)
    integer(c_int), intent(in), optional :: dim, first_key, threads
    type(*), intent(in), optional :: mask(..), y(..), start(..), whole(..), skip_nan(..)
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_add_by_key(accumulator, x, keys, dim, mask, y, first_key, start, &
          whole, skip_nan, threads, stat, errmsg) bind(c)
        import
        type(wf_accumulator), intent(inout) :: accumulator
        type(*), intent(in) :: x(..), keys(..)
        integer(c_int), intent(in), optional :: dim, first_key, threads
        type(*), intent(in), optional :: mask(..), y(..), start(..), whole(..), skip_nan(..)
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(x=x, mask=mask, y=y, start=start, whole=whole, keys=keys)
    if (status == WF_OK) then
      call wf_fortran_add_by_key(accumulator, x, keys, dim, mask, y, first_key, start, whole, &
          skip_nan, threads, stat, errmsg)
    else
      call fail(status, stat, errmsg)
    end if
  end subroutine

  ! wf_result, where some groups may have no elements.
  subroutine wf_result_by_key(accumulator, op, result, if_empty, ddof, stat, errmsg)
    type(wf_accumulator), intent(in) :: accumulator
    integer(c_int), value :: op
    type(*), intent(inout) :: result(..)
    type(*), intent(in), optional :: if_empty(..)
    integer(c_int), intent(in), optional :: ddof
    integer(c_int), intent(out), optional :: stat
    character(kind=c_char, len=*), intent(inout), optional :: errmsg
    integer(c_int) :: status
    interface
      subroutine wf_fortran_result_by_key(accumulator, op, result, if_empty, ddof, stat, errmsg) &
          bind(c)
        import
        type(wf_accumulator), intent(in) :: accumulator
        integer(c_int), value :: op
        type(*), intent(inout) :: result(..)
        type(*), intent(in), optional :: if_empty(..)
        integer(c_int), intent(in), optional :: ddof
        integer(c_int), intent(out), optional :: stat
        type(*), intent(inout), optional :: errmsg(..)
      end subroutine
    end interface

    status = wf_fortran_check_spans(result=result)
    if (status == WF_OK) then
      call wf_fortran_result_by_key(accumulator, op, result, if_empty, ddof, stat, errmsg)
    else
      call fail(status, stat, errmsg)
    end if
  end subroutine
end module

! How the C side ends the program.
subroutine wf_fortran_stop(text, length) bind(c, name="wf_fortran_stop")
  use, intrinsic :: iso_c_binding, only: c_char, c_int
  implicit none
  integer(c_int), value :: length
  character(kind=c_char), intent(in) :: text(length)
  character(len=length) :: message

  message = transfer(text, message)
  error stop "warpfold: " // message
end subroutine
