! A square drumhead after a strike: the wave equation, with differences of a chosen order.
! Usage: drum [POINTS [STEPS]]
module membrane
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
contains

  ! Central weights of the second derivative, as many as there is room for.
  subroutine second_derivative(weight)
    real(dp), intent(out) :: weight(0:)
    real(dp) :: factor
    integer :: k, radius
    radius = ubound(weight, 1)
    factor = -2
    do k = 1, radius
      factor = -factor*(radius - k + 1)/(radius + k)
      weight(k) = factor/k**2
    end do
    weight(0) = -2*sum(weight(1:))
  end subroutine

  ! Overwrites the heights of the step before with those of the step after.
  subroutine advance(radius, weight, courant, now, other)
    integer, intent(in) :: radius
    real(dp), intent(in) :: weight(0:radius), courant, now(:, :)
    real(dp), intent(inout) :: other(:, :)
    real(dp) :: laplacian
    integer :: i, j, k
    do j = 1 + radius, size(now, 2) - radius
      do i = 1 + radius, size(now, 1) - radius
        laplacian = 2*weight(0)*now(i, j)
        do k = 1, radius
          laplacian = laplacian &
                      + weight(k)*(now(i - k, j) + now(i + k, j) + now(i, j - k) + now(i, j + k))
        end do
        other(i, j) = 2*now(i, j) - other(i, j) + courant**2*laplacian
      end do
    end do
  end subroutine
end module

program drum
  use membrane
  implicit none
  real(dp), allocatable :: weight(:), even(:, :), odd(:, :)
  real(dp) :: x, y
  integer :: n, steps, radius, i, j, step

  n = argument(1, 400)
  steps = argument(2, 4000)
  radius = min(4, n/8)
  if (radius < 1 .or. steps < 1) error stop 'usage: drum [POINTS [STEPS]], with at least 8 points'
  allocate (weight(0:radius), even(n, n))
  call second_derivative(weight)

  even = 0
  do j = 1 + radius, n - radius
    do i = 1 + radius, n - radius
      x = real(i, dp)/n - 0.4_dp
      y = real(j, dp)/n - 0.3_dp
      even(i, j) = 1/(1 + 400*(x**2 + y**2))**2
    end do
  end do
  odd = even

  do step = 1, steps, 2
    call advance(radius, weight, 0.4_dp, even, odd)
    call advance(radius, weight, 0.4_dp, odd, even)
  end do
  print '(a, es24.16, a, es24.16)', 'height at the centre:', even(n/2, n/2), ', highest:', maxval(even)

contains

  integer function argument(position, otherwise)
    integer, intent(in) :: position, otherwise
    character(32) :: text
    integer :: status
    argument = otherwise
    if (command_argument_count() < position) return
    call get_command_argument(position, text)
    read (text, *, iostat=status) argument
    if (status /= 0) argument = 0
  end function
end program
