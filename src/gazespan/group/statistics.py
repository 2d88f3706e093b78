"""The tests and coefficients of a study. Each is None where the data cannot support it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy  # which loads scipy.stats only when a test is run
from numpy.typing import ArrayLike, NDArray

MIN_GROUP = 3
MIN_PAIRS = 5
ALPHA = 0.05
_ROUNDING = 1e-9  # any spread below this is rounding error, and would give a huge F
_UNLIKE_SIZES = 1.25  # times as many people
_SKEWED = 0.75
_SHUFFLES = 2000
_LARGE_GROUP = 100  # whose mean is normal, however skewed its values

Floats = NDArray[np.float64]
Groups = Mapping[str, Floats]

REGRESSION = "regression with HC2 errors"
WELCHS_T, WELCHS_ANOVA = "Welch's t", "Welch's ANOVA"
PERMUTED = ", p by permutation"  # after either


@dataclass(frozen=True)
class Statistic:
    """The numbers of one test or coefficient. Those that it does not have are None."""

    method: str
    estimate: float | None = None
    low: float | None = None  # the estimate's 95% interval, not corrected
    high: float | None = None
    symbol: str = "t"
    statistic: float | None = None
    df: float | None = None
    df2: float | None = None
    p: float | None = None
    effect_size: float | None = None

    @property
    def significant(self) -> bool:
        return self.p is not None and self.p < ALPHA

    @property
    def interval_text(self) -> str:
        if self.estimate is None or self.low is None or self.high is None:
            return ""
        return interval_text(self.estimate, self.low, self.high)

    @property
    def test_text(self) -> str:
        if self.p is None or self.statistic is None:
            return "" if self.p is None else p_text(self.p)
        df = ", ".join(f"{round(each, 1):g}" for each in (self.df, self.df2) if each)
        name = f"{self.symbol}({df})" if df else self.symbol
        return f"{name} = {round(self.statistic, 2) + 0.0:.2f}, {p_text(self.p)}"

    def __str__(self) -> str:
        return ", ".join(filter(None, (self.interval_text, self.test_text)))


@dataclass(frozen=True)
class Correlation:
    r: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.r:.2f} [{self.low:.2f}, {self.high:.2f}]"


def p_text(p: float) -> str:
    """With a further digit where rounding would hide that p is under .05."""
    if not 0.001 <= p <= 0.999:
        return "p < .001" if p < 0.001 else "p > .999"
    text = f"{min(p, 0.0499):.4f}" if ALPHA - 0.0005 <= p < ALPHA else f"{p:.3f}"
    return f"p = {text[1:]}"


def known(values: ArrayLike | Sequence[float | None]) -> Floats:
    array = np.array(values, float)
    return array[~np.isnan(array)]


def complete_pairs(pairs: Sequence[Sequence[float | None]] | Floats) -> Floats:
    """The firsts and the seconds, of the pairs that have both."""
    both = np.array(pairs, float).reshape(-1, 2)
    return both[~np.isnan(both).any(axis=1)].T


def mean_sd(values: ArrayLike) -> str:
    array = known(values)
    if len(array) < 2:
        return f"{array[0]:.2f}" if len(array) else "–"
    return f"{array.mean():.2f} ({array.std(ddof=1):.2f})"


def margin(values: Floats) -> float:
    """Half the width of the mean's 95% interval."""
    if len(values) < 2:
        return math.nan
    return float(scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(values))


def interval_text(estimate: float, low: float, high: float) -> str:
    """With further digits for a narrow interval, such as that of a slope per month."""
    digits = 2
    if high - low > _ROUNDING:
        digits = min(max(2, 1 - math.floor(math.log10(high - low))), 6)
    texts = (f"{round(each, digits) + 0.0:.{digits}f}" for each in (estimate, low, high))
    return "{} [{}, {}]".format(*texts)


def mean_and_limits(
    values: Floats, least: float = -math.inf, most: float = math.inf
) -> tuple[float, float, float]:
    """The mean and its 95% interval, which stops at the values that the measure can take."""
    mean, half = values.mean(), margin(values)
    return mean, max(mean - half, least), min(mean + half, most)


def mean_interval(values: Floats, *bounds: float) -> str:
    if len(values) < MIN_GROUP:
        return f"{values.mean():.2f}" if len(values) else "–"
    return interval_text(*mean_and_limits(values, *bounds))


def _varies(*samples: Floats) -> bool:
    return any(np.ptp(sample) > _ROUNDING for sample in samples)


def _welchs_f(samples: Sequence[Floats]) -> tuple[Floats, Floats]:
    """F and its denominator's df, for each row of the samples. With two samples, F is t squared."""
    # SciPy has this test only from version 1.16, which needs Python 3.11.
    n, k = np.array([[each.shape[1]] for each in samples]), len(samples)
    means = np.array([each.mean(axis=1) for each in samples])
    weights = n / np.maximum([each.var(axis=1, ddof=1) for each in samples], _ROUNDING**2)
    spread = np.sum((1 - weights / weights.sum(axis=0)) ** 2 / (n - 1), axis=0) / (k**2 - 1)
    apart = np.sum(weights * (means - np.average(means, 0, weights)) ** 2, axis=0)
    return apart / (k - 1) / (1 + 2 * (k - 2) * spread), 1 / (3 * spread)


def _shuffled_fs(samples: Sequence[Floats]) -> Floats:
    """Welch's F with people dealt to the groups at random; or 0, where its own p is sound.

    Of skewed values, such as those near a floor, a small group often has none of the long tail.
    Its mean and its spread are then both too low, and Welch's test finds a difference.
    """
    n, residuals = np.array([len(s) for s in samples]), np.hstack([s - s.mean() for s in samples])
    cancels = len(n) == 2 and n.max() < _UNLIKE_SIZES * n.min()
    is_even = all(map(_varies, samples)) and abs(scipy.stats.skew(residuals)) < _SKEWED
    if cancels or is_even or n.min() >= _LARGE_GROUP:
        return np.zeros(1)
    everyone = np.tile(np.sort(np.hstack(samples)), (_SHUFFLES, 1))  # the rows' order is no matter
    dealt = np.random.default_rng(0).permuted(everyone, axis=1)
    return _welchs_f(np.split(dealt, n.cumsum()[:-1], axis=1))[0]


def welch_test(samples: Sequence[Floats]) -> Statistic | None:
    """Without assuming equal variances, test the first mean less the second, or three or more."""
    if min(map(len, samples)) < MIN_GROUP or not _varies(*samples):
        return None
    (f,), (df,) = _welchs_f([each[None] for each in samples])
    if f * _ROUNDING > 1000:  # as where two groups are each constant
        return None
    shuffled = _shuffled_fs(samples)
    if len(samples) == 2:
        one, other = samples
        error = np.sqrt(sum(each.var(ddof=1) / len(each) for each in samples))
        least_t = np.sqrt(np.quantile(shuffled, 1 - ALPHA))
        test = _t_test(WELCHS_T, one.mean() - other.mean(), error, df, cohens_d(*samples), least_t)
    else:
        everyone = np.hstack(samples)
        eta2 = 1 - sum(len(s) * s.var() for s in samples) / (len(everyone) * everyone.var())
        test = f_test(WELCHS_ANOVA, f, len(samples) - 1, df, eta2)
    if len(shuffled) > 1 and (p := np.mean(shuffled >= f * (1 - _ROUNDING))) > test.p:
        return replace(test, method=test.method + PERMUTED, p=p, df=None, df2=None)
    return test


def f_test(method: str, f: float, df: float, df2: float, eta2: float) -> Statistic:
    p = scipy.stats.f.sf(f, df, df2)
    return Statistic(method, symbol="F", statistic=f, df=df, df2=df2, p=p, effect_size=eta2)


def cohens_d(one: Floats, other: Floats) -> float | None:
    """By the mean of the two variances."""
    if min(len(one), len(other)) < 2 or not _varies(one, other):
        return None
    return float((one.mean() - other.mean()) / np.sqrt((one.var(ddof=1) + other.var(ddof=1)) / 2))


def _t_test(
    method: str, estimate: float, error: float, df: float, d: float | None, least_t: float = 0
) -> Statistic:
    """The interval reaches at least `least_t` standard errors each way."""
    reach, t = error * max(scipy.stats.t.isf(ALPHA / 2, df), least_t), estimate / error
    p = 2 * scipy.stats.t.sf(abs(t), df)
    return Statistic(method, estimate, estimate - reach, estimate + reach, "t", t, df, None, p, d)


def paired_test(differences: Floats) -> Statistic | None:
    """Test people's differences against zero."""
    if (n := len(differences)) < MIN_GROUP or not _varies(differences):
        return None
    mean, sd = differences.mean(), differences.std(ddof=1)
    return _t_test("paired t", mean, sd / np.sqrt(n), n - 1, mean / sd)


def jackknifed(estimate: float, influence: Floats) -> Floats:
    """A value for each person, whose mean is the `estimate` and whose standard error is its own."""
    return estimate + (len(influence) - 1) * (influence - influence.mean())


def regression(predictors: Floats, values: Floats) -> list[Statistic]:
    """Test each predictor's coefficient, with HC2 errors. An intercept is added.

    The df are Bell and McCaffrey's, which are few where a coefficient rests on a few people.
    """
    design = np.column_stack([np.ones(len(values)), predictors])
    n, k = design.shape
    if n - k < 2 * MIN_GROUP or np.linalg.matrix_rank(design) < k:
        return []
    solver, basis = np.linalg.pinv(design), np.linalg.qr(design)[0]
    leverage, residuals = (basis**2).sum(axis=1), values - basis @ (basis.T @ values)
    # With a leverage of 1, one person alone would determine a coefficient.
    if leverage.max() > 1 - 1e-6 or not _varies(residuals):
        return []
    tests = []
    for row in solver[1:]:
        weights = row**2 / (1 - leverage)
        spread = weights**2 @ (1 - 2 * leverage) + np.sum((basis.T * weights @ basis) ** 2)
        error, df = np.sqrt(weights @ residuals**2), (row @ row) ** 2 / spread
        tests.append(_t_test(REGRESSION, row @ values, max(error, _ROUNDING**2), df, None))
    return tests


def compare_shares(counts: Sequence[tuple[int, int]]) -> Statistic | None:
    """Two groups' (cases, people): Pearson's test, and Newcombe's interval of first less second.

    One rare case in the smaller of two groups would pass that test, so Fisher's is then used.
    """
    table, sizes = [[cases, n - cases] for cases, n in counts], [n for _, n in counts]
    if min(sizes) < MIN_GROUP or not np.sum(table, axis=0).all():
        return None
    found = scipy.stats.chi2_contingency(table, correction=False)
    one, other = (cases / n for cases, n in counts)
    a, b = (scipy.stats.binomtest(*each).proportion_ci(method="wilson") for each in counts)
    low = one - other - np.hypot(one - a.low, b.high - other)
    high = one - other + np.hypot(a.high - one, other - b.low)
    if found.expected_freq.min() < 5 and max(sizes) >= _UNLIKE_SIZES * min(sizes):
        p = scipy.stats.fisher_exact(table).pvalue
        return Statistic("Fisher's exact test", one - other, low, high, p=p)
    return Statistic(
        "Pearson's chi-square", one - other, low, high, "χ²", found.statistic, 1, p=found.pvalue
    )


def sidak(p: float, n_tests: int) -> float:
    """Correct a p for being one of several."""
    if n_tests == 1 or p == 1:
        return p
    return -math.expm1(n_tests * math.log1p(-p))  # 1 - (1 - p) ** n would round a tiny p to 0


def holm(ps: Sequence[float]) -> Floats:
    """Correct a family of p values by Holm's method, keeping their order."""
    order, corrected = np.argsort(ps), np.empty(len(ps))
    corrected[order] = np.maximum.accumulate(np.sort(ps) * np.arange(len(ps), 0, -1))
    return corrected.clip(max=1)


def correlation(x: Floats, y: Floats, n_groups: int = 1) -> Correlation | None:
    """Pearson's r, of values from which the differences between `n_groups` have been taken."""
    if (n := len(x) + 1 - n_groups) < MIN_PAIRS or not (_varies(x) and _varies(y)):
        return None
    r, reach = np.corrcoef(x, y)[0, 1], np.tanh(scipy.stats.norm.isf(ALPHA / 2) / np.sqrt(n - 3))
    return Correlation(r, (r - reach) / (1 - r * reach), (r + reach) / (1 + r * reach))


def spearman_brown(half: Correlation) -> Correlation | None:
    """The whole test's reliability. Halves that disagree have none to step up."""
    if half.r <= 0:
        return None
    return Correlation(*(max(-1, 2 * r / (1 + r)) for r in (half.r, half.low, half.high)))


def intraclass(x: Floats, y: Floats, n_groups: int = 1) -> Correlation | None:
    """ICC(A,1): unlike r, it falls when one measurement is steadily higher than the other."""
    if (n := len(x) + 1 - n_groups) < MIN_PAIRS or not all(map(_varies, (x, y, x - y))):
        return None
    # The mean squares, and the interval of McGraw and Wong (1996).
    people, error = (x + y).var(ddof=n_groups) / 2, (x - y).var(ddof=n_groups) / 2
    visits = n * (x - y).mean() ** 2 / 2
    icc = (people - error) / (people + error + 2 * (visits - error) / n)
    a = 2 * icc / (n * (1 - icc))
    parts = a * visits, (1 + a * (n - 1)) * error
    df = sum(parts) ** 2 / (parts[0] ** 2 + parts[1] ** 2 / (n - 1))
    ratios = scipy.stats.f.ppf([0.975, 0.025], n - 1, df)
    low, high = (
        n * (people - ratios * error) / (ratios * (2 * visits + (n - 2) * error) + n * people)
    )
    return Correlation(icc, low, high)
