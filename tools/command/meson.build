command_sources = files(
  'align.c',
  'convert.c',
  'failure.c',
  'files.c',
  'job.c',
  'lead_in.c',
  'main.c',
  'mix/levels.c',
  'mix/loudness.c',
  'mix/master.c',
  'mix/mix.c',
  'names.c',
  'options.c',
  'progress.c',
  'read/boxes.c',
  'read/chunks.c',
  'read/decoder.c',
  'read/demuxer.c',
  'read/extent.c',
  'read/flac32.c',
  'read/input.c',
  'read/ixml.c',
  'read/media.c',
  'read/placer.c',
  'read/source.c',
  'report/cause.c',
  'report/clip.c',
  'report/facts.c',
  'report/hearing.c',
  'report/labels.c',
  'report/phantoms.c',
  'report/remarks.c',
  'report/report.c',
  'report/sketch.c',
  'report/slips.c',
  'report/spans.c',
  'report/summary.c',
  'report/timing.c',
  'report/turns.c',
  'separator.c',
  'signals.c',
  'spool.c',
  'timeline.c',
  'tracks.c',
  'write/broadcast.c',
  'write/codecs.c',
  'write/copier.c',
  'write/encoder.c',
  'write/output.c',
  'write/plan.c',
  'write/sound_file.c',
  'write/tags.c',
  'write/target.c',
  'write/video.c',
  'write/wav.c',
)

# Only the command needs these. FFmpeg 5.1 brought the channel layouts that it uses.
wanted = get_option('command')
avcodec_dep = dependency('libavcodec', version: '>= 59.37', required: wanted, disabler: true)
command_deps = [
  dependency('libavformat', version: '>= 59.27', required: wanted, disabler: true),
  avcodec_dep,
  dependency('libavutil', version: '>= 57.28', required: wanted, disabler: true),
  dependency('libswresample', version: '>= 4.7', required: wanted, disabler: true),
  dependency('libxml-2.0', required: wanted, disabler: true),
  dependency('libebur128', version: '>= 1.2', required: wanted, disabler: true),
  dependency('json-c', version: '>= 0.13', required: wanted, disabler: true),
  dependency('gstreamer-fft-1.0', required: wanted, disabler: true),
  elements_dep,
]

# FFmpeg decodes 32-bit FLAC from version 6 on.
flac_dep = dependency('flac', version: '>= 1.4', required: false)
reads_flac32 = flac_dep.found()
if avcodec_dep.version().version_compare('>= 60')
  reads_flac32 = true
elif flac_dep.found()
  command_deps += declare_dependency(dependencies: flac_dep, compile_args: '-DHAVE_LIBFLAC')
endif
