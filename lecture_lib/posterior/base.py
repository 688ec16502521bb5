"""The queries that every posterior answers, however it was computed."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lecture_lib._core.errors import Refusal, UndefinedMoment, format_theta
from lecture_lib._core.estimate import Estimate
from lecture_lib._core.types import Array, Function
from lecture_lib._core.validation import validate_names
from lecture_lib.losses import absolute_loss, linear_loss, squared_loss
from lecture_lib.posterior.quantity import Component, Quantity, validate_finite
lazy from lecture_lib.posterior.action import ExpectedLoss
lazy from lecture_lib.posterior.summary import Summary

type QuantileFunction = Callable[[float], Estimate]

SUMMARY_LEVELS = {"2.5%": 0.025, "median": 0.5, "97.5%": 0.975}


class Posterior(ABC):
    """What quadrature and the samplers return.

    Every answer is an `Estimate`. A function passed to a method takes one θ, or
    with ``vectorized=True`` a batch of them. It may return a number or an array, and
    an array gets an answer for each entry. γ stands for ``of``, or else for θ itself.

    Attributes
    ----------
    names : list of str
        The name of each coordinate of θ.

    Examples
    --------
    >>> from lecture_lib import linear_loss, quadrature
    >>> uniform = quadrature(lambda theta: 0.0, (0, 1))
    >>> round(uniform.probability(lambda theta: theta > 0.9).value, 6)
    0.1
    >>> uniform.interval(0.9).value.round(6)
    array([0.05, 0.95])
    >>> round(uniform.bayes_action(linear_loss(under=3, over=1)).value, 6)
    0.75
    """

    # Whether the points are a sample, whose error exceeds that of quantizing them.
    _has_sampled_points = True

    def __init__(self, example: Array, names: Sequence[str] | None) -> None:
        """`example` is a batch of one θ at which the posterior is positive."""
        self._example = example
        self.names = validate_names(names, example.shape[1:])

    def expect(self, q: Function, *, vectorized: bool = False) -> Estimate:
        """The notes' Q: the posterior mean of q(θ)."""
        return self._estimate_means(self._build_quantity(q, vectorized, "q"))

    def probability(self, event: Function, *, vectorized: bool = False) -> Estimate:
        """The posterior probability that ``event(theta)`` is true."""
        quantity = self._build_quantity(event, vectorized, "event")
        indicators = [
            replace(each, evaluate=partial(_evaluate_indicator, each.evaluate))
            for each in quantity.components
        ]
        evaluate = partial(_evaluate_indicator, quantity.evaluate)
        estimate = self._estimate_means(Quantity(quantity.shape, indicators, evaluate))
        return Estimate(np.clip(estimate.value, 0, 1), estimate.error)

    def mean(self) -> Estimate:
        """The posterior mean of each coordinate, refused if there is none."""
        return self._estimate_means(self._build_gamma())

    def std(self, of: Function | None = None, *, vectorized: bool = False) -> Estimate:
        """The posterior standard deviation of each entry of γ."""
        gamma = self._build_gamma(of, vectorized)
        estimates = [
            self._estimate_sd(each, self._estimate_mean(each))
            for each in gamma.components
        ]
        return _stack_estimates(estimates, gamma.shape)

    def cov(self, of: Function | None = None, *, vectorized: bool = False) -> Estimate:
        """The posterior covariance matrix of γ, or its variance if γ is a number."""
        gamma = self._build_gamma(of, vectorized)
        pairs = [(each, self._estimate_mean(each)) for each in gamma.components]
        entries = {}
        for i, j in itertools.combinations_with_replacement(range(len(pairs)), 2):
            entries[i, j] = entries[j, i] = self._estimate_covariance(
                *pairs[i], *pairs[j]
            )
        return _stack_estimates(
            [entries[index] for index in sorted(entries)], gamma.shape * 2
        )

    def quantile(
        self, p: ArrayLike, of: Function | None = None, *, vectorized: bool = False
    ) -> Estimate:
        """The least t with P[γ(θ) ≤ t] ≥ p, for each entry of γ.

        If ``p`` is a list of levels, they index the first axis of the answer.
        """
        levels = _validate_levels(p)
        gamma = self._build_gamma(of, vectorized)
        by_component = [
            list(map(self._build_quantile_function(each), levels.flat))
            for each in gamma.components
        ]
        by_level = zip(*by_component, strict=True)
        return _stack_estimates(
            list(itertools.chain(*by_level)), levels.shape + gamma.shape
        )

    def median(
        self, of: Function | None = None, *, vectorized: bool = False
    ) -> Estimate:
        """The posterior median of each entry of γ."""
        return self.quantile(0.5, of, vectorized=vectorized)

    def interval(
        self, level: float, of: Function | None = None, *, vectorized: bool = False
    ) -> Estimate:
        """The equal-tailed credible interval, as in ``low, high = interval(0.95)``."""
        if not (isinstance(level, Real) and 0 < float(level) < 1):
            raise Refusal(
                "level must be one number strictly between 0 and 1, such as 0.95, not "
                f"{level!r}."
            )
        levels = [(1 - level) / 2, (1 + level) / 2]
        return self.quantile(levels, of, vectorized=vectorized)

    def bayes_action(
        self, loss: Function, of: Function | None = None, *, vectorized: bool = False
    ) -> Estimate:
        """The number a that minimises the posterior mean of ``loss(γ(θ), a)``.

        Lecture 1's theorems answer for the library's own losses. For any other, the
        whole line is searched. With ``vectorized=True`` the loss takes an array of
        γ(θ) and one a. The search is faster if γ is a number.
        """
        if loss is squared_loss:
            return self._estimate_means(self._build_gamma(of, vectorized))
        if loss is absolute_loss:
            return self.median(of, vectorized=vectorized)
        if isinstance(loss, linear_loss):
            level = loss.under / (loss.under + loss.over)
            return self.quantile(level, of, vectorized=vectorized)
        if loss is linear_loss or not callable(loss):
            raise Refusal(
                "loss must be a function of (θ, a), such as squared_loss or "
                f"linear_loss(under=3, over=1), but it is {loss!r}."
            )
        return self._search_action(loss, self._build_gamma(of, vectorized), vectorized)

    def summary(self) -> Summary:
        """A table with a row for each coordinate, for Jupyter or a terminal.

        ``pd.DataFrame(posterior.summary().to_dict())`` gives its numbers to pandas.
        """
        reasons: dict[str, None] = {}

        def call_unless_refused(function: Callable[..., Any], *arguments: Any) -> Any:
            try:
                return function(*arguments)
            except Refusal as refusal:
                reasons[str(refusal)] = None
                return None

        headings = ["mean", "sd", *SUMMARY_LEVELS]
        rows: list[list[Estimate | None]] = [[None] * len(headings)] * len(self.names)
        if theta := call_unless_refused(self._build_gamma):
            for j, component in enumerate(theta.components):
                mean = call_unless_refused(self._estimate_mean, component)
                sd = mean and call_unless_refused(self._estimate_sd, component, mean)
                quantile = self._build_quantile_function(component)
                levels = SUMMARY_LEVELS.values()
                rows[j] = [
                    mean,
                    sd,
                    *(call_unless_refused(quantile, p) for p in levels),
                ]
        columns = dict(zip(headings, zip(*rows, strict=True), strict=True))
        return Summary(
            self.names, columns | self._get_summary_columns(), " ".join(reasons)
        )

    @abstractmethod
    def _validate(self) -> None:
        """Raise a Refusal if no query can be answered."""

    @abstractmethod
    def _estimate_mean(self, component: Component) -> Estimate:
        """Return the posterior mean, or raise UndefinedMoment."""

    @abstractmethod
    def _build_quantile_function(self, component: Component) -> QuantileFunction:
        """Return the function from a level to that posterior quantile."""

    @abstractmethod
    def _get_points(self) -> tuple[Array, Array]:
        """Return representative values of θ, and their weights, which sum to 1."""

    @abstractmethod
    def _compute_average(self, values: Array) -> Estimate:
        """Return the weighted mean of one value for each of `_get_points`."""

    def _get_summary_columns(self) -> dict[str, Any]:
        """Return the summary's columns that follow the estimates."""
        return {}

    def _build_quantity(
        self, function: Function, vectorized: bool, name: str
    ) -> Quantity:
        self._validate()
        return Quantity.from_function(
            function, self._example, vectorized=vectorized, name=name
        )

    def _build_gamma(
        self, of: Function | None = None, vectorized: bool = False
    ) -> Quantity:
        if of is not None:
            return self._build_quantity(of, vectorized, "of")
        self._validate()
        return Quantity.from_coordinates(self._example.shape[1:], self.names)

    def _estimate_means(self, quantity: Quantity) -> Estimate:
        estimates = [self._estimate_mean(each) for each in quantity.components]
        return _stack_estimates(estimates, quantity.shape)

    def _estimate_covariance(
        self, first: Component, mean: Estimate, second: Component, second_mean: Estimate
    ) -> Estimate:
        product = first.multiply_deviations(second, mean.value, second_mean.value)
        estimate = self._estimate_mean(product)
        # Centring on estimated means shifts the result by the product of their errors.
        return Estimate(estimate.value, estimate.error + mean.error * second_mean.error)

    def _estimate_sd(self, component: Component, mean: Estimate) -> Estimate:
        variance = self._estimate_covariance(component, mean, component, mean)
        value = max(variance.value, 0)
        # The delta method, in a form that stays a bound and is finite at 0.
        denominator = np.sqrt(value) + np.sqrt(abs(value - variance.error))
        return Estimate(np.sqrt(value), variance.error / (denominator or 1))

    def _search_action(
        self, loss: Function, gamma: Quantity, vectorized: bool
    ) -> Estimate:
        thetas, weights = self._get_points()
        expected_loss = ExpectedLoss(
            loss,
            gamma.evaluate(thetas),
            weights,
            self._compute_average,
            vectorized=vectorized,
            quantize=self._has_sampled_points,
        )
        action = expected_loss.minimize()

        def evaluate_regret(thetas: Array) -> Array:
            regrets = expected_loss.compute_regret(action.value, gamma.evaluate(thetas))
            return validate_finite(regrets, thetas, "q")

        # The points give a finite answer even when the tails allow none.
        try:
            self._estimate_mean(Component("q(θ)", evaluate_regret))
        except Refusal as refusal:
            raise UndefinedMoment(
                "This loss grows too fast for the posterior's tails, so use one that "
                f"grows more slowly. With q(θ) as the loss: {refusal}",
                theta=refusal.theta,
                value=refusal.value,
            ) from None
        return action


def build_inverse_cdf(values: Array, weights: Array) -> Callable[[float], float]:
    """Return the quantile function of a weighted sample, clipped to its range."""
    order = values.argsort()
    values, cdf = values[order], weights[order].cumsum()
    return lambda level: float(values[min(int(cdf.searchsorted(level)), len(cdf) - 1)])


def _stack_estimates(estimates: list[Estimate], shape: tuple[int, ...]) -> Estimate:
    values = np.reshape([estimate.value for estimate in estimates], shape)
    errors = np.reshape([estimate.error for estimate in estimates], shape)
    return Estimate(values, errors)


def _evaluate_indicator(event: Function, thetas: Array) -> Array:
    values: Array = event(thetas)
    if (is_invalid := (values != 0) & (values != 1)).any():
        theta = thetas[is_invalid.nonzero()[0][0]]
        raise Refusal(
            f"An event must be True or False, but at θ = {format_theta(theta)} it is "
            f"{values[is_invalid][0]:.6g}. For the mean of a number, use expect.",
            theta=theta,
        )
    return values


def _validate_levels(p: ArrayLike) -> Array:
    levels = np.array(p, dtype=object)
    if not levels.size or not all(
        isinstance(level, Real) and 0 < float(level) < 1 for level in levels.flat
    ):
        raise Refusal(
            "p must be a number strictly between 0 and 1, or a list of such numbers, "
            f"not {p!r}."
        )
    return levels.astype(float)
