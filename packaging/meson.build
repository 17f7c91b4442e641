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
foreach name, description : {'stackmeter': 'Counters and metrics per call path',
                             'stackmeter-region': 'Exact counts for marked parts of a program'}
  import('pkgconfig').generate(name: name, description: description, libraries: ['-L${libdir}', '-l' + name],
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
