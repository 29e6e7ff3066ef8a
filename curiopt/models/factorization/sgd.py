"""The schedule that every model trained by stochastic gradient descent follows."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from curiopt.data.progress import stage
from curiopt.errors import InputError

# Takes about that many samples at that learning rate. Returns how many it took, and the sum of |prediction|.
Step = Callable[[int, float], tuple[int, float]]

# No sound model predicts this on average: a logistic loss saturates by 20, and targets are scaled to about 1.
_LARGEST_PREDICTION = 100.0
_ROUNDS = 20
_LEAST_STEPS_PER_ROUND = 5
# The most samples in one step: enough to hide the cost of Python, few enough to stay in cache.
_CHUNK = 1 << 15


def descend(name: str, steps: Sequence[Step], samples: int, rate: float) -> None:
    """Take `samples` samples while the learning rate falls in a line from `rate` to 0.

    Each of `steps` runs on a thread of its own, and they update shared parameters without locks.
    """
    taken = [0] * len(steps)
    chunk = max(1, min(_CHUNK, samples // (_ROUNDS * _LEAST_STEPS_PER_ROUND)))

    def run_until(goal: int, worker: int) -> None:
        while (done := sum(taken)) < goal:
            count, size = steps[worker](min(chunk, goal - done), rate * (1 - done / samples))
            taken[worker] += count
            if not size < _LARGEST_PREDICTION * count:
                raise divergence(name, rate)

    with stage(f"Training {name}", _ROUNDS) as advance, ThreadPoolExecutor(len(steps)) as pool:
        run_all = map if len(steps) == 1 else pool.map
        for finished in range(1, _ROUNDS + 1):
            list(run_all(partial(run_until, samples * finished // _ROUNDS), range(len(steps))))
            advance(1)


def divergence(name: str, rate: float) -> InputError:
    """The error for training that has blown up."""
    return InputError(f"Training {name} diverged at learning_rate={rate:g}. Try one ten times smaller.")
