"""The change of variables that gives a posterior unit scale at the origin.

A log or logit transform maps θ to an unconstrained y. Then y = centre + scale · sinh(u)
centres and whitens the posterior, and compresses its tails. Whatever its location,
scale and correlation in θ, in u it has its mode at 0 and a width of about 1.
"""

import numpy as np

from lecture_lib._core.errors import ImproperPosterior, Refusal, format_theta
from lecture_lib._core.target import NEGLIGIBLE_LOG_DENSITY_DROP, Target
from lecture_lib._core.types import Array
from lecture_lib._numerics.laplace import compute_differences
from lecture_lib._numerics.length_scales import STEP_RATIO, estimate_length_scales
from lecture_lib._numerics.optimize import is_singularity, search_modes, select_starts
from lecture_lib.integration.bounds import Bounds
from lecture_lib.integration.cubature import build_product

# All empirical.
SCAN_SIZE = {1: 401, 2: 45, 3: 17}  # points per axis, by k
FINE_SCAN_TOTAL_SIZE = 200_000
UNBOUNDED_SCAN_STRETCH = 13  # sinh(13) / 10 is about 22,000
UNBOUNDED_SCAN_DIVISOR = 10
BOUNDED_SCAN_RADIUS = 27  # on the log or logit scale
BOUNDED_SCAN_STRETCH = 3.3
CONCENTRATED_SCAN_STRETCH = 16
MIN_SEARCH_SCALE = 0.01
SINGULARITY_STEP = 1e-15
LOCAL_SCAN_RADIUS = 7  # in u, so about 550 standard deviations
MAX_RELATIVE_RESOLUTION = 0.01  # float spacing at the mode, over the posterior's width
MAX_ROTATIONS = 4
HESSIAN_STEPS_PER_SCALE = 10
MAX_OFF_DIAGONAL = 0.01  # relative to the largest entry of a Hessian taken as diagonal
MIN_CONDITIONAL_SCALE = 1e-10  # relative to the marginal one; less is a flat ridge
CENTRE_OFFSET = 1e-7  # in length scales

ONE_SD_DROP = 0.5  # the drop in a normal log density at one standard deviation
MAX_EXACT_INTEGER = 2.0**53
MAX_SCALE_ITERATIONS = 110  # so that the length-scale search passes MAX_MAGNITUDE


class StandardizingTransform:
    """The map from u to θ for one posterior, and its log density in u.

    Attributes
    ----------
    modes : ndarray
        The local maxima in u, of shape (mode, k), highest first.
    max_log_density : float
        The log density in u at the first mode.
    relative_resolution : float
        The spacing of floats at that mode, as a fraction of the posterior's width.
    """

    def __init__(self, target: Target, bounds: Bounds) -> None:
        self.target, self.bounds = target, bounds
        self.modes = self._locate_modes()
        self.max_log_density = float(self.evaluate_log_density(self.modes[:1])[0])
        left, right = self.to_theta(np.outer([-0.5, 0.5], np.ones(bounds.k)))
        self.relative_resolution = float(
            np.max(np.spacing(abs(left)) / abs(right - left))
        )
        if not self.relative_resolution < MAX_RELATIVE_RESOLUTION:
            raise Refusal(
                f"The posterior near θ = {format_theta(left)} is a single point at "
                "floating-point resolution. If θ is discrete, sum its probabilities or "
                "use a sampler. If not, measure θ from a nearer origin.",
                theta=left,
            )

    def to_theta(self, u: Array) -> Array:
        """Return θ at each row of u, in the shape that the user's functions take."""
        return self.bounds.to_theta(self._to_unconstrained(u))

    def evaluate_log_density(self, u: Array, *, validate: bool = True) -> Array:
        """Return log L(θ)g(θ) plus log |dθ/du|, whose exponential integrates to Z."""
        log_determinant = np.log(abs(np.diag(self._scale))).sum()
        log_jacobian = np.log(np.cosh(u)).sum(axis=1) + log_determinant
        y = self._to_unconstrained(u)
        return np.asarray(self._evaluate_unconstrained(y, validate) + log_jacobian)

    def _to_unconstrained(self, u: Array) -> Array:
        return np.asarray(self._centre + (self._scale @ np.sinh(u).T).T)

    def _evaluate_unconstrained(self, y: Array, validate: bool = False) -> Array:
        """Return the log density at each row of `y`.

        If `validate` is false, map NaN and +inf to -inf. Otherwise `Target` validates
        them.
        """
        points, log_jacobian = self.bounds.constrain(y)
        thetas = points.reshape(-1, *self.bounds.shape)
        is_inside = self.bounds.contains(points)
        is_large = abs(points).max(axis=1) > MAX_EXACT_INTEGER
        values = np.full(len(thetas), -np.inf)
        evaluate = self.target if validate else self.target.evaluate_unvalidated
        values[is_inside & ~is_large] = evaluate(thetas[is_inside & ~is_large])
        if (rows := is_inside & is_large).any():
            evaluate = self._evaluate_large_thetas if validate else self.target.probe
            values[rows] = evaluate(thetas[rows])
        values += log_jacobian
        return np.where(np.isfinite(values), values, -np.inf)

    def _evaluate_large_thetas(self, thetas: Array) -> Array:
        """Evaluate where round(θ) may be an int that is too large for numpy."""
        try:
            return self.target(thetas)
        except TypeError as error:
            theta = thetas[np.argmax(self.target.probe(thetas) == -np.inf)]
            raise Refusal(
                f"log_target raised {error!r} at θ = {format_theta(theta)}, which the "
                "posterior's tail reaches. If it calls round or int, use np.round, "
                "which returns a float. If not, the posterior may be improper.",
                theta=theta,
            ) from error

    def _locate_modes(self) -> Array:
        """Scan globally, then around the best mode, and fit the transform to it."""
        k = self.bounds.k
        modes = self._search_modes(self._scan_globally(), np.zeros(k))
        self._fit_to_mode(modes[0])
        axis = np.linspace(-LOCAL_SCAN_RADIUS, LOCAL_SCAN_RADIUS, SCAN_SIZE[k])
        u = build_product([axis] * k)
        y = self._to_unconstrained(u)
        starts = y[select_starts(u, self._evaluate_unconstrained(y))]
        modes = self._search_modes(starts, modes[0], *modes)
        if len(modes) > 1:
            self._fit_to_mode(modes[0])
        return np.arcsinh(np.linalg.solve(self._scale, (modes - self._centre).T).T)

    def _scan_globally(self) -> Array:
        """Return the local maxima of a sinh-spaced grid, refined while it has none."""
        k = self.bounds.k
        fine_size = int(FINE_SCAN_TOTAL_SIZE ** (1 / k)) | 1  # odd, to include 0
        for size, stretch in [
            (SCAN_SIZE[k], BOUNDED_SCAN_STRETCH),
            (fine_size, BOUNDED_SCAN_STRETCH),
            (fine_size, CONCENTRATED_SCAN_STRETCH),
        ]:
            uniform = np.linspace(-1, 1, size)
            wide = np.sinh(UNBOUNDED_SCAN_STRETCH * uniform) / UNBOUNDED_SCAN_DIVISOR
            narrow = BOUNDED_SCAN_RADIUS * np.sinh(stretch * uniform) / np.sinh(stretch)
            y = build_product(np.where(self.bounds.is_unbounded[:, None], wide, narrow))
            values = self._evaluate_unconstrained(y)
            if np.isfinite(values).any():
                return np.asarray(y[select_starts(y, values)])
        origin = np.zeros((1, k))
        self._evaluate_unconstrained(origin, validate=True)  # the cause may be a NaN
        self.target.validate_nan_points(self.bounds.to_theta(origin))
        raise Refusal(
            f"log_target is -inf at all {len(y):,} values of θ that were tried. Give "
            "bounds that fit its support more closely, and add logarithms: a product "
            "of densities underflows to 0."
        )

    def _search_modes(self, starts: Array, centre: Array, *known_modes: Array) -> Array:
        """Return the modes that are neither poles nor negligible, highest first."""
        log_density = self._evaluate_unconstrained
        modes = search_modes(log_density, starts, centre, MIN_SEARCH_SCALE, known_modes)
        is_pole = np.array(
            [is_singularity(log_density, mode, SINGULARITY_STEP) for mode in modes]
        )
        if is_pole.all():
            theta = self.bounds.to_theta(modes)[0]
            raise Refusal(
                "log_target has a pole, or is only rounding noise, near θ = "
                f"{format_theta(theta)}. The posterior may be improper. If not, put a "
                "bound there.",
                theta=theta,
            )
        values = log_density(modes := modes[~is_pole])
        return np.asarray(modes[values > values[0] - NEGLIGIBLE_LOG_DENSITY_DROP])

    def _fit_to_mode(self, mode: Array) -> None:
        """Set the centre, and a triangular scale from the Hessian's eigenvectors."""
        log_density, k = self._evaluate_unconstrained, len(mode)
        axes = self._rescale_axes(mode, np.eye(k))
        for _ in range(MAX_ROTATIONS):
            # One-sided differences show no correlation on a ridge with a kink, such
            # as -|x + y|, until an axis is reversed. So each is reversed in turn.
            curvature = np.zeros((k, k))
            for signs in 1 - 2 * np.eye(k + 1, k):
                steps = signs[:, None] * axes / HESSIAN_STEPS_PER_SCALE
                if differences := compute_differences(log_density, mode, steps):
                    curvature += np.outer(signs, signs) * differences[2]
            off_diagonal = abs(np.tril(curvature, -1)).max()
            if off_diagonal <= MAX_OFF_DIAGONAL * abs(curvature).max():
                break
            eigenvectors = np.linalg.eigh(curvature).eigenvectors
            axes = self._rescale_axes(mode, eigenvectors.T @ axes)
        self._scale = np.linalg.qr(axes, mode="r").T
        self._scale *= np.sign(np.diag(self._scale))
        diagonal = np.diag(self._scale)
        # The mode is often a round number, where a user's q is likeliest to be 0/0.
        self._centre = mode + CENTRE_OFFSET * diagonal
        if not (diagonal > MIN_CONDITIONAL_SCALE * abs(self._scale).max(axis=1)).all():
            theta = self.bounds.to_theta(mode[None])[0]
            raise ImproperPosterior(
                "The posterior is improper: log_target is constant along a line "
                f"through θ = {format_theta(theta)}. The data do not identify these "
                "coordinates, so give them a proper prior.",
                theta=theta,
            )

    def _rescale_axes(self, mode: Array, axes: Array) -> Array:
        """Scale each row of `axes` to the distance at which the log density drops ½."""
        log_density = self._evaluate_unconstrained
        scales = estimate_length_scales(
            lambda z: log_density(mode + z @ axes) / ONE_SD_DROP,
            np.zeros((1, len(axes))),
            MAX_SCALE_ITERATIONS,
        )
        # The distance is within one STEP_RATIO above that. Interpolate as for a normal.
        steps = STEP_RATIO * scales.T * axes
        drops = log_density(mode[None]) - [
            log_density(mode + s) for s in (steps, -steps)
        ]
        sd_counts = np.sqrt((drops / ONE_SD_DROP).clip(1, STEP_RATIO**2))
        return np.asarray(steps * (1 / sd_counts).mean(axis=0)[:, None])
