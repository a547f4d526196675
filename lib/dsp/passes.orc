# SPDX-License-Identifier: LGPL-2.1-or-later
# Element-wise passes over samples.

.function bss_pass_add
.dest 4 sum float
.source 4 term float

addf sum, sum, term


.function bss_pass_multiply
.dest 4 product float
.source 4 samples float
.source 4 gains float

mulf product, samples, gains


# mix = from + share (mix - from)
.function bss_pass_fade
.dest 4 mix float
.source 4 from float
.source 4 share float
.temp 4 step

subf step, mix, from
mulf step, step, share
addf mix, from, step


.function bss_pass_scale
.dest 4 samples float
.source 4 gains float

mulf samples, samples, gains
