import pytest
from hypothesis import HealthCheck, settings

from tests.support.serving import serve

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def service():
    """A gunicorn server with two workers and default limits."""
    with serve(workers=2) as server:
        yield server
