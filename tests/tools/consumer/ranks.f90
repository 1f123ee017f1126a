program ranks
  use loopswap
  implicit none
  include "mpif.h"
  integer, parameter :: n = 40
  real(8) :: a(n, n), b(n, n), total
  integer :: step, problem

  call mpi_init(problem)
  a = reshape([(step, step = 1, n * n)], [n, n])
  b = 0
  do step = 1, 4
    call accumulate(n, a, b)
  end do
  if (loopswap_mpi_share(MPI_COMM_WORLD) /= LOOPSWAP_OK) error stop loopswap_last_error()
  call mpi_allreduce(sum(b(:, 1)), total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, problem)
  print *, total
  call mpi_finalize(problem)
contains
  subroutine accumulate(n, a, b)
    integer, intent(in) :: n
    real(8), intent(in) :: a(n, n)
    real(8), intent(inout) :: b(n, n)
    integer :: i, j
    do i = 1, n
      do j = 1, n
        b(i, j) = b(i, j) + a(j, i)
      end do
    end do
  end subroutine
end program
