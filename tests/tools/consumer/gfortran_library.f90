! A library for gfortran to compile, with the kinds of declaration that loopswap translates, and
! some that it must refuse. It has the name of one of MPI's modules, since no others are translated.
module mpi_ext
  use iso_c_binding, only: c_int
  implicit none
  type, bind(c) :: handle
    integer(c_int) :: id
  end type
  type(handle), parameter :: first = handle(1)
  real(8), parameter :: third = -1 / 3d0
  real, parameter :: least = tiny(1.0)
  character(*), parameter :: motto = "it's"
  integer :: calls = 0
  interface operator(<)
    module procedure precedes
  end interface
  interface operator(.plus.)
    module procedure shifted
  end interface
  interface assignment(=)
    module procedure from_integer
  end interface
  interface total
    module procedure total_of_two, total_of_array
  end interface
  interface
    subroutine clear(values)
      real :: values(:)
    end subroutine
  end interface
  private :: precedes, total_of_two, total_of_array
contains
  logical function precedes(a, b)
    type(handle), intent(in) :: a, b
    precedes = a%id < b%id
  end function
  integer function shifted(a, by)
    type(handle), intent(in) :: a
    integer, intent(in) :: by
    shifted = a%id + by
  end function
  subroutine from_integer(a, id)
    type(handle), intent(out) :: a
    integer, intent(in) :: id
    a%id = id
  end subroutine
  real function total_of_two(a, b)
    real, value :: a, b
    total_of_two = a + b
  end function
  real function total_of_array(values)
    real :: values(:)
    total_of_array = sum(values)
  end function
  function measured(text, other) result(answer)
    character(*) :: text
    character(*), optional :: other
    character(3) :: answer
    calls = calls + 1
    answer = text(1:1) // achar(48 + len(text)) // '-'
    if (present(other)) answer(3:3) = achar(48 + len(other))
  end function
end module

subroutine clear(values)
  real :: values(:)
  values = 0
end subroutine
