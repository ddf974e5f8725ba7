import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("CONDLCA_REFERENCE_DATA")
    if not folder:
        pytest.skip("set CONDLCA_REFERENCE_DATA to the folder of published data sets")
    return Path(folder)
