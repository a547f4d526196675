lib_includes = include_directories('.', 'include')
lib_deps = [dependency('threads'), cc.find_library('m', required: false)]
# Contraction lets the kernels use FMA; without errno, sqrtf is one vector instruction.
lib_args = ['-fno-math-errno'] + cc.get_supported_arguments('-Wno-psabi')
kernel_args = ['-O3', '-ffp-contract=fast']

lib_sources = files(
  'arena.c',
  'dsp/assign.c',
  'dsp/isa.c',
  'dsp/pool.c',
  'error.c',
)
kernel_sources = []

lib_sources += files('dsp/fft_fftw.c')
lib_deps += [dependency('fftw3f'), cc.find_library('fftw3f_threads')]

instruction_sets = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  instruction_sets += {'avx2': ['-mavx2', '-mfma']}
endif

bss_static = static_library('bssdemix-internal', lib_sources,
  c_args: lib_args, include_directories: lib_includes, dependencies: lib_deps,
  gnu_symbol_visibility: 'hidden', pic: true)

# For the plugin, and for tests that reach inside.
bss_internal_dep = declare_dependency(link_with: bss_static, include_directories: lib_includes,
  compile_args: cc.get_supported_arguments('-Wno-psabi'), dependencies: lib_deps)
