from functools import cache
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick", max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

MIRROR = Path(__file__).parents[2] / "shared" / "data" / "mirror"


@pytest.fixture(scope="session")
def benchmark(tmp_path_factory):
    """Loads a real data set once, through the mirror: ``benchmark(Inductive, "wn18rr")``."""
    if not MIRROR.is_dir():
        pytest.skip("the benchmark files are not at ../shared/data/mirror")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYG_DAPATH_MIRROR", str(MIRROR))
        patch.setenv("PYG_DAPATH_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield cache(lambda dataset, *args: dataset(*args))
