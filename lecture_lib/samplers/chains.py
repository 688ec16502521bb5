"""The warm-up of a Markov chain whose kernel is fixed."""

from collections.abc import Callable

import numpy as np

from lecture_lib._core.progress import Progress
from lecture_lib._core.types import Array
from lecture_lib._numerics.chain_statistics import has_converged

# All of these are empirical.
FIRST_WINDOW_STEPS = 100
MAX_WINDOW_STEPS = 1600  # or `size`, if that is more
MIN_CHUNK_STEPS, MAX_CHUNK_STEPS, MAX_CHUNK_COUNT = 16, 128, 20

# ``run(n)`` advances every chain by n steps, and returns shape (n, chains, k).
type StepRunner = Callable[[int], Array]


def warm_up_and_sample(
    run: StepRunner, size: int, warmup: int | None, progress: Progress
) -> Array:
    """Discard `warmup` steps, then return `size` more.

    If `warmup` is None, discard windows of doubling length until one has converged.
    """
    if warmup:
        run_in_chunks(run, warmup, progress)
    elif warmup is None:
        window_steps = FIRST_WINDOW_STEPS
        while not has_converged(run_in_chunks(run, window_steps, progress).T):
            if window_steps >= max(size, MAX_WINDOW_STEPS):
                break
            window_steps *= 2
    progress.begin("sampling", size)
    return run_in_chunks(run, size, progress)


def run_in_chunks(run: StepRunner, step_count: int, progress: Progress) -> Array:
    """Take the steps in chunks of growing size, so that the progress bar moves."""
    max_steps = max(MAX_CHUNK_STEPS, step_count // MAX_CHUNK_COUNT)
    chunks, done = [], 0
    while done < step_count:
        steps = min(step_count - done, MIN_CHUNK_STEPS + done, max_steps)
        chunks.append(run(steps))
        progress.advance(steps)
        done += steps
    return np.concatenate(chunks)
