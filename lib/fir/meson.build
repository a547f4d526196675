lib_sources += files(
  'adaptive_filter.c',
  'causal.c',
  'chunker.c',
  'convolver.c',
  'core.c',
  'filter_queue.c',
  'leak_kalman.c',
  'leak_tracker.c',
  'learner_thread.c',
  'refit.c',
  'relay.c',
  'response.c',
  'steady.c',
  'understudy.c',
)
kernel_sources += files('kalman_kernels.c', 'kernels.c', 'leak_kernels.c')
