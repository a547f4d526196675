lib_includes = include_directories('.', 'include')
orc_dep = dependency('orc-0.4')
lib_deps = [dependency('threads'), cc.find_library('m', required: false), orc_dep]
vector_args = cc.get_supported_arguments('-Wno-psabi')
# Without errno, a square root is one vector instruction.
lib_args = vector_args + ['-fno-math-errno']
if get_option('debug') or get_option('b_sanitize') != 'none'
  lib_args += '-DBSS_CHECKED'
endif

lib_sources = files(
  'arena.c',
  'debug.c',
  'error.c',
  'filter_file.c',
  'resident.c',
  'ring.c',
  'settings.c',
  'tracks.c',
  'version.c',
)
# Compiled once for each instruction set, and for all but the portable one.
kernel_sources = []
avx_sources = []

# Each folder adds its own files to those lists.
foreach folder : ['dsp', 'easi', 'fir', 'inputs', 'iva', 'mdp', 'postfilter', 'recording', 'stream']
  subdir(folder)
endforeach

if get_option('fft') == 'fftw'
  lib_sources += files('dsp/fft_fftw.c')
  lib_deps += [dependency('fftw3f'), cc.find_library('fftw3f_threads')]
  # FFTW keeps pointers into its threads library for good, so that must never be unloaded.
  lib_deps += declare_dependency(link_args: '-Wl,-z,nodelete')
else
  lib_sources += files('dsp/fft_gst.c')
  lib_deps += dependency('gstreamer-fft-1.0')
endif

orcc = find_program('orcc', native: true)
passes_h = custom_target(input: 'dsp/passes.orc', output: 'passes.h',
  command: [orcc, '--header', '--internal', '-o', '@OUTPUT@', '@INPUT@'])
passes_c = custom_target(input: 'dsp/passes.orc', output: 'passes.c',
  command: [orcc, '--implementation', '--lazy-init', '--include', 'passes.h', '-o', '@OUTPUT@', '@INPUT@'])

part = {'include_directories': lib_includes, 'dependencies': lib_deps, 'pic': true,
  'gnu_symbol_visibility': 'hidden'}
lib_parts = [static_library('passes', passes_c, passes_h, c_args: '-w', kwargs: part)]

instruction_sets = {'portable': []}
if host_machine.cpu_family() == 'x86_64'
  # With the default tuning, GCC copies a pair of vectors in four halves, and the next load stalls.
  avx2 = ['-mavx2', '-mfma', '-mtune=skylake-avx512']
  instruction_sets += {'avx2': avx2, 'avx512': avx2 + ['-mavx512vl', '-mavx512dq']}
endif
# These checks keep every vector in memory, which slows the tests by far. Bounds are still checked.
unchecked = []
if get_option('b_sanitize').contains('address')
  unchecked = ['-fno-sanitize-address-use-after-scope', '-fno-sanitize=null,pointer-overflow,object-size,alignment']
endif
foreach isa, flags : instruction_sets
  # With a sanitizer, optimising the portable set takes longer than the few tests that use it.
  spare = isa == 'portable' and 'avx2' in instruction_sets and get_option('b_sanitize') != 'none'
  lib_parts += static_library('kernels-' + isa, kernel_sources, isa == 'portable' ? [] : avx_sources,
    c_args: lib_args + flags + unchecked + [spare ? '-O0' : '-O3', '-ffp-contract=fast', '-DBSS_ISA=' + isa], kwargs: part)
endforeach

bss_static = static_library('bssdemix-internal', lib_sources, passes_h,
  c_args: lib_args + ['-DBSS_VERSION="@0@"'.format(meson.project_version())],
  link_whole: lib_parts, kwargs: part)

# A wheel has its own copy of the objects, and nothing else.
if get_option('wheel')
  subdir_done()
endif

# The same objects, of which only the public header's functions are exported.
# The version is that of the binary interface: raise its first number when a public struct changes.
bss_shared = shared_library('bssdemix', link_whole: bss_static, dependencies: lib_deps,
  version: '1.0.0', install: true)
install_headers('include/bssdemix.h')
import('pkgconfig').generate(name: 'bssdemix', version: meson.project_version(),
  description: 'Blind separation of microphones into their sources, while streaming',
  libraries: '-L${libdir} -lbssdemix')
bssdemix_dep = declare_dependency(link_with: bss_shared, include_directories: 'include')
meson.override_dependency('bssdemix', bssdemix_dep)

# For the plugin, and for tests that reach inside.
bss_internal_dep = declare_dependency(link_with: bss_static, include_directories: lib_includes,
  sources: passes_h, compile_args: vector_args, dependencies: lib_deps)
