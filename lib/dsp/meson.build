lib_sources += files(
  'assign.c',
  'dc.c',
  'elementwise.c',
  'fft.c',
  'hum.c',
  'isa.c',
  'linear.c',
  'nonnegative.c',
  'pool.c',
  'thread.c',
)
kernel_sources += files('hum_kernels.c', 'matrix_kernels.c', 'samples.c')
avx_sources += files('fft_kernels.c')
