command = executable('bssdemix',
  'convert.c',
  'failure.c',
  'input.c',
  'job.c',
  'main.c',
  'options.c',
  'output.c',
  'progress.c',
  'report.c',
  'sketch.c',
  'summary.c',
  'target.c',
  'tracks.c',
  c_args: '-DVERSION="@0@"'.format(meson.project_version()),
  dependencies: [
    elements_dep,
    dependency('gstreamer-app-1.0'),
    dependency('gstreamer-fft-1.0'),
    dependency('gstreamer-video-1.0'),
  ],
  install: true)
meson.override_find_program('bssdemix', command)
install_man('bssdemix.1')
