# nodelete: the destructor that runs when a thread with regions ends lies in the library.
version_script = meson.project_source_root() / 'src/api/libstackmeter.map'
library = shared_library('stackmeter', dependencies: core, version: meson.project_version(), soversion: '0',
                         link_args: ['-Wl,--version-script=' + version_script, '-Wl,-z,nodelete'],
                         link_depends: version_script, install: true)
import('pkgconfig').generate(name: 'stackmeter', description: 'Counters and metrics per call path',
                             libraries: ['-L${libdir}', '-lstackmeter'],
                             install_dir: get_option('libdir') / 'pkgconfig')

foreach notice : ['LICENSE', 'NOTICE']
  if fs.exists('..' / notice)
    install_data('..' / notice, install_dir: 'share/doc/stackmeter')
  endif
endforeach

if meson.can_run_host_binaries()
  meson.add_install_script('install-generated', stackmeter.full_path())
endif
