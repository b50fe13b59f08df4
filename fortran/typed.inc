  ! The calls that exist once for each type of number.
  subroutine PUT(file, dataset, array, whole, start, status, ghost, count, chunks, compress, new_step, add)
    type(weld_file), intent(inout) :: file
    character(*), intent(in) :: dataset
    NUMBER, intent(in), contiguous, target :: array(..)
    integer, intent(in) :: whole(:), start(:)
    integer, intent(out) :: status
    integer, intent(in), optional :: ghost(:), count(:), chunks(:)
    character(*), intent(in), optional :: compress
    logical, intent(in), optional :: new_step, add
    call put(file, dataset, ELEMENT, c_loc(array), shape(array), whole, start, status, ghost, count, chunks, &
             compress, new_step, add)
  end subroutine

  subroutine SET(file, object, name, values, status)
    type(weld_file), intent(inout) :: file
    character(*), intent(in) :: object, name
    NUMBER, intent(in), contiguous, target :: values(..)
    integer, intent(out) :: status
    status = c_set(file%handle, terminated(object), terminated(name), ELEMENT, c_loc(values), &
                   size(values, kind=c_size_t), file%err)
  end subroutine
#undef PUT
#undef SET
#undef NUMBER
#undef ELEMENT
