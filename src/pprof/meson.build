generated += custom_target('profile.pb-c', input: 'profile.proto', output: ['profile.pb-c.c', 'profile.pb-c.h'],
                           command: [find_program('protoc-c', native: true), '--c_out=@OUTDIR@',
                                     '--proto_path=' + meson.current_source_dir(), '@PLAINNAME@'])
