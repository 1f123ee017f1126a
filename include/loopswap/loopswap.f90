! loopswap.h for Fortran 2008. Module files are particular to a compiler, so compile this file with
! the application. Every function returns a status, but for loopswap_last_error and loopswap_version.
module loopswap
  use, intrinsic :: iso_c_binding
  implicit none
  private
  public :: loopswap_last_error, loopswap_version
  public :: loopswap_configure, loopswap_pause, loopswap_resume, loopswap_freeze
  public :: loopswap_wait_settled, loopswap_pin, loopswap_mark_phase, loopswap_flush_trace
  public :: loopswap_list_regions, loopswap_list_variants, loopswap_on_swap, loopswap_swap_callback
  public :: loopswap_compile, loopswap_find_function, loopswap_release, loopswap_mpi_share

  integer(c_int), parameter, public :: LOOPSWAP_OK = 0, LOOPSWAP_BAD_ARGUMENT = 1, &
    LOOPSWAP_WRONG_ORDER = 2, LOOPSWAP_STOPPED = 3, LOOPSWAP_TIMED_OUT = 4, LOOPSWAP_FAILED = 5, &
    LOOPSWAP_COMPILE_ERROR = 6
  integer(c_int), parameter, public :: LOOPSWAP_LANGUAGE_C = 1, LOOPSWAP_LANGUAGE_LLVM = 2

  type, public :: loopswap_region_info
    character(:), allocatable :: kernel, file
    integer :: line, loop_depth
  end type

  type, public :: loopswap_misses
    character(:), allocatable :: level
    real(c_double) :: predicted, measured
  end type

  type, public :: loopswap_variant_info
    character(:), allocatable :: kernel, file, schedule, miss_source
    integer :: line, region, shape, variant, vector_width
    logical :: is_winner
    integer(c_int64_t) :: calls
    real(c_double) :: predicted_ns, median_ns
    type(loopswap_misses), allocatable :: misses(:)
  end type

  type, public :: loopswap_swap_info
    character(:), allocatable :: kernel, file, schedule
    integer :: line
    integer(c_int64_t) :: call
  end type

  type, public :: loopswap_module
    private
    type(c_ptr) :: handle = c_null_ptr
  end type

  abstract interface
    subroutine loopswap_swap_callback(swap)
      import
      type(loopswap_swap_info), intent(in) :: swap
    end subroutine
  end interface

  type, bind(c) :: c_region
    integer(c_size_t) :: size
    type(c_ptr) :: kernel, file
    integer(c_int32_t) :: line, loop_depth
  end type

  type, bind(c) :: c_misses
    type(c_ptr) :: level
    real(c_double) :: predicted, measured
  end type

  type, bind(c) :: c_variant
    integer(c_size_t) :: size
    type(c_ptr) :: kernel, file
    integer(c_int32_t) :: line, region, shape, variant
    type(c_ptr) :: schedule
    integer(c_int32_t) :: vector_width, is_winner
    integer(c_int64_t) :: calls
    real(c_double) :: predicted_ns, median_ns
    type(c_ptr) :: miss_source, misses
    integer(c_size_t) :: level_count
  end type

  type, bind(c) :: c_swap
    integer(c_size_t) :: size
    type(c_ptr) :: kernel, file
    integer(c_int32_t) :: line
    integer(c_int64_t) :: call
    type(c_ptr) :: schedule
  end type

  ! What the callbacks of one listing have gathered. The arrays have room to spare.
  type :: listing
    integer :: count = 0
    type(loopswap_region_info), allocatable :: regions(:)
    type(loopswap_variant_info), allocatable :: variants(:)
  end type

  procedure(loopswap_swap_callback), pointer :: swap_listener => null()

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

    type(c_ptr) function c_last_error() bind(c, name="loopswap_last_error")
      import
    end function
    type(c_ptr) function c_version() bind(c, name="loopswap_version")
      import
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
    integer(c_int) function c_list_regions(callback, user) bind(c, name="loopswap_list_regions")
      import
      type(c_funptr), value :: callback
      type(c_ptr), value :: user
    end function
    integer(c_int) function c_list_variants(callback, user) bind(c, name="loopswap_list_variants")
      import
      type(c_funptr), value :: callback
      type(c_ptr), value :: user
    end function
    integer(c_int) function c_on_swap(callback, user) bind(c, name="loopswap_on_swap")
      import
      type(c_funptr), value :: callback
      type(c_ptr), value :: user
    end function
    integer(c_int) function c_compile(language, code, bytes, options, handle) &
        bind(c, name="loopswap_compile")
      import
      integer(c_int), value :: language
      character(kind=c_char), intent(in) :: code(*), options(*)
      integer(c_size_t), value :: bytes
      type(c_ptr), intent(out) :: handle
    end function
    integer(c_int) function c_find_function(handle, name, signature, found) &
        bind(c, name="loopswap_find_function")
      import
      type(c_ptr), value :: handle, signature
      character(kind=c_char), intent(in) :: name(*)
      type(c_funptr), intent(out) :: found
    end function
    integer(c_int) function c_release(handle) bind(c, name="loopswap_release")
      import
      type(c_ptr), value :: handle
    end function
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  function loopswap_last_error() result(text)
    character(:), allocatable :: text
    call copy_text(c_last_error(), text)
  end function

  function loopswap_version() result(text)
    character(:), allocatable :: text
    call copy_text(c_version(), text)
  end function

  integer(c_int) function loopswap_configure(name, value)
    character(*), intent(in) :: name, value
    loopswap_configure = c_configure(trim(name) // c_null_char, trim(value) // c_null_char)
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

  integer(c_int) function loopswap_list_regions(regions)
    type(loopswap_region_info), allocatable, intent(out) :: regions(:)
    type(listing), target :: found
    allocate(found%regions(1))
    loopswap_list_regions = c_list_regions(c_funloc(add_region), c_loc(found))
    regions = found%regions(:found%count)
  end function

  integer(c_int) function loopswap_list_variants(variants)
    type(loopswap_variant_info), allocatable, intent(out) :: variants(:)
    type(listing), target :: found
    allocate(found%variants(1))
    loopswap_list_variants = c_list_variants(c_funloc(add_variant), c_loc(found))
    variants = found%variants(:found%count)
  end function

  ! Without `callback`, removes the earlier one. It runs on the runtime's thread, and must be a
  ! module or external procedure.
  integer(c_int) function loopswap_on_swap(callback)
    procedure(loopswap_swap_callback), optional :: callback
    loopswap_on_swap = c_on_swap(c_null_funptr, c_null_ptr)
    if (loopswap_on_swap /= LOOPSWAP_OK .or. .not. present(callback)) return
    swap_listener => callback
    loopswap_on_swap = c_on_swap(c_funloc(report_swap), c_null_ptr)
  end function

  integer(c_int) function loopswap_compile(language, code, module, options)
    integer(c_int), intent(in) :: language
    character(*), intent(in) :: code
    type(loopswap_module), intent(out) :: module
    character(*), intent(in), optional :: options
    character(:), allocatable :: words
    words = c_null_char
    if (present(options)) words = options // c_null_char
    loopswap_compile = c_compile(language, code, len(code, c_size_t), words, module%handle)
  end function

  ! Give `found` its interface with c_f_procpointer.
  integer(c_int) function loopswap_find_function(module, name, found, signature)
    type(loopswap_module), intent(in) :: module
    character(*), intent(in) :: name
    type(c_funptr), intent(out) :: found
    character(*), intent(in), optional :: signature
    character(kind=c_char), allocatable, target :: letters(:)
    type(c_ptr) :: wanted
    wanted = c_null_ptr
    if (present(signature)) then
      allocate(letters, source=transfer(signature // c_null_char, [c_null_char]))
      wanted = c_loc(letters)
    end if
    loopswap_find_function = c_find_function(module%handle, trim(name) // c_null_char, wanted, found)
  end function

  integer(c_int) function loopswap_release(module)
    type(loopswap_module), intent(inout) :: module
    loopswap_release = c_release(module%handle)
    module%handle = c_null_ptr
  end function

  ! Not a function, since gfortran keeps the length of such a result in static memory.
  recursive subroutine copy_text(from, text)
    type(c_ptr), intent(in) :: from
    character(:), allocatable, intent(out) :: text
    character(kind=c_char), pointer :: letters(:)
    call c_f_pointer(from, letters, [c_strlen(from)])
    allocate(character(size(letters)) :: text)
    if (len(text) > 0) text = transfer(letters, text)
  end subroutine

  subroutine add_region(from, user) bind(c, name="")
    type(c_region), intent(in) :: from
    type(c_ptr), value :: user
    type(listing), pointer :: found
    call c_f_pointer(user, found)
    if (found%count == size(found%regions)) found%regions = [found%regions, found%regions]
    found%count = found%count + 1
    associate (region => found%regions(found%count))
      call copy_text(from%kernel, region%kernel)
      call copy_text(from%file, region%file)
      region%line = from%line
      region%loop_depth = from%loop_depth
    end associate
  end subroutine

  subroutine add_variant(from, user) bind(c, name="")
    type(c_variant), intent(in) :: from
    type(c_ptr), value :: user
    type(listing), pointer :: found
    call c_f_pointer(user, found)
    if (found%count == size(found%variants)) found%variants = [found%variants, found%variants]
    found%count = found%count + 1
    call copy_variant(from, found%variants(found%count))
  end subroutine

  subroutine copy_variant(from, variant)
    type(c_variant), intent(in) :: from
    type(loopswap_variant_info), intent(out) :: variant
    type(c_misses), pointer :: misses(:)
    integer :: level
    call copy_text(from%kernel, variant%kernel)
    call copy_text(from%file, variant%file)
    call copy_text(from%schedule, variant%schedule)
    call copy_text(from%miss_source, variant%miss_source)
    variant%line = from%line
    variant%region = from%region
    variant%shape = from%shape
    variant%variant = from%variant
    variant%vector_width = from%vector_width
    variant%is_winner = from%is_winner /= 0
    variant%calls = from%calls
    variant%predicted_ns = from%predicted_ns
    variant%median_ns = from%median_ns
    allocate(variant%misses(from%level_count))
    if (from%level_count == 0) return
    call c_f_pointer(from%misses, misses, [from%level_count])
    do level = 1, size(misses)
      call copy_text(misses(level)%level, variant%misses(level)%level)
      variant%misses(level)%predicted = misses(level)%predicted
      variant%misses(level)%measured = misses(level)%measured
    end do
  end subroutine

  subroutine report_swap(from, user) bind(c, name="")
    type(c_swap), intent(in) :: from
    type(c_ptr), value :: user
    type(loopswap_swap_info) :: swap
    associate (unused => user)
    end associate
    call copy_text(from%kernel, swap%kernel)
    call copy_text(from%file, swap%file)
    call copy_text(from%schedule, swap%schedule)
    swap%line = from%line
    swap%call = from%call
    call swap_listener(swap)
  end subroutine

end module
