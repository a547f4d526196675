/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The bare library, as a filter of raw stereo floats at 16 kHz:
 *     cc library.c $(pkg-config --cflags --libs bssdemix) -o library
 *     sox in.wav -t f32 -r 16k - | ./library | sox -t f32 -r 16k -c 2 - out.wav */
#include <bssdemix.h>
#include <stdio.h>

enum { CHANNELS = 2, FRAMES = 1024 };

static void write_what_is_ready(BssDemixer *demixer)
{
    float left[FRAMES], right[FRAMES];
    size_t frames;
    while ((frames = bss_demixer_read(demixer, (float *[]){left, right}, FRAMES)) > 0)
        for (size_t t = 0; t < frames; t++)
            fwrite((float[]){left[t], right[t]}, sizeof(float), CHANNELS, stdout);
}

int main(void)
{
    BssSettings settings = bss_settings_default(16000, CHANNELS);
    BssError error;
    BssDemixer *demixer = bss_demixer_new(&settings, &error);
    if (!demixer) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    float mixed[FRAMES][CHANNELS], left[FRAMES], right[FRAMES];
    size_t frames;
    while ((frames = fread(mixed, sizeof *mixed, FRAMES, stdin)) > 0) {
        for (size_t t = 0; t < frames; t++) {
            left[t] = mixed[t][0];
            right[t] = mixed[t][1];
        }
        for (size_t done = 0; done < frames;) {
            const float *rest[] = {left + done, right + done};
            done += bss_demixer_write(demixer, rest, frames - done);
            write_what_is_ready(demixer);
        }
    }
    bss_demixer_drain(demixer);
    write_what_is_ready(demixer);
    bss_demixer_free(demixer);
    return 0;
}
