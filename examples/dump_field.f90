! A simulation dumps three steps of a field that is split among ranks, each with ghost cells.
!
!     mpiexec -n 4 dump_field_fortran OUT
program dump_field
  use h5weld
  use mpi_f08
  implicit none
  integer, parameter :: nx = 8, ny = 6, nz = 4
  real(8) :: rho(0:nx + 1, 0:ny + 1, 0:nz + 1) = 0
  type(weld_file) :: file
  type(MPI_Comm) :: ranks
  character(4096) :: path
  integer :: rank, nranks, step, status, i, j, k

  call MPI_Init()
  call get_command_argument(1, path)
  call weld_open_mpi(file, MPI_COMM_WORLD, path, weld_replace, ranks, status)
  if (weld_is_open(file)) then
    call MPI_Comm_rank(ranks, rank)
    call MPI_Comm_size(ranks, nranks)
    do step = 0, 2
      do concurrent(i=1:nx, j=1:ny, k=1:nz)
        rho(i, j, k) = 1d6*step + 1d4*(nz*rank + k - 1) + 100*(j - 1) + i - 1
      end do
      ! If a put fails anywhere, the commit says so on every rank.
      call weld_put(file, "/fields/rho", rho, whole=[nx, ny, nz*nranks], start=[1, 1, nz*rank + 1], &
                    ghost=[1, 1, 1], compress="gzip:4", new_step=.true., status=status)
      call weld_set_attribute(file, "/fields/rho", "units", "kg m-3", status)
      call weld_set_attribute(file, "/", "last_step", step, status)
      call weld_commit(file, status)
      if (status /= 0) exit
    end do
    if (rank == 0 .and. status == 0) print "(a)", weld_last_report(file)
    call weld_close(file)
    call MPI_Comm_free(ranks)
  end if
  if (status /= 0) print "(a)", weld_message(file)
  call MPI_Finalize()
  if (status /= 0) stop 1
end program
