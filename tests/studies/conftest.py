import pytest

from curiopt.data import simulate


@pytest.fixture(scope="session")
def small():
    """A simulated log and its items."""
    return simulate(users=60, items=400, events=7200, seed=1)
