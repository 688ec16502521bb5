"""The constants of the default proposal's warm-up."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LinearRule:
    """A quantity that grows linearly with the dimension k of θ."""

    intercept: float
    slope: float

    def evaluate(self, k: int) -> float:
        """Return `intercept` + `slope` * `k`."""
        return self.intercept + self.slope * k


@dataclass(frozen=True)
class AdaptationConfig:
    """Sample sizes and thresholds, each empirical unless its comment gives a source.

    They affect the cost of warm-up and the efficiency of the proposal, not its
    invariant distribution. Autocorrelation times are integrated ones, in steps for
    each effective draw.
    """

    # Componentwise sweeps, before any fit.
    dispersal_sweeps: int = 2
    min_dispersal_steps: int = 8
    ascent_sweeps: int = 4  # in a round
    max_ascent_rounds: int = 12
    rescale_gain: float = 100.0  # a rise in log Lg after which length scales are stale
    length_scale_chain_count: int = 4
    stationary_gain: LinearRule = LinearRule(5, 2)  # of log Lg, in a round

    # Adaptive importance sampling. Efficiency is the weights' ESS over their count.
    importance_sample_size: LinearRule = LinearRule(300, 150)
    max_importance_rounds: int = 8
    min_failed_rounds: int = 5  # since a low efficiency is too noisy to show a stall
    min_efficiency_gain: float = 1.15  # the ratio between rounds that continues them
    min_efficiency: float = 0.2  # below it, warm-up switches to windows of chain steps
    target_efficiency: float = 0.5  # from weights this even, one more fit is enough

    # Windows of chain steps. The totals are over all chains.
    first_window_total_steps: LinearRule = LinearRule(100, 20)
    max_total_steps: LinearRule = LinearRule(40_000, 10_000)
    max_step_divisor: int = 16  # more chains than this do not raise that limit
    window_growth: float = 1.5
    window_ess: LinearRule = LinearRule(0, 100)  # of a window that ends warm-up
    over_budget_window_ess: LinearRule = LinearRule(50, 10)  # after `size` steps
    fit_point_count: LinearRule = LinearRule(0, 400)  # to which a window is thinned

    # A piecewise t is tried above this autocorrelation time, or in a funnel.
    max_autocorrelation_time: LinearRule = LinearRule(5, 1 / 6)
    piecewise_window_count: int = 5  # windows before it is first tried
    # In a funnel's neck log Lg is this far above the chains' mean. Under a log-concave
    # density, no point is over k above it.
    neck_log_density_gap: LinearRule = LinearRule(20, 2)
    max_neck_autocorrelation_time: float = 12.0  # above it, such a neck is refused
    # A steeper coupling also marks a funnel, whose neck its linear fit undersamples.
    max_scale_slope: float = 0.3

    # The frozen kernel.
    burn_in_autocorrelation_times: float = 2.0
    max_burn_in_steps: int = 1000
    thinned_autocorrelation_time: float = 10.0  # what thinning aims at
    min_chain_ess: float = 12.0  # it thins more for this, which split R-hat needs
    max_thinning: int = 25
    divergence_limit: float = 1e100  # |θ| past which the posterior is improper


CONFIG = AdaptationConfig()
