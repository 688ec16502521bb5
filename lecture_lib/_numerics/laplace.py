"""The normal approximation at a mode, by Newton's method with finite differences."""

from collections.abc import Callable

import numpy as np

from lecture_lib._core.types import Array

MAX_LAPLACE_DIMENSION = 250  # each iteration evaluates about k²/2 points
# All of these are empirical.
FINITE_DIFFERENCE_STEP = 0.03  # in standard deviations
LINE_SEARCH_STEPS = 2.0 ** np.arange(-12, 4)[:, None]  # multiples of Newton's step
MAX_ITERATIONS = 40
MAX_ABS_LOG_DENSITY = 1e300  # differences of larger values overflow
MIN_CURVATURE = 1e-4  # so an axis grows by a factor of at most 100 an iteration
LOG_DENSITY_TOLERANCE = 0.05
CURVATURE_TOLERANCE = 2  # the factor within which each whitened curvature must be 1


def compute_differences(
    log_density: Callable[[Array], Array], theta: Array, steps: Array
) -> tuple[float, Array, Array] | None:
    """Return the value, gradient and negative Hessian, in units of each row of `steps`.

    Mixed differences are one-sided, so one call evaluates about k²/2 points. The
    result is None if a value is not finite.
    """
    k = len(theta)
    i, j = np.nonzero(np.tri(k, k=-1))
    values = log_density(
        theta + np.vstack([0 * theta, steps, -steps, steps[i] + steps[j]])
    )
    if not (abs(values) < MAX_ABS_LOG_DENSITY).all():
        return None
    forward, backward, diagonal = np.split(values[1:] - values[0], [k, 2 * k])
    curvature = np.diag(-forward - backward)
    curvature[i, j] = curvature[j, i] = forward[i] + forward[j] - diagonal
    return values[0], (forward - backward) / 2, curvature


def fit_laplace_approximation(
    log_density: Callable[[Array], Array],
    theta: Array,
    axes: Array,
    max_iterations: int = MAX_ITERATIONS,
) -> tuple[Array, Array | None]:
    """Return a mode and `axes` such that the covariance there is ``axes.T @ axes``.

    This is saddle-free Newton's method with a line search, from the guesses `theta`
    and `axes`. Each iteration makes two batched calls. Unless it converges to a smooth
    maximum, it returns the highest point that it reached, and None.
    """
    if len(theta) > MAX_LAPLACE_DIMENSION:
        return theta, None
    step = FINITE_DIFFERENCE_STEP
    for _ in range(max_iterations):
        if not (differences := compute_differences(log_density, theta, step * axes)):
            return theta, None
        value, gradient, curvature = differences
        eigenvalues, eigenvectors = np.linalg.eigh(curvature / step**2)
        # Absolute eigenvalues make the step an ascent where the density is not concave.
        scales = np.sqrt(np.maximum(abs(eigenvalues), MIN_CURVATURE))
        whitening = (eigenvectors / scales).T
        axes = whitening @ axes
        trials = theta + LINE_SEARCH_STEPS * (whitening @ gradient @ axes / step)
        gains = log_density(trials) - value
        if gains.max() > LOG_DENSITY_TOLERANCE:
            theta = trials[gains.argmax()]
        elif (
            eigenvalues.min() > 1 / CURVATURE_TOLERANCE
            and eigenvalues.max() < CURVATURE_TOLERANCE
        ):
            return theta, axes
    return theta, None
