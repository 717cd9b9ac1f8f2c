import pytest

from ldct_gui.gui.engine import Engine
from ldct_gui.gui.theme import apply_theme


@pytest.fixture(scope="session")
def themed(qapp):
    apply_theme(qapp)


@pytest.fixture
def engine(themed):
    engine = Engine()
    yield engine
    engine.close()
