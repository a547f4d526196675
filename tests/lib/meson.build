names = [
  'alignment',
  'channels',
  'drift',
  'easi',
  'handover',
  'iva_control',
  'iva_estimate',
  'kernels',
  'leak_kalman',
  'leak_tracker',
  'postfilter',
  'quality',
  'rates',
  'recording',
  'rough',
  'saved',
  'stages',
  'stream',
  'survey',
  'timing',
]
link_args = {'alignment': '-Wl,--wrap=bss_fft_forward,--wrap=bss_fft_inverse'}
if not sanitized and get_option('fft') == 'fftw'
  names += ['allocation', 'realtime']
endif

foreach name : names
  program = executable('lib-' + name, name + '.c', dependencies: scene_dep,
    link_args: link_args.get(name, []))
  test('lib-' + name, program, suite: name in ['quality', 'rates'] ? 'life' : 'lib', env: test_env, kwargs: tap)
  if name in ['channels', 'stream'] and get_option('b_sanitize') == 'thread'
    test('lib-threads-' + name, program, suite: 'threads',
      args: ['--tap', '-p', '/threads'], protocol: 'tap', timeout: 600,
      depends: scenes)
  elif name in ['easi', 'iva_estimate', 'kernels', 'leak_kalman', 'leak_tracker', 'postfilter']
    foreach isa : host_machine.cpu_family() == 'x86_64' ? ['portable', 'avx2'] : []
      test('lib-' + name + '-' + isa, program, suite: 'lib', env: {'BSSDEMIX_' + isa.to_upper(): '1'},
        kwargs: tap)
    endforeach
  endif
endforeach

# It must not link the library, or FFTW's threads, as then they would never be unloaded.
host_args = [
  '-DLIBRARY_PATH="@0@"'.format(bss_shared.full_path()),
  '-DPROJECT_VERSION="@0@"'.format(meson.project_version()),
]
host_deps = [glib_dep, cc.find_library('dl', required: false)]
if get_option('fft') == 'fftw'
  host_args += '-DWITH_FFTW'
  host_deps += dependency('fftw3f')
endif
test('lib-shared',
  executable('lib-shared', 'shared.c', c_args: host_args, include_directories: lib_includes,
    dependencies: host_deps),
  suite: 'lib', env: test_env, protocol: 'tap', args: '--tap', depends: bss_shared)
