! Array statements and array-valued functions. A comment marks the first loop of each run or region
! that the test asks about.
module fields
  implicit none
contains
  pure function across(f) result(g)
    real(8), intent(in) :: f(:, :)
    real(8) :: g(size(f, 1), size(f, 2))
    integer :: n
    n = size(f, 2)
    g(:, 1) = 0 ! window
    g(:, n) = 0
    g(:, 2:n - 1) = f(:, :n - 2) - f(:, 3:)
  end function

  subroutine k_operator(a)
    real(8), intent(inout) :: a(:, :)
    a = a + 0.25d0 * across(a)
  end subroutine

  subroutine k_statements(n, a, b, total)
    integer, intent(in) :: n
    real(8), intent(inout) :: a(n), b(n)
    real(8), intent(out) :: total
    real(8), allocatable :: both(:)
    allocate(both(n))
    both(:) = a * b ! fused
    where (both < 0.25d0) a = both
    total = sum(both) + dot_product(a, b)
  end subroutine

  subroutine k_relax(old, new, change)
    real(8), intent(inout) :: old(:, :), new(:, :)
    real(8), intent(out) :: change
    integer :: step, n
    n = size(old, 2)
    do step = 1, 4 ! whole
      new(:, 2:n - 1) = 0.5d0 * (old(:, :n - 2) + old(:, 3:))
      change = maxval(abs(new - old))
      old = new
      if (change < 1d-9) exit
    end do
  end subroutine
end module

program main
  use fields
  implicit none
  integer, volatile :: n = 44
  real(8), allocatable :: a(:, :), b(:, :)
  real(8) :: total, change
  integer :: round, i
  do round = 1, 15
    a = reshape([(mod(i * round, 101) / 97d0, i = 1, n * n)], [n, n])
    b = 1 - a
    call k_operator(a)
    call k_statements(n * n, a, b, total)
    call k_relax(a, b, change)
    print '(3z17)', total, change, iparity(transfer(a, [0_8]))
  end do
end program
