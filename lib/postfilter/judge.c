/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "judge.h"

#include <math.h>

#include "bandwidth.h"
#include "safeguard.h"

/* The filters ring with a wrong guess for about so long. */
static const float LOSSY_SECONDS = 0.5F;
/* At first that sounds like the start of a word. Longer holds back a faint word that does start. */
static const float CLICK_SECONDS = 0.15F;
/* The time for which a sign of a word counts. More leaves bleed after each. */
static const float SUSPICION_SECONDS = 0.25F;

void bss_judge(BssJudge *judge, const BssStep *step, BssDecision *decisions)
{
    int shared = bss_shared_bandwidth(step->bands, step->habits, step->count);
    judge->lossy = fmaxf(judge->lossy - step->seconds, 0);
    for (int o = 0; o < step->count; o++)
        bss_hide_bands(&step->features[o], shared);
    judge->network->step(judge->networks, step->features, decisions, step->count);
    for (int o = 0; o < step->count; o++) {
        bss_extend_gains(&decisions[o], shared);
        decisions[o].suspicion = judge->suspicions[o] = fmaxf(
            judge->suspicions[o] * (1 - step->seconds / SUSPICION_SECONDS), decisions[o].activity);
        bss_safeguard(&decisions[o], &step->measures[o], &step->habits[o], judge->lossy > 0);
        bss_safeguard_array(decisions, step->habits, step->count, o);
        if (judge->lossy > LOSSY_SECONDS - CLICK_SECONDS)
            bss_safeguard_click(&decisions[o], &step->measures[o], judge->at_loss[o]);
    }
    bss_doubt(judge->doubts, step, decisions);
    bss_safeguard_all(decisions, step->measures, step->count);
}

void bss_judge_note_loss(BssJudge *judge)
{
    judge->lossy = LOSSY_SECONDS;
    memcpy(judge->at_loss, judge->suspicions, sizeof judge->at_loss);
}

void bss_judge_restart(BssJudge *judge)
{
    memset(judge->networks, 0, sizeof judge->networks);
    memset(judge->suspicions, 0, sizeof judge->suspicions);
}

void bss_judge_forget(BssJudge *judge)
{
    memset(judge->doubts, 0, sizeof judge->doubts);
}
