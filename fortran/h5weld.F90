! The Fortran module of libh5weld. Axes are in Fortran's order, and indexes begin at 1.
! Each call sets STATUS to 0, or to another number with the reason in weld_message(file).
module h5weld
  use, intrinsic :: iso_c_binding
#ifdef H5WELD_MPI_F08
  use mpi_f08, only: MPI_Comm
#endif
  implicit none
  private
  public :: weld_file, weld_open, weld_open_daemon, weld_open_mpi, weld_put, weld_set_attribute
  public :: weld_commit, weld_switch, weld_close, weld_is_open, weld_message, weld_last_report

  integer, parameter, public :: weld_create = 0, weld_replace = 1, weld_append = 2
  ! These mirror <h5weld/h5weld.h>.
  integer, parameter :: most_axes = 8, message_bytes = 2048
  integer(c_int), parameter :: int32 = 3, int64 = 4, float32 = 9, float64 = 10

  type, bind(c) :: c_error
    integer(c_int) :: status = 0
    character(kind=c_char) :: message(message_bytes) = c_null_char
  end type

  type, bind(c) :: c_block
    type(c_ptr) :: dataset = c_null_ptr
    integer(c_int) :: element = 0, rank = 0
    integer(c_int64_t), dimension(most_axes) :: shape = 0, start = 0, count = 0, ghost = 0, memory = 0, chunks = 0
    type(c_ptr) :: compress = c_null_ptr
    logical(c_bool) :: new_step = .false., add = .false.
  end type

  type :: weld_file
    private
    type(c_ptr) :: handle = c_null_ptr
    type(c_error) :: err
  end type

  interface weld_open_mpi
    module procedure open_handle
#ifdef H5WELD_MPI_F08
    module procedure open_f08
#endif
  end interface

  interface weld_set_attribute
    module procedure set_text, set_int32, set_int64, set_float32, set_float64
  end interface

  interface weld_put
    module procedure put_int32, put_int64, put_float32, put_float64
  end interface

  interface
    integer(c_int) function c_open(path, mode, buffer_bytes, file, err) bind(c, name="weld_open")
      import
      character(kind=c_char) :: path(*)
      integer(c_int), value :: mode
      integer(c_size_t), value :: buffer_bytes
      type(c_ptr) :: file
      type(c_error) :: err
    end function
    integer(c_int) function c_open_daemon(address, key, name, mode, buffer_bytes, file, err) &
        bind(c, name="weld_open_daemon")
      import
      character(kind=c_char) :: address(*), key(*), name(*)
      integer(c_int), value :: mode
      integer(c_size_t), value :: buffer_bytes
      type(c_ptr) :: file
      type(c_error) :: err
    end function
    integer(c_int) function c_open_handle(comm, path, mode, buffer_bytes, file, rest, err) &
        bind(c, name="weld_open_handle")
      import
      integer(c_int), value :: comm, mode
      character(kind=c_char) :: path(*)
      integer(c_size_t), value :: buffer_bytes
      type(c_ptr) :: file
      integer(c_int) :: rest
      type(c_error) :: err
    end function
    integer(c_int) function c_put(file, block, array, err) bind(c, name="weld_put")
      import
      type(c_ptr), value :: file, array
      type(c_block) :: block
      type(c_error) :: err
    end function
    integer(c_int) function c_set(file, object, name, element, values, count, err) bind(c, name="weld_set_attribute")
      import
      type(c_ptr), value :: file, values
      character(kind=c_char) :: object(*), name(*)
      integer(c_int), value :: element
      integer(c_size_t), value :: count
      type(c_error) :: err
    end function
    integer(c_int) function c_set_text(file, object, name, text, err) bind(c, name="weld_set_text")
      import
      type(c_ptr), value :: file
      character(kind=c_char) :: object(*), name(*), text(*)
      type(c_error) :: err
    end function
    integer(c_int) function c_commit(file, err) bind(c, name="weld_commit")
      import
      type(c_ptr), value :: file
      type(c_error) :: err
    end function
    integer(c_int) function c_switch(file, path, mode, err) bind(c, name="weld_switch")
      import
      type(c_ptr), value :: file
      character(kind=c_char) :: path(*)
      integer(c_int), value :: mode
      type(c_error) :: err
    end function
    type(c_ptr) function c_last_report(file) bind(c, name="weld_last_report")
      import
      type(c_ptr), value :: file
    end function
    subroutine c_close(file) bind(c, name="weld_close")
      import
      type(c_ptr), value :: file
    end subroutine
    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  function terminated(text)
    character(*), intent(in) :: text
    character(len_trim(text) + 1, c_char) :: terminated
    terminated = trim(text)//c_null_char
  end function

  integer(c_size_t) function bytes(buffer_bytes)
    integer(c_size_t), intent(in), optional :: buffer_bytes
    bytes = 0
    if (present(buffer_bytes)) bytes = buffer_bytes
  end function

  subroutine weld_open(file, path, mode, status, buffer_bytes)
    type(weld_file), intent(out) :: file
    character(*), intent(in) :: path
    integer, intent(in) :: mode
    integer, intent(out) :: status
    integer(c_size_t), intent(in), optional :: buffer_bytes
    status = c_open(terminated(path), mode, bytes(buffer_bytes), file%handle, file%err)
  end subroutine

  ! An empty KEY_FILE is the default one.
  subroutine weld_open_daemon(file, address, key_file, name, mode, status, buffer_bytes)
    type(weld_file), intent(out) :: file
    character(*), intent(in) :: address, key_file, name
    integer, intent(in) :: mode
    integer, intent(out) :: status
    integer(c_size_t), intent(in), optional :: buffer_bytes
    status = c_open_daemon(terminated(address), terminated(key_file), terminated(name), mode, &
                           bytes(buffer_bytes), file%handle, file%err)
  end subroutine

  ! On the rank that is set aside to write, this returns at the end, with FILE not open.
  subroutine open_handle(file, comm, path, mode, rest, status, buffer_bytes)
    type(weld_file), intent(out) :: file
    integer, intent(in) :: comm, mode
    character(*), intent(in) :: path
    integer, intent(out) :: rest, status
    integer(c_size_t), intent(in), optional :: buffer_bytes
    status = c_open_handle(comm, terminated(path), mode, bytes(buffer_bytes), file%handle, rest, file%err)
  end subroutine

#ifdef H5WELD_MPI_F08
  subroutine open_f08(file, comm, path, mode, rest, status, buffer_bytes)
    type(weld_file), intent(out) :: file
    type(MPI_Comm), intent(in) :: comm
    character(*), intent(in) :: path
    integer, intent(in) :: mode
    type(MPI_Comm), intent(out) :: rest
    integer, intent(out) :: status
    integer(c_size_t), intent(in), optional :: buffer_bytes
    call open_handle(file, comm%MPI_VAL, path, mode, rest%MPI_VAL, status, buffer_bytes)
  end subroutine
#endif

  logical function weld_is_open(file)
    type(weld_file), intent(in) :: file
    weld_is_open = c_associated(file%handle)
  end function

  ! The block is the array less GHOST cells on each side, unless COUNT gives its size.
  subroutine put(file, dataset, element, array, memory, whole, start, status, ghost, count, chunks, compress, &
                 new_step, add)
    type(weld_file), intent(inout) :: file
    character(*), intent(in) :: dataset
    integer(c_int), intent(in) :: element
    type(c_ptr), intent(in) :: array
    integer, intent(in) :: memory(:), whole(:), start(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: ghost(:), count(:), chunks(:)
    character(*), intent(in), optional :: compress
    logical, intent(in), optional :: new_step, add
    character(:, c_char), allocatable, target :: c_dataset, c_compress
    type(c_block) :: block
    integer :: n
    logical :: agree

    n = size(memory)
    agree = n <= most_axes .and. size(whole) == n .and. size(start) == n
    if (present(ghost)) agree = agree .and. size(ghost) == n
    if (present(count)) agree = agree .and. size(count) == n
    if (present(chunks)) agree = agree .and. size(chunks) == n
    c_dataset = terminated(dataset)
    block%dataset = c_loc(c_dataset)
    block%element = element
    ! The library refuses this rank, and fails the dump on all ranks.
    block%rank = merge(n, -1, agree)
    if (agree) then
      block%shape(n:1:-1) = whole
      block%start(n:1:-1) = start - 1
      block%memory(n:1:-1) = memory
      if (present(ghost)) block%ghost(n:1:-1) = ghost
      block%count = block%memory - 2*block%ghost
      if (present(count)) block%count(n:1:-1) = count
      if (present(chunks)) block%chunks(n:1:-1) = chunks
    end if
    if (present(compress)) then
      c_compress = terminated(compress)
      block%compress = c_loc(c_compress)
    end if
    if (present(new_step)) block%new_step = new_step
    if (present(add)) block%add = add
    status = c_put(file%handle, block, array, file%err)
  end subroutine

#define PUT put_int32
#define SET set_int32
#define NUMBER integer(c_int32_t)
#define ELEMENT int32
#include "typed.inc"

#define PUT put_int64
#define SET set_int64
#define NUMBER integer(c_int64_t)
#define ELEMENT int64
#include "typed.inc"

#define PUT put_float32
#define SET set_float32
#define NUMBER real(c_float)
#define ELEMENT float32
#include "typed.inc"

#define PUT put_float64
#define SET set_float64
#define NUMBER real(c_double)
#define ELEMENT float64
#include "typed.inc"

  subroutine set_text(file, object, name, text, status)
    type(weld_file), intent(inout) :: file
    character(*), intent(in) :: object, name, text
    integer, intent(out) :: status
    status = c_set_text(file%handle, terminated(object), terminated(name), terminated(text), file%err)
  end subroutine

  subroutine weld_commit(file, status)
    type(weld_file), intent(inout) :: file
    integer, intent(out) :: status
    status = c_commit(file%handle, file%err)
  end subroutine

  subroutine weld_switch(file, path, mode, status)
    type(weld_file), intent(inout) :: file
    character(*), intent(in) :: path
    integer, intent(in) :: mode
    integer, intent(out) :: status
    status = c_switch(file%handle, terminated(path), mode, file%err)
  end subroutine

  subroutine weld_close(file)
    type(weld_file), intent(inout) :: file
    call c_close(file%handle)
    file%handle = c_null_ptr
  end subroutine

  function from_c(pointer) result(text)
    type(c_ptr), intent(in) :: pointer
    character(:), allocatable :: text
    character(kind=c_char), pointer :: characters(:)
    text = ""
    if (.not. c_associated(pointer)) return
    call c_f_pointer(pointer, characters, [c_strlen(pointer)])
    text = transfer(characters, repeat(" ", size(characters)))
  end function

  function weld_message(file) result(text)
    type(weld_file), intent(in), target :: file
    character(:), allocatable :: text
    text = from_c(c_loc(file%err%message))
  end function

  function weld_last_report(file) result(json)
    type(weld_file), intent(in) :: file
    character(:), allocatable :: json
    json = from_c(c_last_report(file%handle))
  end function
end module
