project('stackmeter', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
        default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
fs = import('fs')
add_project_arguments('-D_GNU_SOURCE', '-DSM_VERSION="@0@"'.format(meson.project_version()),
                      '-fno-omit-frame-pointer', '-ffp-contract=off', '-Wshadow', '-Wstrict-prototypes',
                      '-Wmissing-prototypes', '-Wvla', '-Wno-missing-field-initializers', language: 'c')

ipt = cc.find_library('ipt', has_headers: ['intel-pt.h'], required: get_option('intel_pt'))
if ipt.found()
  add_project_arguments('-DSM_HAVE_LIBIPT', language: 'c')
endif

# Only the command links it.
traceevent = dependency('libtraceevent', version: '>=1.3', include_type: 'system', required: get_option('tracepoints'))
if traceevent.found()
  add_project_arguments('-DSM_HAVE_LIBTRACEEVENT', language: 'c')
endif

libraries = [
  dependency('threads'), cc.find_library('m'), dependency('libelf'), dependency('libdw'), cc.find_library('iberty'),
  dependency('libzstd'), dependency('zlib'), dependency('libdeflate'),
  dependency('liblzma'), dependency('json-c'), dependency('libprotobuf-c'),
  dependency('libxxhash').partial_dependency(compile_args: true, includes: true), dependency('capstone'), ipt,
]
includes = include_directories('include', 'src')

# Generated sources, which these folders add to.
generated = []
subdir('web')
subdir('src/pprof')

list_sources = [find_program('scripts/list-sources'), meson.current_source_dir()]
region_only = 'src/api/region_only.c'
core_sources = run_command(list_sources, 'src', check: true).stdout().replace(region_only, '').split()
core_library = static_library('core', core_sources, generated,
                              include_directories: includes, dependencies: libraries, pic: true,
                              gnu_symbol_visibility: 'hidden')
core = declare_dependency(link_whole: core_library, include_directories: includes, dependencies: libraries)

stackmeter = executable('stackmeter', run_command(list_sources, 'cli', check: true).stdout().split(),
                        include_directories: 'cli', dependencies: [core, dependency('ncursesw'), traceevent],
                        install: true,
                        link_args: cc.get_supported_link_arguments('-Wl,--export-dynamic-symbol=verify_*') +
                                   # Tests start it thousands of times, and ASan adds 200,000 relocations.
                                   (get_option('b_sanitize').contains('address') ? ['-no-pie'] : []))

executable('floor', 'bench/floor.c', dependencies: core, build_by_default: false)

subdir('include')
subdir('python')
subdir('packaging')
subdir('examples')
subdir('bench')
subdir('tests')
