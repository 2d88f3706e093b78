"""Attention, with the help of trials that gaze shows to be unseen.

Attention is the share of trials seen, on two assumptions: every unseen trial is a lapse, and no
seen trial is. Both are tested. The interval rests on neither, nor on how the person guesses with
their eyes shut.
"""

import numpy as np
from scipy.special import betaincinv

from gazespan.models.capacity.bayes import fit_bayes
from gazespan.models.capacity.design import Design, Detection, Ints
from gazespan.models.capacity.goodness import discrimination

MIN_UNSEEN = 15  # fewer responses cannot show whether they are guesses
MAX_UNSEEN_Z = 2.58  # answers on unseen trials that beat chance by more are not guesses
_DOUBT_Z = 1.28  # a tenth of true guessers beat chance by this much
_MOST_HIDDEN = 0.03  # the share of seen trials that may be lapses, for the estimate to stand


def verified_attention(
    seen: Design, responses: Ints, unseen: Design, guesses: Ints, detection: Detection
) -> tuple[str, float | None, float, float]:
    """Return a status, the estimate if it stands, and the two ends of its range."""
    n_seen, n_unseen = seen.n_trials.sum(), unseen.n_trials.sum()
    fits = fit_bayes(seen, responses, None, detection)
    # A z score grows with the root of the number of trials.
    z, z_seen = float(discrimination(unseen, guesses)), float(discrimination(seen, responses))
    most_attended = np.clip((z + 1.64) / max(z_seen, 1e-9) * np.sqrt(n_seen / n_unseen), 0, 1)
    least, most = betaincinv(n_seen + 0.5, n_unseen + 0.5, [0.05, 0.95])
    low = least * fits.attention_low[0]
    high = (most + (1 - most) * most_attended) * fits.attention_high[0]
    status = "estimate"
    if z > _DOUBT_Z:
        status = "partly seen"
    elif fits.attention[0] < 1 - _MOST_HIDDEN:
        status = "hidden lapses"
    share = round(float(n_seen / (n_seen + n_unseen) * fits.attention[0]), 3)
    return status, share if status == "estimate" else None, round(low, 3), round(high, 3)
