"""The tests and coefficients of a study. Each is None where the data cannot support it."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # which loads scipy.stats only when a test is run
from numpy.typing import ArrayLike, NDArray

MIN_GROUP = 3
MIN_PAIRS = 5
ALPHA = 0.05
_ROUNDING = 1e-9  # any spread below this is rounding error, and would give a huge F

Floats = NDArray[np.float64]
Groups = Mapping[str, Floats]

REGRESSION = "regression with HC3 errors"
WELCHS_ANOVA = "Welch's ANOVA"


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
        if self.p is None:
            return ""
        df = ", ".join(f"{round(each, 1):g}" for each in (self.df, self.df2) if each)
        return f"{self.symbol}({df}) = {round(self.statistic or 0, 2) + 0.0:.2f}, {p_text(self.p)}"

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


def welch_anova(samples: Sequence[Floats]) -> Statistic | None:
    """Compare the groups' means without assuming equal variances."""
    if not all(map(_varies, samples)):
        return None
    # SciPy has this test only from version 1.16, which needs Python 3.11.
    n, means, variances = np.transpose([(len(s), s.mean(), s.var(ddof=1)) for s in samples])
    weights, df = n / variances, len(n) - 1
    correction = np.sum((1 - weights / weights.sum()) ** 2 / (n - 1)) / (len(n) ** 2 - 1)
    apart = weights @ (means - np.average(means, weights=weights)) ** 2
    f, df2 = apart / df / (1 + 2 * (len(n) - 2) * correction), 1 / (3 * correction)
    between, within = n @ (means - np.average(means, weights=n)) ** 2, (n - 1) @ variances
    return f_test(WELCHS_ANOVA, f, df, df2, between / (between + within))


def f_test(method: str, f: float, df: float, df2: float, eta2: float) -> Statistic:
    p = scipy.stats.f.sf(f, df, df2)
    return Statistic(method, symbol="F", statistic=f, df=df, df2=df2, p=p, effect_size=eta2)


def cohens_d(one: Floats, other: Floats) -> float | None:
    """By the mean of the two variances."""
    if min(len(one), len(other)) < 2 or not _varies(one, other):
        return None
    return float((one.mean() - other.mean()) / np.sqrt((one.var(ddof=1) + other.var(ddof=1)) / 2))


def _t_test(method: str, estimate: float, test: Any, d: float | None) -> Statistic:
    low, high = test.confidence_interval()
    return Statistic(
        method, estimate, low, high, "t", test.statistic, test.df, p=test.pvalue, effect_size=d
    )


def welch_test(one: Floats, other: Floats) -> Statistic | None:
    """Test the first group's mean less the second's."""
    if not _varies(one, other):
        return None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Precision loss")  # one group may be constant
        test = scipy.stats.ttest_ind(one, other, equal_var=False)
    return _t_test("Welch's t", one.mean() - other.mean(), test, cohens_d(one, other))


def paired_test(differences: Floats) -> Statistic | None:
    """Test people's differences against zero."""
    if len(differences) < MIN_GROUP or not _varies(differences):
        return None
    test, mean = scipy.stats.ttest_1samp(differences, 0), differences.mean()
    return _t_test("paired t", mean, test, mean / differences.std(ddof=1))


def regression(predictors: Floats, values: Floats) -> list[Statistic]:
    """Test each predictor's coefficient, with HC3 errors. An intercept is added."""
    design = np.column_stack([np.ones(len(values)), predictors])
    df = len(values) - design.shape[1]
    if df < 2 * MIN_GROUP or np.linalg.matrix_rank(design) < design.shape[1] or not _varies(values):
        return []
    solver = np.linalg.pinv(design)
    leverage = (design * solver.T).sum(axis=1)
    if leverage.max() > 1 - 1e-6:  # one person alone would determine a coefficient
        return []
    slopes = solver @ values
    errors = np.linalg.norm(solver * (values - design @ slopes) / (1 - leverage), axis=1)
    tests = []
    for slope, error in zip(slopes[1:], errors[1:], strict=True) if errors.all() else ():
        reach, t = error * scipy.stats.t.ppf(0.975, df), slope / error
        p = 2 * scipy.stats.t.sf(abs(t), df)
        tests.append(Statistic(REGRESSION, slope, slope - reach, slope + reach, "t", t, df, p=p))
    return tests


def compare_shares(counts: Sequence[tuple[int, int]]) -> Statistic | None:
    """Two groups' (cases, people): Pearson's test, and Newcombe's interval of first less second."""
    table = [[cases, n - cases] for cases, n in counts]
    if min(n for _, n in counts) < MIN_GROUP or not np.sum(table, axis=0).all():
        return None
    found = scipy.stats.chi2_contingency(table, correction=False)
    one, other = (cases / n for cases, n in counts)
    a, b = (scipy.stats.binomtest(*each).proportion_ci(method="wilson") for each in counts)
    low = one - other - np.hypot(one - a.low, b.high - other)
    high = one - other + np.hypot(a.high - one, other - b.low)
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


def correlation(x: Floats, y: Floats) -> Correlation | None:
    if len(x) < MIN_PAIRS or not (_varies(x) and _varies(y)):
        return None
    result = scipy.stats.pearsonr(x, y)
    return Correlation(result.statistic, *result.confidence_interval())


def spearman_brown(half: Correlation) -> Correlation | None:
    """The whole test's reliability. Halves that disagree have none to step up."""
    if half.r <= 0:
        return None
    return Correlation(*(max(-1, 2 * r / (1 + r)) for r in (half.r, half.low, half.high)))


def intraclass(x: Floats, y: Floats) -> Correlation | None:
    """ICC(A,1): unlike r, it falls when one measurement is steadily higher than the other."""
    if (n := len(x)) < MIN_PAIRS or not (_varies(x) and _varies(y) and _varies(x - y)):
        return None
    # The mean squares, and the interval of McGraw and Wong (1996).
    people, error = (x + y).var(ddof=1) / 2, (x - y).var(ddof=1) / 2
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
