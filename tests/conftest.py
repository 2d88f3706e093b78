import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from tests.support import lacking

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")

REFERENCE_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def reference_data():
    if not REFERENCE_DATA.is_dir():
        lacking("the reference data (../shared/data) are not beside this checkout")
    return REFERENCE_DATA


@pytest.fixture(scope="session", autouse=True)
def no_real_pylink():
    """Every process that a test starts finds the fake first, as this one does."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(Path(__file__).parent / "fakes"), prepend=os.pathsep)
        yield


@pytest.fixture(scope="session", autouse=True)
def one_core_each():
    """The other tests have the other cores, and idle threads would spin on them."""
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1):
        for name in ("LOKY_MAX_CPU_COUNT", "OPENBLAS_NUM_THREADS"):
            patch.setenv(name, "1")
        yield


@pytest.fixture(scope="session", autouse=True)
def one_rig_each(tmp_path_factory):
    """The rig's lock is in the temporary folder, and tests run side by side."""
    tmp_path_factory.getbasetemp()  # pytest's own folders stay where they were
    scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    with scratch as own, pytest.MonkeyPatch.context() as patch:
        patch.setenv("TMPDIR", own)
        patch.setattr(tempfile, "tempdir", own)
        yield


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell starts a job in the background with SIGINT ignored, and children inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Syncing is most of a virtual pilot's time. One test checks that it happens."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda handle: None)
        yield


@pytest.fixture
def open_browser(tmp_path):
    """Opens Chromium: headless, or on the X display that `env` names."""
    from selenium import webdriver

    if not (driver := shutil.which("chromedriver")):
        lacking("browser tests need chromium and chromedriver")
    opened = []

    def start(url, *arguments, env=None):
        options = webdriver.ChromeOptions()
        for argument in (
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--disable-background-networking",
            *(arguments or ["--headless"]),
        ):
            options.add_argument(argument)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        opened.append(webdriver.Chrome(options, webdriver.ChromeService(driver, env=env)))
        opened[-1].implicitly_wait(20)
        opened[-1].get(url)
        return opened[-1]

    yield start
    for browser in opened:
        browser.quit()
