"""The short form of each run is CI's. `TIELINE_TEST_LONG=1` chooses the long one, and `TIELINE_TEST_SEED` its seed."""

import os

import pytest

LONG = os.environ.get("TIELINE_TEST_LONG") == "1"
SEED = int(os.environ.get("TIELINE_TEST_SEED") or 1)

bounded = pytest.mark.timeout(3600 if LONG else 600)
