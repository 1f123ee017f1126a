! harness.h for Fortran.
#define JOIN_(name, build) name##_##build
#define JOIN(name, build) JOIN_(name, build)
#define harness JOIN(shared, BUILD)
module harness
  use iso_c_binding, only: c_ptr, c_f_pointer
  type, bind(c) :: call_t
    type(c_ptr) :: arrays(8)
    integer(8) :: sizes(4)
    real(8) :: factor
    real(8) :: reals(32)
    integer(8) :: integers(32)
    integer(4) :: thread
  end type
  interface
    subroutine opaque() bind(c)
    end subroutine
    subroutine report(code) bind(c)
      integer(8), value :: code
    end subroutine
    subroutine fail() bind(c)
    end subroutine
  end interface
end module
