# SPDX-License-Identifier: LGPL-2.1-or-later
"""app.c through PyGObject. It also prints each second's messages to standard error."""

import sys

import gi

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

FRAME_BYTES = 8


def give(source: Gst.Element, _wanted: int) -> None:
    if data := sys.stdin.buffer.read(1024 * FRAME_BYTES):
        source.emit("push-buffer", Gst.Buffer.new_wrapped(data))
    else:
        source.emit("end-of-stream")


def take(sink: Gst.Element) -> Gst.FlowReturn:
    buffer = sink.emit("pull-sample").get_buffer()
    sys.stdout.buffer.write(buffer.extract_dup(0, buffer.get_size()))
    return Gst.FlowReturn.OK


def main() -> None:
    Gst.init([])
    pipeline = Gst.parse_launch(
        "appsrc name=in format=time"
        " caps=audio/x-raw,format=F32LE,layout=interleaved,rate=16000,channels=2"
        " ! bssdemix post-messages=true ! appsink name=out sync=false emit-signals=true"
    )
    pipeline.get_by_name("in").connect("need-data", give)
    pipeline.get_by_name("out").connect("new-sample", take)
    pipeline.set_state(Gst.State.PLAYING)
    kinds = Gst.MessageType.ELEMENT | Gst.MessageType.EOS | Gst.MessageType.ERROR
    while (message := pipeline.get_bus().timed_pop_filtered(Gst.CLOCK_TIME_NONE, kinds)).has_name(
        "bssdemix"
    ):
        print("bleed removed:", message.get_structure().get_value("bleed-removed"), file=sys.stderr)
    pipeline.set_state(Gst.State.NULL)
    if message.type == Gst.MessageType.ERROR:
        sys.exit(message.parse_error()[0].message)


if __name__ == "__main__":
    main()
