"""The estimates that every Monte Carlo sample supports, weighted or not."""

from abc import abstractmethod
from typing import Any

import numpy as np

from lecture_lib._core.errors import Refusal
from lecture_lib._core.estimate import Estimate
from lecture_lib._core.types import Array
from lecture_lib.diagnostics.diagnosis import Diagnosis
from lecture_lib.diagnostics.moments import check_moment
from lecture_lib.posterior.base import Posterior, QuantileFunction, build_inverse_cdf
from lecture_lib.posterior.quantity import Component, Quantity, is_indicator

PSEUDO_COUNT = 2  # successes, and failures, in Agresti and Coull's binomial interval
INTERVAL_ERRORS = 2  # half the width of a 95% interval, in standard errors
# (z⁴ + 2z² − 3) / 18 at z = 1.96: a studentized mean's 95% limits lie further out by
# this multiple of skewness² / n, to second order in its Edgeworth expansion.
SKEWNESS_COEFFICIENT = 1.08
# Autocorrelation multiplies the skewness of a sum by up to 1.5 in an AR(1) chain. The
# rest is empirical: the runs that miss a tail also underestimate its skewness.
MAX_SKEWNESS_INFLATION = 2.6
LEVEL_TOLERANCE = 1e-9  # relative; so that seven weights of 0.01 reach the level 0.07
BATCH_VALUE_COUNT = 2**17  # empirical: the temporary arrays then stay in the CPU cache


class SampledPosterior(Posterior):
    """A posterior whose `_compute_average` takes one row of values or several."""

    @abstractmethod
    def _get_diagnosis(self) -> Diagnosis | None:
        """Return what the sampler learned, or None if ``check=False``."""

    @abstractmethod
    def _resample_values(self, values: Array) -> Array:
        """Return an unweighted sample, given one value for each point."""

    @abstractmethod
    def _get_min_ess(self) -> float:
        """Return the ESS to assume for a quantity that is constant in the sample."""

    def _estimate_means(self, quantity: Quantity) -> Estimate:
        thetas, _ = self._get_points()
        rows = quantity.evaluate(thetas).reshape(len(thetas), -1).T
        rows = np.ascontiguousarray(rows, dtype=float)
        diagnosis, is_scalar = self._get_diagnosis(), len(self.names) == 1
        for component, values in zip(quantity.components, rows, strict=True):
            if diagnosis and not is_indicator(values):
                check_moment(
                    component.evaluate,
                    self._resample_values(values),
                    diagnosis.tails,
                    component.name,
                    factor_count=component.factor_count,
                    is_scalar_polynomial=is_scalar and component.degree > 0,
                )
        batch_count = min(rows.size // BATCH_VALUE_COUNT + 1, len(rows))
        batches = map(self._average_rows, np.array_split(rows, batch_count))
        return Estimate(*np.hstack(list(batches)).reshape(2, *quantity.shape))

    def _estimate_mean(self, component: Component) -> Estimate:
        return self._estimate_means(Quantity((), [component], component.evaluate))

    def _average_rows(self, rows: Array) -> tuple[Array, Array]:
        """Return means and errors. An event of proportion 0 or 1 gets pseudo-counts."""
        average = self._compute_average(rows)
        for j, mean in enumerate(average.value):
            if mean in (0, 1) and is_indicator(rows[j]):
                average.error[j] += np.sqrt(PSEUDO_COUNT) / self._get_min_ess()
        return average.value, average.error

    def _build_quantile_function(self, component: Component) -> QuantileFunction:
        thetas, weights = self._get_points()
        values = component.evaluate(thetas)
        inverse_cdf = build_inverse_cdf(values, weights)
        sampled = values[weights > 0]  # the points of weight 0 come last
        min_level, min_upper_mass = weights[[sampled.argmin(), sampled.argmax()]]

        def estimate_quantile(p: float) -> Estimate:
            """Map a 95% interval for the CDF at the quantile through its inverse."""
            if self._get_diagnosis() and not min_level <= p <= 1 - min_upper_mass:
                raise Refusal(
                    f"The {p:g} quantile lies beyond all {len(sampled):,} draws. "
                    "Increase size."
                )
            value = inverse_cdf(p * (1 - LEVEL_TOLERANCE))
            # At an atom the CDF has two limits. The one nearer to ½ is less certain.
            events = np.array([values < value, values <= value], float)
            event = events[[abs(events @ weights - 0.5).argmin()]]
            radius = INTERVAL_ERRORS * self._average_rows(event)[1].item()
            if np.isnan(radius):
                return Estimate(value, np.nan)
            width = inverse_cdf(p + radius) - inverse_cdf(p - radius)
            return Estimate(value, width / (2 * INTERVAL_ERRORS))

        return estimate_quantile


@np.errstate(all="ignore")
def compute_sum_error(terms: Array, autocorrelation_time: Any = 1) -> Array:
    """Return the standard error of the sum of each row of centred `terms`.

    It is widened by the Edgeworth term for their skewness, which matters for a
    variance. For a rare event it has the effect of Agresti and Coull's pseudo-counts.
    """
    squares = np.vecdot(terms, terms)
    cubes = np.vecdot(terms * terms, terms)
    skewness = cubes / squares * np.sqrt(autocorrelation_time / squares)
    skewness *= np.clip(autocorrelation_time, 1, MAX_SKEWNESS_INFLATION)
    # A sum of independent terms has an estimated skewness of at most 1.
    factor = 1 + SKEWNESS_COEFFICIENT * np.fmin(skewness**2, 1)
    return np.asarray(factor * np.sqrt(autocorrelation_time * squares))
