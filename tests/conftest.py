import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets named by CURIOPT_DATA. They may not be shipped with the project."""
    folder = os.environ.get("CURIOPT_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs the public data sets: set CURIOPT_DATA to their folder")
    return Path(folder)
