! A timer that is switched on between calls and by a warning within one, a warning that some calls
! give often, and one whose condition reads what an earlier iteration has stored.
module state
  implicit none
  integer, parameter :: n = 96
  logical :: timing
  integer :: ticks
  real(8) :: field(n, n), source(n, n)
contains
  subroutine tick(j)
    integer, intent(in) :: j
    ticks = ticks + 1
    if (mod(ticks, 50) == 1) print '(a,i0,z17)', 'tick ', j, sum(field)
  end subroutine

  subroutine kernel(m)
    integer, intent(in) :: m
    integer :: i, j
    do j = 1, m
      if (timing) call tick(j)
      do i = 1, m
        field(i, j) = (field(i, j) + 1) / (2 + abs(source(j, i)))
        if (source(j, i) < 0) then
          print '(a,2i4,z17)', 'negative', i, j, field(i, j) + field(m, m)
          timing = i == m
        end if
      end do
    end do
    do j = 2, m
      if (field(1, j - 1) > 100) print '(a,i4)', 'large', j
      do i = 1, m
        field(i, j) = field(i, j) / 3 + source(i, j)
      end do
    end do
  end subroutine
end module

program main
  use state
  implicit none
  integer, volatile :: hidden = n
  integer :: round
  ticks = 0
  field = 0
  do round = 1, 24
    timing = round == 9 .or. round == 10
    source = 0.25d0
    if (round == 12) source(1, 1) = -1
    if (round == 14) source(n, n) = -1
    if (round == 16) source(40, n) = -1
    if (round >= 18 .and. round <= 20) source(::9, ::7) = -1
    if (round == 22) source(1, 50) = 200
    call kernel(hidden)
    print '(z17)', sum(field)
  end do
end program
