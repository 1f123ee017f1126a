! Minima and maxima as Fortran spells them, on data with NaNs, zeros of both signs and ties.
! ../constructs_test.cpp explains the "expect:" comments.
module extremes
  implicit none
contains
  subroutine k_min_of_several(n, a, b, least)
    integer :: n, i, j
    real(8) :: a(n, 3), b(n, 3), least
    do j = 1, 3 ! expect: region vectorized
      do i = 1, n
        least = min(least, a(i, j), b(i, j), 2 * a(i, j) + b(i, j))
      end do
    end do
  end subroutine

  subroutine k_both_ends(n, a, b, least, most)
    integer :: n, i
    real(8) :: a(n), b(n), least, most
    do i = 1, n ! expect: region vectorized
      if (b(i) /= 1) least = min(a(i), least)
      most = max(a(i), most, b(i))
    end do
  end subroutine

  subroutine k_one_after_another(n, a, b, least)
    integer :: n, i
    real(8) :: a(n), b(n), least
    do i = 1, n ! expect: region vectorized
      least = min(least, a(i))
      least = min(least, b(i))
    end do
  end subroutine

  subroutine k_largest_change(n, a, b, change)
    integer :: n, i
    real(8) :: a(n), b(n), change, most
    most = 0
    do i = 1, n ! expect: region vectorized
      most = max(most, abs(a(i) - b(i)))
      a(i) = b(i)
    end do
    change = most
  end subroutine

  subroutine k_intrinsics(n, a, b, found)
    integer :: n
    real(8) :: a(n), b(n, 3), found(7)
    found(1) = maxval(a) ! expect: region vectorized
    found(2) = minval(b) ! expect: region vectorized
    found(3) = maxloc(a, 1) ! expect: region vectorized
    found(4:5) = minloc(b) ! expect: region vectorized
    found(6) = minval(a, mask=b(:, 1) > 0) ! expect: region vectorized
    found(7) = maxval(b, mask=b < 0) ! expect: region vectorized
  end subroutine
end module

program main
  use extremes
  use ieee_arithmetic
  implicit none
  integer, volatile :: n
  real(8) :: a(150, 3), b(150, 3), found(12)
  integer :: round
  n = 150
  do round = 0, 59
    call fill(a, round)
    call fill(b, round + 6)
    found = merge(ieee_value(1d0, ieee_quiet_nan), 0.5d0, mod(round, 7) == 0)
    call k_min_of_several(n, a, b, found(1))
    call k_both_ends(n, a, b, found(2), found(3))
    call k_one_after_another(n, a, b, found(4))
    call k_intrinsics(n, a, b, found(6:))
    call k_largest_change(n, a, b, found(5))
    print '(12es25.16e3)', found
  end do
contains
  subroutine fill(x, round)
    real(8) :: x(450), nan
    integer :: round, i, draw
    nan = ieee_value(1d0, ieee_quiet_nan)
    do i = 1, size(x)
      draw = mod((i * i + round * 7) * 31 + i * round, 101)
      select case (mod(round, 6))
      case (0); x(i) = draw - 50
      case (1); x(i) = merge(nan, draw / 8d0, draw < 4 .or. i == 1)
      case (2); x(i) = sign(merge(0d0, 1d0, draw < 30), merge(-1d0, 1d0, draw < 15))
      case (3); x(i) = -sign(merge(0d0, 1d0, draw < 30), merge(-1d0, 1d0, draw < 15))
      case (4); x(i) = merge(nan, real(-i, 8), i == 450 - round / 6)
      case (5); x(i) = merge(nan, real(i / 3, 8), i < 10 * round)
      end select
    end do
  end subroutine
end program
