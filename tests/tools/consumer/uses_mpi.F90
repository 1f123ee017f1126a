! Calls MPI through the binding that MPI_HEADER, MPI_MODULE or MPI_2008 selects, in each way that
! could differ between two compilers: buffers, sentinels, strings, results and callbacks.
module binding
#if defined(MPI_2008)
  use mpi_f08
#define HANDLE(kind) type(kind)
#elif defined(MPI_MODULE)
  use mpi
#define HANDLE(kind) integer
#else
  include 'mpif.h'
#define HANDLE(kind) integer
#endif
end module

subroutine add_transposed(n, a, b)
  integer, intent(in) :: n
  real(8), intent(in) :: a(n, n)
  real(8), intent(inout) :: b(n, n)
  do i = 1, n
    do j = 1, n
      b(i, j) = b(i, j) + a(j, i)
    end do
  end do
end subroutine

program uses_mpi
  use binding
  implicit none
  integer, parameter :: n = 40
  real(8) :: a(n, n), b(n, n), row(n), total
  character(MPI_MAX_OBJECT_NAME) :: name
  character(5) :: word
  integer :: rank, ranks, step, length, key, problem
  integer(MPI_ADDRESS_KIND) :: attribute
  logical :: found
  HANDLE(MPI_Comm) :: copy
  HANDLE(MPI_Request) :: request

  call MPI_Init(problem)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, problem)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, problem)
  a = reshape([(step + rank, step = 1, n * n)], [n, n])
  b = 0
  do step = 1, 4
    call add_transposed(n, a, b)
  end do

  call MPI_Irecv(row, n, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), 7, MPI_COMM_WORLD, request, problem)
  call MPI_Send(b(2, :), n, MPI_DOUBLE_PRECISION, mod(rank + 1, ranks), 7, MPI_COMM_WORLD, problem)
  call MPI_Wait(request, MPI_STATUS_IGNORE, problem)
  total = sum(row)
  call MPI_Allreduce(MPI_IN_PLACE, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, problem)
  word = merge('hello', 'other', rank == ranks - 1)
  call MPI_Bcast(word, 5, MPI_CHARACTER, ranks - 1, MPI_COMM_WORLD, problem)

  call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, key, 0_MPI_ADDRESS_KIND, problem)
  call MPI_Comm_set_attr(MPI_COMM_WORLD, key, 42_MPI_ADDRESS_KIND, problem)
  call MPI_Comm_dup(MPI_COMM_WORLD, copy, problem)
  call MPI_Comm_get_attr(copy, key, attribute, found, problem)
  call MPI_Comm_set_name(copy, 'second', problem)
  call MPI_Comm_get_name(copy, name, length, problem)
  call MPI_Sizeof(total, step, problem)
  if (rank == 0) print '(i0, 2(1x, a), 2(1x, i0), 4(1x, l1))', nint(total), word, name(:length), attribute, step, &
    found, request == MPI_REQUEST_NULL, copy /= MPI_COMM_WORLD, MPI_Wtick() > 0
#if defined(MPI_2008)
  call MPI_Finalize()
#else
  call MPI_Finalize(problem)
#endif
end program
