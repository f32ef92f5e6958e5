! Fortran's intrinsics are the reference, on data whose sums they get exactly.
program test_serial
  use, intrinsic :: ieee_arithmetic, only: ieee_quiet_nan, ieee_value
  use, intrinsic :: iso_fortran_env, only: int8, int16, int32, int64, real32, real64
  use cases
  use warpfold
  implicit none
  save ! so that passing a case needs no executable stack
  real(real64) :: a(6, 5, 4), total
  integer :: i

  a = reshape([(mod(i * 37, 23) - 9, i = 1, size(a))], shape(a))
  if (command_argument_count() > 0) call wf_sum(a(:, :, 1), total, dim=3)
  call run("every_kind_is_exact", kinds)
  call run("masks_of_any_kind_apply", masks)
  call run("dim_follows_the_intrinsics", dims)
  call run("locations_count_from_one", locations)
  call run("accumulators_take_pieces", accumulators)
  call run("a_list_of_operations_may_be_as_long_as_a_set", long_lists)
  call run("awkward_arrays_are_read_rightly", awkward)
  call run("mistakes_set_stat_and_errmsg", mistakes)

contains

  subroutine kinds()
    real(real32) :: single
    integer(int64) :: long

    call wf_sum([1d300, 1d0, -1d300], total)
    call wf_sum([1e30, 2.0, -1e30], single)
    call check(total == 1 .and. single == 2, "reals")
    call wf_sum([100_int8, 100_int8], long)
    call check(long == 200, "int8")
    call wf_sum([30000_int16, 30000_int16], long)
    call check(long == 60000, "int16")
    call wf_sum([huge(1_int32), 1_int32], long)
    call check(long == 2_int64**31, "int32")
    call wf_sum([huge(long), 5_int64, -huge(long)], long)
    call check(long == 5, "int64")
    call wf_reduce(WF_OP_DOT, a, total, y=real(a, real32), threads=2)
    call check(total == sum(a * a), "dot")
    call wf_reduce(WF_OP_VAR, [1, 2, 3], total, ddof=1)
    call check(total == 1, "ddof")
    call wf_sum([1d0, ieee_value(total, ieee_quiet_nan)], total, skip_nan=.true.)
    call check(total == 1, "skip_nan")
  end subroutine

  subroutine masks()
    call wf_sum(a, total, mask=a > 0)
    call check(total == sum(a, mask=a > 0), "default")
    call wf_sum(a, total, mask=logical(a > 1, int8))
    call check(total == sum(a, mask=a > 1), "1 byte")
    call wf_sum(a, total, mask=logical(a > 2, int64))
    call check(total == sum(a, mask=a > 2), "8 bytes")
    call wf_sum(a, total, mask=.false.)
    call check(total == 0, "a scalar")
  end subroutine

  subroutine dims()
    real(real64) :: first(5, 4), padded(0:7, 4)

    call wf_sum(a, first, dim=1, mask=a > 0)
    call check(all(first == sum(a, dim=1, mask=a > 0)), "dim=1")
    padded = -1
    call wf_reduce(WF_OP_MAX, a, padded(1:6, :), dim=2)
    call check(all(padded(1:6, :) == maxval(a, dim=2)), "into a section")
    call check(all(padded(0:7:7, :) == -1), "around the section")
    call wf_sum(a(:, 1, 1), total, dim=1)
    call check(total == sum(a(:, 1, 1)), "of a vector")
  end subroutine

  subroutine locations()
    integer :: at(3), along(6, 4), position

    call wf_reduce(WF_OP_ARGMAX, a(2:, :, 2:), at)
    call check(all(at == maxloc(a(2:, :, 2:))), "subscripts")
    call wf_reduce(WF_OP_ARGMIN, a, position, mask=a > 0)
    call check(position == findloc(reshape(a, [size(a)]), 1d0, dim=1), "a position")
    call wf_reduce(WF_OP_ARGMIN, a, along, dim=2)
    call check(all(along == minloc(a, dim=2)), "along a dimension")
  end subroutine

  subroutine accumulators()
    type(wf_accumulator) :: stats, other, lines
    real(real64) :: sums(6, 4)
    integer :: at(3), along(6, 4)

    call wf_create(stats, [WF_OP_SUM, WF_OP_ARGMAX])
    call wf_create(other, [WF_OP_SUM, WF_OP_ARGMAX])
    call wf_add(stats, a(4:, :, :), start=[4, 1, 1], whole=shape(a))
    call wf_add(other, a(:3, :, :), start=[1, 1, 1], whole=shape(a, int64))
    call wf_merge(stats, other)
    call wf_result(stats, WF_OP_SUM, total)
    call wf_result(stats, WF_OP_ARGMAX, at, whole=shape(a))
    call check(total == sum(a) .and. all(at == maxloc(a)), "placed pieces")
    call wf_reset(stats)
    call wf_result(stats, WF_OP_COUNT, i)
    call check(i == 0, "a reset")

    call wf_create(lines, [WF_OP_SUM, WF_OP_ARGMIN], shape=[6, 4])
    call wf_add(lines, a(:, 3:, :), dim=2, start=[1, 3, 1], whole=shape(a))
    call wf_add(lines, a(:, :2, :), dim=2, start=[1, 1, 1], whole=shape(a))
    call wf_result(lines, WF_OP_SUM, sums)
    call wf_result(lines, WF_OP_ARGMIN, along)
    call check(all(sums == sum(a, dim=2)) .and. all(along == minloc(a, dim=2)), "a shape")
    call wf_destroy(stats)
    call wf_destroy(other)
    call wf_destroy(lines)
    call wf_destroy(lines)
  end subroutine

  subroutine long_lists()
    type(wf_accumulator) :: stats
    integer(int8) :: ops(33)

    ops = int(WF_OP_SUM, int8)
    ops(32) = int(WF_OP_MAX, int8)
    call wf_create(stats, ops, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "at most 32")
    call wf_create(stats, ops(:32))
    call wf_add(stats, a)
    call wf_result(stats, WF_OP_MAX, total)
    call check(total == maxval(a), "the 32nd")
    call wf_destroy(stats)
    call wf_create(stats, [WF_OP_SUM, 32 + WF_OP_SUM], stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "ops(2) is not an operation")
    call wf_create(stats, WF_OP_SUM, shape=-1_int16, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "negative extent")
    call wf_create(stats, 1.0, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "ops must be an integer")
  end subroutine

  subroutine awkward()
    type cell
      integer :: tag
      real(real64) :: depth
    end type
    type(cell), target :: cells(3)
    real(real64), pointer :: depths(:)
    real(real64), allocatable :: none(:, :)

    cells = [cell(1, 10), cell(2, 20), cell(3, 40)]
    call wf_sum(cells%depth, total)
    call check(total == 70, "a component")
    depths => cells%depth
    call wf_sum(depths, total)
    call check(total == 70, "a pointer to a component")
    do i = 0, 3
      total = -1
      allocate (none(3, 5:4 - i))
      call wf_sum(none, total, stat=stat, errmsg=message)
      if (i == 1 .and. stat /= WF_OK) then
        call check_refused(WF_ERROR_ARGUMENT, "n:n-2")
      else
        call check(stat == WF_OK .and. total == 0, "crossed bounds")
      end if
      deallocate (none)
    end do
    call assumed_size(a)
  end subroutine

  subroutine assumed_size(x)
    real(real64), intent(in) :: x(6, *)

    call wf_sum(x, total, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "no known size")
  end subroutine

  subroutine mistakes()
    type(wf_accumulator) :: stats
    real(real64) :: wrong(4, 5)
    integer(int8) :: small
    integer :: at(3)
    character(len=6) :: short

    total = -1
    call wf_sum([(1.0, 2.0)], total, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "x must be real32")
    call wf_sum(a, total, mask=a(:, :, 1) > 0, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "mask must have the shape")
    call wf_sum(a, total, mask=a, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "mask must be logical")
    call wf_sum(a, wrong, dim=1, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "dimension 1 of result has the extent 4")
    call wf_sum([100, 100], small, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_OVERFLOW, "does not fit")
    call wf_reduce(WF_OP_ARGMAX, [(i, i = 1, 128)], small, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_OVERFLOW, "the location 128")
    call wf_reduce(WF_OP_ARGMIN, a, total, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "the result of argmin must be an integer")
    call wf_reduce(32 + WF_OP_ARGMIN, a, total, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "43 is not an operation")
    call wf_reduce(WF_OP_MIN, a, total, mask=.false., stat=stat, errmsg=message)
    call check_refused(WF_ERROR_EMPTY, "no elements")
    call wf_add(stats, a, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "has not been created")
    call wf_create(stats, WF_OP_ARGMAX)
    call wf_add(stats, a, start=[0, 1, 1], whole=shape(a), stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "outside the whole")
    call wf_result(stats, WF_OP_ARGMAX, at, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "needs whole=")
    call wf_destroy(stats)
    call wf_sum(a, total, dim=0, stat=stat, errmsg=short)
    call check(short == "dim is" .and. total == -1, "a short errmsg")
    call wf_sum(a, total, stat=stat, errmsg=short)
    call check(stat == WF_OK .and. short == "dim is", "success leaves errmsg alone")
  end subroutine
end program
