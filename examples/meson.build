foreach source : run_command(list_sources, 'examples', check: true).stdout().split()
  executable(fs.stem(source), fs.name(source), include_directories: '../include',
             link_with: source.contains('regions') ? region_library : library,
             dependencies: dependency('threads'), build_by_default: get_option('tests'))
endforeach
