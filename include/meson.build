install_subdir('stackmeter', install_dir: get_option('includedir'), install_tag: 'devel')
