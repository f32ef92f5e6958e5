! The reference is Fortran's intrinsics with a mask for each key, on data that they sum exactly.
program test_keys
  use, intrinsic :: iso_fortran_env, only: int8, int16, int64, real32, real64
  use cases
  use warpfold
  implicit none
  save ! so that passing a case needs no executable stack
  real(real64) :: a(6, 5), totals(3)
  integer :: region(6, 5), i

  a = reshape([(mod(i * 37, 23) - 9, i = 1, size(a))], shape(a))
  region = reshape([(mod(mod(i * i, 7), 3) + 1, i = 1, size(a))], shape(a))
  call run("each_result_is_of_its_key", whole_arrays)
  call run("keys_lie_along_dim", dims)
  call run("keys_have_any_kind_and_start", kinds)
  call run("empty_groups_take_if_empty", empty_groups)
  call run("adding_rounds_once", adding)
  call run("tiles_give_the_locations_in_the_whole", tiles)
  call run("mistakes_set_stat_and_errmsg", mistakes)

contains

  subroutine whole_arrays()
    call wf_sum_by_key([1d100, 2d0, 1d0, -1d100, 3d0], [1, 3, 1, 1, 3], totals)
    call check(all(totals == [1, 0, 5]), "cancellation")
    call wf_sum_by_key(a, region, totals, mask=a > 0)
    call check(all(totals == [(sum(a, region == i .and. a > 0), i = 1, 3)]), "a mask")
    call wf_reduce_by_key(WF_OP_DOT, a(6:1:-2, 2:), region(6:1:-2, 2:), totals, y=a(6:1:-2, 2:))
    call check(all(totals == [(sum(a(2::2, 2:)**2, region(2::2, 2:) == i), i = 1, 3)]), "sections")
    call wf_sum_by_key(a(:, 2:1), region(:, 2:1), totals)
    call check(all(totals == 0), "no elements")
  end subroutine

  subroutine dims()
    real(real32) :: rows(2, 5)
    integer :: at(6, 2)

    call wf_sum_by_key(a, [1, 2, 2, 1, 2, 2], rows, dim=1)
    call check(all(rows(1, :) == a(1, :) + a(4, :)) .and. all(sum(rows, 1) == sum(a, 1)), "rows")
    call wf_reduce_by_key(WF_OP_ARGMAX, a, [2, 1, 1, 1, 1], at, dim=2)
    call check(all(at(:, 1) == maxloc(a(:, 2:), 2) + 1) .and. all(at(:, 2) == 1), "columns")
  end subroutine

  subroutine kinds()
    integer(int64), allocatable :: counts(:)

    call wf_sum_by_key([1, 2, 4], int([-1, 1, -1], int8), totals, first_key=-1)
    call check(all(totals == [5, 0, 2]), "int8 from -1")
    call wf_sum_by_key([1, 2, 4], int([0, 0, 2], int16), totals, first_key=0)
    call check(all(totals == [3, 0, 4]), "int16 from 0")
    do i = 2**16, 2**16 + 1
      allocate(counts(i))
      call wf_reduce_by_key(WF_OP_COUNT, [1, 2], int([i, i], int64), counts)
      call check(counts(i) == 2 .and. sum(counts) == 2, "the last of many groups")
      deallocate(counts)
    end do
  end subroutine

  subroutine empty_groups()
    integer(int8) :: at(3)

    call wf_reduce_by_key(WF_OP_MIN, [4.0, 2.0], [1, 3], totals, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_EMPTY, "no elements")
    call wf_reduce_by_key(WF_OP_MIN, [4.0, 2.0], [1, 3], totals, if_empty=-1)
    call check(all(totals == [4, -1, 2]), "a minimum")
    call wf_reduce_by_key(WF_OP_ARGMIN, [4.0, 2.0], [1, 3], at, if_empty=0)
    call check(all(at == [1, 0, 2]), "a location")
    call wf_reduce_by_key(WF_OP_ARGMIN, [4.0], [1], at, if_empty=300, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "if_empty")
  end subroutine

  subroutine adding()
    real(real32) :: single(4)
    integer(int8) :: short(2)

    single = [1e-30, 0.0, 0.0, 7.0]
    call wf_sum_by_key([2.0**24, 1.0], [1, 1], single(1:2), add=.true.)
    call wf_sum_by_key([2.0**24, 1.0], [1, 1], single(2::2), add=.true.)
    call check(all(single == [2.0**24 + 2, 2.0**24, 0.0, 7.0]), "a tie that the old value decides")
    call wf_sum_by_key([1.0, 1.0], [4, 5], single, add=.true., stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "position 2 is 5, but keys run from 1 to 4")
    short = [1_int8, 127_int8]
    call wf_sum_by_key([1, 1], [1, 2], short, add=.true., stat=stat, errmsg=message)
    call check_refused(WF_ERROR_OVERFLOW, "overflow")
    call check(single(4) == 7 .and. all(short == [1, 127]), "failures leave the old values")
  end subroutine

  subroutine tiles()
    type(wf_accumulator) :: states(2)
    integer :: at(4), expected(4), row, column

    call wf_create(states(1), [WF_OP_SUM, WF_OP_ARGMAX], shape=4)
    call wf_create(states(2), WF_OP_SUM, shape=3)
    do column = 4, 1, -3
      do row = 4, 1, -3
        associate (x => a(row:row + 2, column:min(column + 2, 5)), &
            keys => region(row:row + 2, column:min(column + 2, 5)))
          do i = 1, 2
            call wf_add_by_key(states(i), x, keys, mask=x < 9, start=[row, column], whole=shape(a))
          end do
        end associate
      end do
    end do
    call wf_result_by_key(states(1), WF_OP_ARGMAX, at, if_empty=0)
    expected = [(maxloc(pack(a, .true.), pack(region == i .and. a < 9, .true.)), i = 1, 4)]
    call check(all(at == expected), "locations")
    call wf_result(states(2), WF_OP_SUM, totals)
    call check(all(totals == [(sum(a, region == i .and. a < 9), i = 1, 3)]), "sums")
    call wf_add_by_key(states(2), a, region(:, 1), dim=1, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "the accumulator has rank 1")
    call wf_destroy(states)
    call wf_add_by_key(states(1), a, region, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "not been created")
  end subroutine

  subroutine mistakes()
    real(real64) :: table(3, 5)

    call wf_sum_by_key(a, region + 1, totals, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "position 3 is 4")
    call wf_sum_by_key(a, a, totals, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "keys must be integers")
    call wf_sum_by_key(a, region(:, 1), totals, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "keys must have the shape of x")
    call wf_sum_by_key(a, region(1, :), table, dim=1, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "a vector of 6")
    call wf_sum_by_key(a, region(1, :), table, dim=2, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "dimension 1 of result")
    call wf_sum_by_key(a, region, table, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "result has rank 2")
    call wf_sum_by_key(a, region, totals, add=1, stat=stat, errmsg=message)
    call check_refused(WF_ERROR_ARGUMENT, "add must be a logical")
  end subroutine
end program
