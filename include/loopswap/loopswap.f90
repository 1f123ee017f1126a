! loopswap.h for Fortran. Module files are particular to a compiler, so compile this file with the
! application. Every function returns a status.
module loopswap
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: loopswap_configure, loopswap_pause, loopswap_resume, loopswap_freeze
  public :: loopswap_wait_settled, loopswap_pin, loopswap_mark_phase, loopswap_flush_trace
  public :: loopswap_last_error, loopswap_mpi_share

  integer(c_int), parameter, public :: LOOPSWAP_OK = 0, LOOPSWAP_BAD_ARGUMENT = 1, &
    LOOPSWAP_WRONG_ORDER = 2, LOOPSWAP_STOPPED = 3, LOOPSWAP_TIMED_OUT = 4, LOOPSWAP_FAILED = 5

  interface
    integer(c_int) function loopswap_pause() bind(c)
      import
    end function
    integer(c_int) function loopswap_resume() bind(c)
      import
    end function
    integer(c_int) function loopswap_freeze() bind(c)
      import
    end function
    integer(c_int) function loopswap_flush_trace() bind(c)
      import
    end function
    integer(c_int) function loopswap_wait_settled(seconds) bind(c)
      import
      real(c_double), value :: seconds
    end function
    ! Needs -lloopswap-mpi. With mpi_f08, pass communicator%mpi_val.
    integer(c_int) function loopswap_mpi_share(communicator) bind(c, name="loopswap_mpi_share_f")
      import
      integer(c_int), value :: communicator
    end function

    integer(c_int) function c_configure(name, setting) bind(c, name="loopswap_configure")
      import
      character(kind=c_char), intent(in) :: name(*), setting(*)
    end function
    integer(c_int) function c_pin(kernel, line, schedule) bind(c, name="loopswap_pin")
      import
      character(kind=c_char), intent(in) :: kernel(*), schedule(*)
      integer(c_int32_t), value :: line
    end function
    integer(c_int) function c_mark_phase(name) bind(c, name="loopswap_mark_phase")
      import
      character(kind=c_char), intent(in) :: name(*)
    end function
    type(c_ptr) function c_last_error() bind(c, name="loopswap_last_error")
      import
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  integer(c_int) function loopswap_configure(name, setting)
    character(*), intent(in) :: name, setting
    loopswap_configure = c_configure(trim(name) // c_null_char, trim(setting) // c_null_char)
  end function

  integer(c_int) function loopswap_pin(kernel, line, schedule)
    character(*), intent(in) :: kernel, schedule
    integer, intent(in) :: line
    loopswap_pin = c_pin(trim(kernel) // c_null_char, int(line, c_int32_t), schedule // c_null_char)
  end function

  integer(c_int) function loopswap_mark_phase(name)
    character(*), intent(in) :: name
    loopswap_mark_phase = c_mark_phase(trim(name) // c_null_char)
  end function

  function loopswap_last_error() result(text)
    character(:), allocatable :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(c_last_error(), letters, [c_strlen(c_last_error())])
    allocate(character(size(letters)) :: text)
    text = transfer(letters, text)
  end function

end module
