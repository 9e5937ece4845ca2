"""Local fakes of the providers' read APIs, written from their SDKs and documentation.

They are no proof of how the real services behave. Each refuses what the real one is documented to
refuse, and has the same unhelpful defaults.
"""

import pytest

from tests.support.fake_providers.braintrust import FakeBraintrust
from tests.support.fake_providers.langfuse import FakeLangfuse
from tests.support.fake_providers.langsmith import FakeLangSmith
from tests.support.fake_providers.phoenix import FakePhoenix

FAKES = {fake.name: fake for fake in (FakeLangfuse, FakeLangSmith, FakePhoenix, FakeBraintrust)}


@pytest.fixture(name="provider")
def provider_fixture():
    """Starts fakes, such as `provider("langfuse", runs(3))`."""
    started = []

    def start(name, held=(), old=False):
        started.append(FAKES[name](held, old))
        return started[-1]

    yield start
    for fake in started:
        fake.close()
