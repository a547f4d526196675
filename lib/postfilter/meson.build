lib_sources += files(
  'bands.c',
  'bandwidth.c',
  'bins.c',
  'doubt.c',
  'framing.c',
  'held_note.c',
  'judge.c',
  'mishap_detector.c',
  'nearest.c',
  'noise_floor.c',
  'postfilter.c',
  'room_tone.c',
  'safeguard.c',
)
lib_sources += custom_target(input: ['embed.py', 'weights.f16'], output: 'weights.c',
  command: [find_program('python3', native: true), '@INPUT@', '@OUTPUT@'])
kernel_sources += files('bin_kernels.c', 'features.c', 'network.c')
