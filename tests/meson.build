if not get_option('tests')
  subdir_done()
endif

# One program holds every file of unit/, as each would take long to link under the sanitizers.
unit = executable('unit', run_command(list_sources, 'tests/unit', check: true).stdout().replace('tests/', '').split(),
                  include_directories: 'unit', dependencies: [core, dependency('cmocka')])

executable('dwfl_stacks', 'reference/dwfl_stacks.c', dependencies: core)

subdir('fuzz')
