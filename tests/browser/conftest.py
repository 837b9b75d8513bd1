"""Every test runs in both browsers. Each browser starts once, and each page is made once."""
import pytest

from support import ROOT
from support.chromium import Chromium
from support.firefox import Firefox
from support.pages import crowded, page_of, two_phases


@pytest.fixture(scope="session", params=[pytest.param(kind, marks=pytest.mark.xdist_group(kind.__name__),
                                                      id=kind.__name__.lower()) for kind in (Chromium, Firefox)])
def started(request, tmp_path_factory):
    running = request.param(tmp_path_factory.mktemp("profile"))
    yield running
    running.close()


@pytest.fixture
def browser(started):
    """Whatever a test does, the page must raise no error and fetch nothing."""
    yield started
    assert started.complaints() == []


@pytest.fixture(scope="session")
def phases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("phases")
    return page_of(folder, two_phases(folder))


@pytest.fixture(scope="session")
def incident(tmp_path_factory):
    return page_of(tmp_path_factory.mktemp("incident"), ROOT / "samples/incident")


@pytest.fixture(scope="session")
def crowd(tmp_path_factory):
    folder = tmp_path_factory.mktemp("crowd")
    return page_of(folder, crowded(folder))
