# Nothing here is built by default: it needs packages that the product does not.
python = import('python').find_installation()
sanitized = get_option('b_sanitize') != 'none'

scene_files = []
foreach name : ['array', 'jump', 'panned', 'spare', 'sway', 'table2', 'table2-48k', 'table4', 'together']
  scene_files += name + '.scene'
endforeach
scenes = custom_target('scenes', input: 'support/scenes.py', output: scene_files,
  command: [python, '-B', '@INPUT@', '@OUTDIR@'])

test_args = [
  '-DSCENE_FOLDER="@0@"'.format(meson.current_build_dir()),
  '-DDATA_FOLDER="@0@"'.format(meson.current_source_dir() / 'data'),
]
glib_dep = dependency('glib-2.0')
scene_dep = declare_dependency(
  link_with: static_library('scene', 'support/scene.c', c_args: test_args,
    dependencies: [bss_internal_dep, glib_dep], build_by_default: false),
  compile_args: test_args, include_directories: 'support',
  dependencies: [bss_internal_dep, glib_dep])

programs = {
  'lib/kernels': [],
  'lib/quality': [],
  'lib/rough': [],
  'lib/saved': [],
  'lib/stream': [],
}
if not sanitized and get_option('fft') == 'fftw'
  programs += {'lib/allocation': []}
endif

foreach path, dependencies : programs
  name = path.replace('/', '-')
  program = executable(name, path + '.c', dependencies: [scene_dep] + dependencies,
    build_by_default: false)
  test(name, program, suite: path.split('/')[0], protocol: 'tap', args: '--tap', timeout: 600,
    depends: scenes)
endforeach
