! What the Fortran module adds to the C library, as a program that has `use mpi` sees it. It is run on 1
! to 4 ranks. usage: consumer FOLDER
module twisting
  use, intrinsic :: iso_fortran_env, only: sp => real32, dp => real64, int64
  implicit none
  integer, parameter :: nx = 5, ny = 3

contains

  !> Each turn along y moves x by one, with a phase of i.
  subroutine twist(point, phase)
    integer, intent(inout) :: point(:)
    complex(dp), intent(inout) :: phase
    integer :: turn

    turn = merge(-1, 1, point(2) < 1)
    point = point + turn * [1, -ny]
    phase = merge(cmplx(0, turn, dp), (0.0_dp, 0.0_dp), point(1) >= 1 .and. point(1) <= nx)
  end subroutine twist

  pure complex(dp) function label(x, y, c)
    integer, intent(in) :: x, y, c
    label = cmplx(10 * x + y, c * x * x, dp)
  end function label

end module twisting

program consumer
  use latkit
  use mpi
  use twisting
  implicit none

  type(latkit_domain) :: plane
  type(latkit_status) :: status
  complex(dp), allocatable, target :: f(:, :, :), g(:, :, :)
  complex(dp) :: whole(nx, ny, 2)
  type(latkit_padded) :: f_, g_
  character(4096) :: folder
  integer :: rank, ranks, error, x0, x1, x, y, c

  call plane%create(MPI_COMM_WORLD, [nx, ny], status=status)
  call expect_failure(latkit_error_usage, 'MPI is not initialised')
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
  call get_command_argument(1, folder)

  ! In the reverse order of the ranks, and uneven; of four ranks, one has nothing.
  x0 = nx * (ranks - 1 - rank)**2 / ranks**2 + 1
  x1 = nx * (ranks - rank)**2 / ranks**2
  call plane%create(MPI_COMM_WORLD, [nx, ny], [x0, 1], [x1, ny], position=[ranks - rank, 1])
  call expect(all(plane%first == [x0, 1] .and. plane%last == [x1, ny] .and. plane%ranks == [ranks, 1]), 'the box')
  whole = reshape([(((label(x, y, c), x=1, nx), y=1, ny), c=1, 2)], shape(whole))
  allocate (f(x0 - 1:x1 + 1, 0:ny + 1, 2), g(2, x0:x1, ny), source=(-1.0_dp, -1.0_dp))
  f(x0:x1, 1:ny, :) = whole(x0:x1, :, :)
  f_ = latkit_wrap(plane, f)
  g_ = latkit_wrap(plane, g, component_index=1)

  call check_halo()
  call check_stencil()
  call check_matrices()
  call check_transform()
  call check_reductions()
  call check_checkpoints()
  call check_refusals()
  call plane%free()
  call plane%free()
  call latkit_finalize()
  call MPI_Finalize(error)

contains

  subroutine expect(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what

    if (.not. holds) error stop 'wrong: ' // what
  end subroutine expect

  subroutine expect_failure(code, part)
    integer, intent(in) :: code
    character(*), intent(in) :: part

    call expect(status%code == code .and. index(status%message, part) > 0, part // ' in "' // status%message // '"')
  end subroutine expect_failure

  elemental logical function near(a, b)
    complex(dp), intent(in) :: a, b
    near = abs(a - b) < 1e-10_dp
  end function near

  subroutine check_halo()
    type(latkit_halo) :: halo
    complex(dp) :: expected(0:nx + 1, 0:ny + 1, 2)

    expected = 0
    expected(1:nx, 1:ny, :) = whole
    expected(2:nx, 0, :) = (0, -1) * whole(:nx - 1, ny, :)
    expected(1:nx - 1, ny + 1, :) = (0, 1) * whole(2:, 1, :)
    expected(nx + 1, :, :) = -expected(nx - 1, :, :)
    expected(0, :, :) = (7, 8)
    call halo%create(f_, [latkit_fixed((7.0_dp, 8.0_dp)), latkit_mapped(twist)], &
      upper=[latkit_mirror(-1, at_site=.true.), latkit_mapped(twist)])
    call halo%exchange([f_])
    if (x1 >= x0) call expect(all(near(f, expected(x0 - 1:x1 + 1, :, :))), 'the ghosts')
    call halo%free()

    call halo%create(f_, [latkit_kept(), latkit_periodic((0.0_dp, 1.0_dp))], widths=[0, 1])
    call halo%exchange(f_)
    call expect(all(near(f(x0:x1, ny + 1, :), (0, 1) * whole(x0:x1, 1, :))), 'the phase')
    call halo%free()
  end subroutine check_halo

  subroutine check_stencil()
    type(latkit_stencil) :: stencil

    stencil = latkit_stencil(reshape([0, 0, 0, 1], [2, 2]), [(2.0_dp, 0.0_dp), (0.0_dp, 3.0_dp)])
    call stencil%apply(g_, f_, part=latkit_interior_only)
    call expect(all(near(g(:, :, ny), (-1.0_dp, -1.0_dp))), 'the sites that read ghosts')
    call stencil%apply(g_, f_, part=latkit_boundary_only)
    do c = 1, 2
      call expect(all(near(g(c, :, :), 2 * f(x0:x1, 1:ny, c) + (0, 3) * f(x0:x1, 2:, c))), 'the stencil')
    end do
  end subroutine check_stencil

  !> Dense matrices for each y, whose columns are the middle index of their array.
  subroutine check_matrices()
    complex(dp) :: a(nx, nx, ny)
    complex(dp), allocatable, target :: entries(:, :, :)
    type(latkit_matrices) :: matrices
    type(latkit_solver) :: solver

    a = reshape([(((cmplx(merge(9, x, x == c), y * c, dp), x=1, nx), c=1, nx), y=1, ny)], shape(a))
    allocate (entries, source=a(x0:x1, :, :))
    call matrices%create(plane, 1, latkit_wrap(plane, entries, 2), adjoint=.true.)
    call solver%create(plane, 1, latkit_wrap(plane, entries, 2), adjoint=.true.)
    call matrices%apply(g_, f_)
    do y = 1, ny
      call expect(all(near(g(:, :, y), matmul(transpose(whole(:, y, :)), conjg(a(:, x0:x1, y))))), 'the products')
    end do
    call solver%solve(g_, g_)
    call expect(all(near(g(2, :, :), whole(x0:x1, :, 2))), 'the solution')
    call matrices%free()
    call solver%free()
    call solver%create(plane, 1, g_, bands=[1, 1], cyclic=.true., status=status)
    call expect_failure(latkit_error_usage, 'need 3 components')
  end subroutine check_matrices

  subroutine check_transform()
    type(latkit_fourier) :: fourier

    if (.not. latkit_has_fourier()) return
    call fourier%create(f_, g_, [1, 2], latkit_scale_none, measure=.false.)
    call fourier%forward(g_, f_)
    if (x0 == 1 .and. x1 >= 1) call expect(near(g(2, 1, 1), sum(whole(:, :, 2))), 'the mean mode')
    call fourier%free()
  end subroutine check_transform

  subroutine check_reductions()
    real(sp), allocatable, target :: r(:, :)
    complex(dp) :: total
    real(dp) :: low, high, real_total

    call latkit_sum(f_, total, reproducible=.true.)
    call expect(near(total, sum(whole)), 'the sum')
    call latkit_inner_product(f_, f_, total)
    call expect(near(total, sum(conjg(whole) * whole)), 'the inner product')
    allocate (r, source=real(whole(x0:x1, :, 1), sp))
    call latkit_minimum(latkit_wrap(plane, r), low)
    call latkit_maximum(latkit_wrap(plane, r), high)
    call latkit_sum(latkit_wrap(plane, r), real_total)
    call expect(all(nint([low, high, real_total]) == [11, 53, 480]), 'the extremes')
  end subroutine check_reductions

  subroutine check_checkpoints()
    complex(sp), allocatable, target :: narrow(:, :, :)
    type(latkit_attributes) :: saved, loaded
    character(:), allocatable :: path, text
    integer, allocatable :: integers(:)
    real(dp), allocatable :: reals(:)
    integer(int64) :: long
    real(dp) :: time

    path = trim(folder) // '/fortran.npy'
    call saved%set('seed', 2_int64**40)
    call saved%set('time', 0.25_dp)
    call saved%set('title  ', 'two ions ')
    call saved%set('nothing', '')
    call saved%set('grid', [nx, -ny])
    call saved%set('masses', real(whole(1:3:2, 1, 1)))
    call latkit_save(path // '   ', f_, saved, sync=.false.)
    call latkit_save(path, f_, overwrite=.false., status=status)
    call expect_failure(latkit_error_usage, path)

    allocate (narrow(x0:x1, ny, 2))
    call latkit_load(path, latkit_wrap(plane, narrow), loaded, status=status)
    call expect_failure(latkit_ok, 'rounded')
    call expect(all(near(cmplx(narrow, kind=dp), whole(x0:x1, :, :))), 'the loaded values')
    call loaded%get('seed', long)
    call loaded%get('time', time)
    call loaded%get('grid', integers)
    call loaded%get('masses', reals)
    call expect(long == 2_int64**40 .and. nint(4 * time) == 1, 'the numbers')
    call expect(all(integers == [nx, -ny]) .and. all(nint(reals) == [11, 31]), 'the lists')
    call loaded%get('title', text)
    call expect(text // '|' == 'two ions |', 'the text')
    call loaded%get('nothing', text)
    call expect(len(text) == 0, 'the empty text')
    call expect(loaded%has('time'), 'an attribute')
    call expect(.not. loaded%has('step'), 'no attribute')
    call loaded%get('step', x, status)
    call expect_failure(latkit_error_usage, 'no attribute "step"')
    call loaded%get('seed', x, status)
    call expect_failure(latkit_error_usage, 'needs 64 bits')
    call loaded%get('time', x, status)
    call expect_failure(latkit_error_usage, 'is not an integer')
    call saved%free()
    call loaded%free()
  end subroutine check_checkpoints

  subroutine check_refusals()
    real(dp), target :: odd(x0:x1, ny + 1), wide(x0:x1 + 2, 2 * ny)
    type(latkit_domain) :: other
    type(latkit_padded) :: wrong
    type(latkit_halo) :: halo
    type(latkit_stencil) :: stencil

    wrong = latkit_wrap(plane, wide(:, ::2), status=status)
    call expect_failure(latkit_error_usage, 'not contiguous')
    wrong = latkit_wrap(plane, odd, status=status)
    call expect_failure(latkit_error_usage, 'equally many ghosts')
    call halo%create(wrong, status=status)
    call expect_failure(latkit_error_usage, 'a domain is NULL')
    call halo%exchange(f_, status)
    call expect_failure(latkit_error_usage, 'the halo is NULL')
    call halo%create(f_, [latkit_kept()], status=status)
    call expect_failure(latkit_error_usage, 'boundaries has 1 entries, not 2')
    call other%create(MPI_COMM_WORLD, [nx + 1, ny], [x0, 1], [x1, ny], status=status)
    call expect_failure(latkit_error_usage, 'cover 5 of the 6 sites')
    call stencil%apply(g_, f_, status=status)
    call expect_failure(latkit_error_usage, 'has 0 points')
    stencil = latkit_stencil(reshape([2, 0], [2, 1]), [1.0_dp])
    call stencil%apply(g_, f_, status=status)
    call expect_failure(latkit_error_usage, 'wider than its halo')
  end subroutine check_refusals

end program consumer
