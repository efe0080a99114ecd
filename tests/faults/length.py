"""The short form of each run is CI's. `TIELINE_TEST_LONG=1` chooses the long one, and `TIELINE_TEST_SEED` its seed.

With `TIELINE_TEST_PARTS=10`, a long run does a tenth of its work, so ten seeds make up the whole.
"""

import math
import os

import pytest

LONG = os.environ.get("TIELINE_TEST_LONG") == "1"
SEED = int(os.environ.get("TIELINE_TEST_SEED") or 1)
PARTS = int(os.environ.get("TIELINE_TEST_PARTS") or 1)

bounded = pytest.mark.timeout(6 * 3600 if LONG else 600)


def length(short, long):
    return math.ceil(long / PARTS) if LONG else short
