executable('replay', 'replay.c', 'targets.c', dependencies: core)
if cc.get_id() == 'clang'
  executable('fuzz', 'targets.c', dependencies: core, link_args: '-fsanitize=fuzzer', build_by_default: false)
endif
