project('bssdemix', 'c',
  version: '0.1.0',
  license: 'LGPL-2.1-or-later',
  meson_version: '>= 0.61',
  default_options: ['c_std=c11', 'buildtype=release', 'warning_level=2'])

cc = meson.get_compiler('c')
if not cc.has_function('__builtin_shufflevector')
  error('The kernels need GCC 12 or later, or Clang. Name one in CC, as in CC=gcc-12')
endif
add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wmissing-prototypes', language: 'c')
# 2.68 has g_memdup2. With these, a call that is newer is a warning.
add_project_arguments('-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_68',
  '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_68', language: 'c')

subdir('lib')
if not meson.is_subproject()
  subdir('tools/python')
endif
if get_option('wheel')
  subdir_done()
endif

glib_dep = dependency('glib-2.0', version: '>= 2.68')
gst_audio_dep = dependency('gstreamer-audio-1.0', version: '>= 1.20')
plugin_dir = get_option('plugindir')
if plugin_dir == ''
  plugin_dir = get_option('libdir') / 'gstreamer-1.0'
endif

subdir('gst-plugin')
subdir('tools')
subdir('tools/train')
if get_option('tests') and not meson.is_subproject()
  subdir('tests')
endif
