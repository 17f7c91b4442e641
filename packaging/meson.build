# nodelete: the destructor that runs when a thread with regions ends lies in the library.
script = meson.project_source_root() / 'src/api/lib@0@.map'
flags = '-Wl,-z,nodelete,--version-script=' + script
shared = {'version': meson.project_version(), 'soversion': '0', 'install': true}
library = shared_library('stackmeter', dependencies: core, link_args: flags.format('stackmeter'),
                         link_depends: script.format('stackmeter'), kwargs: shared)
# It takes from the core only the files that regions use, and none of those may need more than libc.
region_library = shared_library('stackmeter-region', '..' / region_only, include_directories: includes,
                                link_with: core_library, dependencies: cc.find_library('dl', required: false),
                                gnu_symbol_visibility: 'hidden', link_args: flags.format('stackmeter-region'),
                                link_depends: script.format('stackmeter-region'), kwargs: shared)
foreach each : [['stackmeter', library, 'Counters and metrics per call path'],
                ['stackmeter-region', region_library, 'Exact counts for marked parts of a program']]
  # The file for the build folder lets a program find the library there.
  import('pkgconfig').generate(name: each[0], description: each[2], libraries: [each[1], '${search}'],
                               variables: 'search=-L${libdir}',
                               uninstalled_variables: 'search=-Wl,-rpath,${prefix}/packaging',
                               install_dir: get_option('libdir') / 'pkgconfig')
endforeach

foreach notice : ['LICENSE', 'NOTICE']
  if fs.exists('..' / notice)
    install_data('..' / notice, install_dir: 'share/doc/stackmeter')
  endif
endforeach

if meson.can_run_host_binaries()
  meson.add_install_script('install-generated', stackmeter.full_path())
endif
