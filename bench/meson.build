# Built on demand, by the benchmarks that run them.
foreach source : run_command(list_sources, 'bench', check: true).stdout().split()
  executable(fs.stem(source), fs.name(source), dependencies: core, build_by_default: get_option('tests'))
endforeach
