wanted = get_option('python').disable_auto_if(meson.is_cross_build())
python = find_program('python3', required: wanted)
if not python.found()
  subdir_done()
endif

python_headers = run_command(python, '-c', '''
import sys, sysconfig
print(sysconfig.get_path("include") if sys.version_info >= (3, 11) else "")''', check: true).stdout().strip()
if not fs.exists(python_headers / 'Python.h')
  assert(not wanted.enabled(), 'the Python module needs Python 3.11 or later and its headers (python3-dev)')
  subdir_done()
endif

# Installed where only `stackmeter fleet` looks. To import it, use pip or the .deb.
package_dir = 'lib/stackmeter/python/stackmeter'

# The library is linked in, so that a wheel is whole; its inner headers stay out of reach.
extension_sources = run_command(list_sources, 'python', check: true).stdout().replace('python/', '').split()
extension = shared_module('_native', extension_sources, name_prefix: '', name_suffix: 'abi3.so',
                          c_args: ['-DPy_LIMITED_API=0x030b0000', '-isystem', python_headers],
                          include_directories: include_directories('../include'), link_whole: core_library,
                          link_args: ['-Wl,--exclude-libs=ALL', '-Wl,-z,nodelete'], gnu_symbol_visibility: 'hidden',
                          install: true, install_dir: package_dir)
install_subdir('stackmeter', install_dir: package_dir, strip_directory: true,
               exclude_directories: ['__pycache__', 'fleet/__pycache__'])

# Links in the build folder make the package importable with PYTHONPATH=build/python.
custom_target('package', input: extension, output: 'stackmeter.linked', build_by_default: true, build_always_stale: true,
              command: ['sh', '-c', 'cp -rsf "$1" "$2" && ln -sf ../_native.abi3.so "$2/stackmeter/"', 'sh',
                        meson.current_source_dir() / 'stackmeter', meson.current_build_dir()])
