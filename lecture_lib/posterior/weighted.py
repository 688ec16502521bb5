"""Independent draws with importance weights, and the estimates that they support."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lecture_lib._core.estimate import Estimate
from lecture_lib._core.types import Array
from lecture_lib.algorithms.importance import resample_systematically
from lecture_lib.diagnostics.diagnosis import Diagnosis
from lecture_lib.posterior.sampled import SampledPosterior, compute_sum_error


class ImportanceSample(SampledPosterior):
    """Weighted draws, as `importance_sample` returns them.

    Every query uses the weights. `values` alone is a sample from h, not the posterior.

    Attributes
    ----------
    values : ndarray
        The draws from h, of shape (size,) or (size, k).
    weights : ndarray
        Their weights, which sum to 1.
    ess : float
        The effective sample size, 1 / Σ weights².
    pareto_shape : float
        The shape k̂ of the weights' tail. Their variance is finite if it is below ½.
    log_evidence : Estimate
        log Z, from the mean of L(θ)g(θ)/h(θ).
    """

    def __init__(
        self,
        values: Array,
        weights: Array,
        log_Z: float,
        pareto_shape: float,
        *,
        names: Sequence[str] | None,
        diagnosis: Diagnosis | None,
        unsampled: tuple[Array, Array],
    ) -> None:
        """With no `diagnosis`, nothing is checked.

        `unsampled` is a weighted sample of the posterior mass that `values` does not
        reach. It enters no estimate, but the bias that it shows enters every error.
        """
        unsampled_thetas, unsampled_weights = unsampled
        super().__init__(values[[weights.argmax()]], names)
        values.flags.writeable = weights.flags.writeable = False
        self.values, self.weights, self.pareto_shape = values, weights, pareto_shape
        self.ess = float(1 / (weights @ weights))
        # The delta method, with one extra weight of 0 so that the error is positive.
        size = len(weights)
        variance = ((weights - 1 / size) ** 2).sum() + 1 / size**2
        error = np.hypot(np.sqrt(variance), unsampled_weights.sum())
        self.log_evidence = Estimate(log_Z, error)
        self._diagnosis = diagnosis
        # A user's function need not be defined where the posterior is 0.
        self._thetas = np.concatenate([values[weights > 0], unsampled_thetas])
        self._weights = np.r_[weights[weights > 0], np.zeros(len(unsampled_weights))]
        self._unsampled_weights = unsampled_weights

    def __repr__(self) -> str:
        return (
            f"<ImportanceSample: {len(self.values):,} draws, ESS {self.ess:,.0f}, "
            f"Pareto shape {self.pareto_shape:.2f}; see .summary()>"
        )

    def _get_diagnosis(self) -> Diagnosis | None:
        return self._diagnosis

    def _validate(self) -> None:
        """`importance_sample` has already raised any refusal."""

    def _resample_values(self, values: Array) -> Array:
        return values[resample_systematically(self._weights, len(values))]

    def _get_min_ess(self) -> float:
        return self.ess

    def _get_points(self) -> tuple[Array, Array]:
        return self._thetas, self._weights

    def _compute_average(self, values: Array) -> Estimate:
        """Return the ratio estimate. Its error is the delta method's, plus the bias."""
        mean = np.average(values, axis=-1, weights=self._weights)
        deviations = values - mean[..., None]
        standard_error = compute_sum_error(self._weights * deviations)
        bias = np.vecdot(deviations[..., self._weights == 0], self._unsampled_weights)
        return Estimate(mean, np.hypot(standard_error, bias))

    def _get_summary_columns(self) -> dict[str, Any]:
        k = len(self.names)
        return {"ESS": [self.ess] * k, "Pareto shape": [self.pareto_shape] * k}
