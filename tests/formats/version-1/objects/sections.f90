! The sizes and strides are in an array descriptor.
module sections
  use iso_c_binding
  implicit none
contains
  subroutine shift(a)
    real(c_double), intent(inout) :: a(:, :)
    integer :: i, j
    do i = 1, size(a, 1)
      do j = 1, size(a, 2)
        a(i, j) = a(i, j) + (i + 2 * j)
      end do
    end do
  end subroutine

  subroutine shift_odd_rows(n, a) bind(c)
    integer(c_int), value :: n
    real(c_double), intent(inout) :: a(n, n)
    call shift(a(1:n:2, :))
  end subroutine
end module
