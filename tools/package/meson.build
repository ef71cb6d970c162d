# What other builds find an install by.

# The wrap's Kokkos is not installed, so with it a consumer brings its own.
import('pkgconfig').generate(
  name: 'latkit',
  description: 'Moves, computes on, compresses and stores distributed lattice fields',
  libraries: [kokkos_from == 'wrap' ? [] : kokkos_deps, other_deps],
  extra_cflags: latkit_args,
)

# Debian's unpacked Kokkos may need the C runtime beside it, which its CMake package does not know.
from_debian = kokkos_from == 'debian'
package_data = {
  'VERSION': meson.project_version(),
  'INCLUDE_DIR': get_option('includedir'),
  'KOKKOS_HINT': from_debian ? debian_prefix / 'usr' : '',
  'LINK_OPTIONS': from_debian ? ';'.join(debian_link_args) : '',
  'HAVE_ISAL': isal.found() ? 'TRUE' : 'FALSE',
  'HAVE_FFT': fft_name != 'none' ? 'TRUE' : 'FALSE',
}
install_data('latkitUsage.cmake', install_dir: 'share/cmake/latkit')
foreach name : ['latkitConfig.cmake', 'latkitConfigVersion.cmake']
  configure_file(input: name + '.in', output: name, configuration: package_data,
    install_dir: 'share/cmake/latkit')
endforeach
