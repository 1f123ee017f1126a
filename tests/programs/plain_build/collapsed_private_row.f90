! One stencil four ways under OpenMP (-fopenmp): with or without collapse, with or without a private row.
! Each must get variants, and give the plain result.
subroutine simple(a, b, n1, n2, n3)
  integer :: n1, n2, n3, i, j, k
  real(8) :: a(n1, n2, n3), b(n1, n2, n3)
  !$omp parallel do ! tuned
  do k = 2, n3 - 1
    do j = 2, n2 - 1
      do i = 1, n1
        b(i, j, k) = a(i, j - 1, k) + a(i, j, k + 1)
      end do
    end do
  end do
end
subroutine collapsed(a, b, n1, n2, n3)
  integer :: n1, n2, n3, i, j, k
  real(8) :: a(n1, n2, n3), b(n1, n2, n3)
  !$omp parallel do collapse(2) ! tuned
  do k = 2, n3 - 1
    do j = 2, n2 - 1
      do i = 1, n1
        b(i, j, k) = a(i, j - 1, k) + a(i, j, k + 1)
      end do
    end do
  end do
end
subroutine row(a, b, n1, n2, n3)
  integer :: n1, n2, n3, i, j, k
  real(8) :: a(n1, n2, n3), b(n1, n2, n3), t(200)
  !$omp parallel do private(t) ! tuned
  do k = 2, n3 - 1
    do j = 2, n2 - 1
      do i = 1, n1
        t(i) = a(i, j - 1, k) + a(i, j, k + 1)
      end do
      do i = 2, n1
        b(i, j, k) = t(i - 1) + t(i)
      end do
    end do
  end do
end
subroutine row_collapsed(a, b, n1, n2, n3)
  integer :: n1, n2, n3, i, j, k
  real(8) :: a(n1, n2, n3), b(n1, n2, n3), t(200)
  !$omp parallel do private(t) collapse(2) ! tuned
  do k = 2, n3 - 1
    do j = 2, n2 - 1
      do i = 1, n1
        t(i) = a(i, j - 1, k) + a(i, j, k + 1)
      end do
      do i = 2, n1
        b(i, j, k) = t(i - 1) + t(i)
      end do
    end do
  end do
end
program p
  real(8), allocatable :: a(:, :, :), b(:, :, :)
  integer, volatile :: m
  m = 64; n = m
  allocate(a(n, n, n), b(n, n, n)); a = 1; b = 0
  do it = 1, 40
    call simple(a, b, n, n, n); call collapsed(a, b, n, n, n)
    call row(a, b, n, n, n); call row_collapsed(a, b, n, n, n)
  end do
  print *, sum(b)
end
