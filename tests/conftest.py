import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

# A shell's background job starts with Ctrl-C ignored, and the tests that send it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("CONDLCA_REFERENCE_DATA")
    if not folder:
        pytest.skip("set CONDLCA_REFERENCE_DATA to the folder of published data sets")
    return Path(folder)
