lib_sources += files(
  'arrays.c',
  'client.c',
  'one_matrix.c',
  'pass_one.c',
  'pass_two.c',
  'pauses.c',
  'preview.c',
  'primer.c',
  'recording.c',
  'restorer.c',
  'splicer.c',
  'stand_in.c',
)
