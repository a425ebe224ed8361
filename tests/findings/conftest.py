import pytest

from tests.findings.keeping import Findings
from tests.service.samples import BLANK


@pytest.fixture
def findings(collection):
    """Of a collection with the blank images a, b and c, each of 64 x 64 pixels."""
    for name in "abc":
        collection.add(BLANK, name)
    return Findings(collection)
