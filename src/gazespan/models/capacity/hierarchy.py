"""A population's K and attention, estimated from everyone's likelihood at once (empirical Bayes).

The population is a bivariate normal over K and attention, cut off at the edges of the grid, with
its own share of ideal guessers. It is fitted by maximum marginal likelihood.

Each person also gets a *score* for each mean: that mean plus their influence on it. The scores
average to the population's mean, and their spread gives its standard error whatever the true
population's shape. So ordinary tests on scores compare populations, repeated measures included,
without the shrinkage and the confounding that tests on people's own estimates suffer from.
"""

from dataclasses import dataclass, replace

import numpy as np

from gazespan.models.capacity.bayes import rules_for
from gazespan.models.capacity.design import Design, Detection, Floats, Guessing
from gazespan.models.capacity.grid import Grid
from gazespan.models.capacity.posterior import likelihoods

MEASURES = ("k", "attention", "k_effective")
_PRIOR_PEOPLE = 0.25  # the weight of the usual prior, which keeps a small group's fit finite


@dataclass(frozen=True, eq=False)
class Population:
    """Each array has a column for each of MEASURES."""

    mean: Floats
    pooled: Floats  # each person's posterior mean under the population
    scores: Floats


def evidence(
    design: Design,
    responses: Floats,
    guessing: Guessing | None = None,
    detection: Detection = "continuous",
) -> tuple[Grid, Floats]:
    """Each person's likelihood by rule, K and attention. `design` has a row of trials for each."""
    grid = Grid.covering(design)
    if has_one_kind_of_change(design):
        # The ideal rule then fits any capacity, and a K far above the array fits as well as any
        # other, given less attention. Either would let a group's effective capacity drift.
        grid, guessing = replace(grid, most_held=design.largest_k), guessing or "equal"
    return grid, likelihoods(design, responses, grid, rules_for(design, guessing), detection)


def has_one_kind_of_change(design: Design) -> bool:
    return bool(np.ptp(design.set_size) == 0 and design.n_changes.max() == 1)


def fit_population(grid: Grid, by_person: Floats) -> Population:
    n, n_rules = by_person.shape[:2]
    rule, k, a = (
        axis.ravel() for axis in np.meshgrid(range(n_rules), grid.k, grid.attention, indexing="ij")
    )
    x, y = k - 3.2, 8 * (a - 0.85)
    terms = np.column_stack([x, y, x * y, x * x, y * y, *[rule][: n_rules - 1]])
    values = np.column_stack([k, a, np.tile(grid.effective.ravel(), n_rules)])
    base, usual = (
        np.tile(each.ravel(), n_rules) for each in (grid.flat_prior, grid.prior / n_rules)
    )
    data, anchor, weight = by_person.reshape(n, -1), usual @ terms, n + _PRIOR_PEOPLE

    def at(theta: Floats) -> tuple[float, Floats, Floats]:
        """The penalised log-likelihood, the population, and each person's likelihood under it."""
        log_mass = terms @ theta
        mass = base * np.exp(log_mass - log_mass.max())
        log_total = np.log(mass.sum()) + log_mass.max()
        mass = (mass / mass.sum()).clip(1e-30)
        marginal = (data @ mass.astype(data.dtype)).astype(float) + 1e-30
        return (
            float(np.log(marginal).sum() + _PRIOR_PEOPLE * (anchor @ theta - log_total)),
            mass,
            marginal,
        )

    theta = np.array([0, 0.3, 0, -0.3, -0.3, 0])[: terms.shape[1]]
    height, mass, marginal = at(theta)
    for _ in range(60):
        centred = terms - mass @ terms
        spread = centred.T * mass @ centred
        own = data @ (mass[:, None] * centred).astype(data.dtype) / marginal[:, None]
        everyone = mass * ((1 / marginal).astype(data.dtype) @ data)
        # Louis's formula: the information if K and A were observed, less their posterior variance.
        information = weight * spread - (centred.T * everyone @ centred - own.T @ own)
        sizes, axes = np.linalg.eigh(information)
        inverse = axes / np.maximum(abs(sizes), 1e-3 * _PRIOR_PEOPLE) @ axes.T
        gradient = own.sum(axis=0) + _PRIOR_PEOPLE * (anchor - mass @ terms)
        step = inverse @ gradient
        if step @ gradient < 1e-4:
            break
        for share in 0.5 ** np.arange(12):
            if (tried := at(theta + share * step))[0] > height:
                theta, (height, mass, marginal) = theta + share * step, tried
                break
        else:
            break
    mean, slopes = mass @ values, inverse @ (centred.T * mass @ values)
    influence = (own - own.mean(axis=0)) @ slopes
    # Widen the scores by the prior's variance, which matters where the data say little about K.
    from_data = (influence**2).sum(axis=0)
    from_prior = _PRIOR_PEOPLE * np.diag(slopes.T @ spread @ slopes)
    scores = mean + n * influence * np.sqrt(1 + from_prior / (from_data + 1e-12))
    pooled = data @ (mass[:, None] * values).astype(data.dtype) / marginal[:, None]
    return Population(mean, pooled, scores)
