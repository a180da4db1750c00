import os
import shutil
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

# The workers fill the cores already, and idle threads of these libraries would spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

pytest.register_assert_rewrite("helpers")
import servers  # noqa: E402
from helpers import LEFT_OUT, is_full_run, need, only_in_a_full_run  # noqa: E402

# EXAMPLES=20 pytest draws twenty times as many cases, and new ones each time.
settings.register_profile(
    "rulegen",
    derandomize="EXAMPLES" not in os.environ,
    deadline=None,
    phases=list(Phase) if "EXAMPLES" in os.environ else [Phase.generate],  # shrinking takes minutes
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("rulegen")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="add the slow engines, and run every case")


def pytest_configure(config):
    if config.getoption("full"):
        os.environ["RULEGEN_FULL"] = "1"
    # Tests start the command dozens of times, and each run would compile the package again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_modifyitems(items):
    """Keep every third case of a sweep, unless this is a full run."""
    if is_full_run():
        return
    cases = Counter()
    for item in items:
        if item.get_closest_marker("sweep"):
            if cases[item.function] % 3:
                item.add_marker(pytest.mark.skip(reason=LEFT_OUT))
            cases[item.function] += 1


def pytest_runtest_setup(item):
    if "browser" in item.fixturenames and not item.get_closest_marker("smoke"):
        only_in_a_full_run()


@pytest.hookimpl(tryfirst=True)
def pytest_report_teststatus(report):
    """Count the tests that wait for --full apart from those that lack a program."""
    if report.skipped and LEFT_OUT in str(report.longrepr):
        return "left out", "-", "LEFT OUT"
    return None


def pytest_terminal_summary(terminalreporter):
    if "left out" in terminalreporter.stats:
        terminalreporter.line("Slow engines and cases were left out. `pytest --full` runs them.")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# These learn thousands of rule sets, and cross-validating each would take five times as long.
WITHOUT_ESTIMATES = {
    "emit",
    "formats",
    "learner",
    "revise",
    "table",
    "scoring",
    "test_agreement.py",
    "test_options.py",
}
# In these, the expected score is not the subject, so only a full run computes it.
ESTIMATES_IN_A_FULL_RUN = {
    "policy",
    "test_batches.py",
    "test_command.py",
    "test_diff.py",
    "test_rule_list.py",
    "test_saving.py",
    "test_verify.py",
}


@pytest.fixture(autouse=True)
def without_needless_estimates(request, monkeypatch):
    parts = set(request.path.relative_to(Path(__file__).parent).parts)
    places = WITHOUT_ESTIMATES if is_full_run() else WITHOUT_ESTIMATES | ESTIMATES_IN_A_FULL_RUN
    if parts & places and "alerts" not in parts:
        monkeypatch.setattr("rulegen.learning.estimate", lambda *_: None)


@pytest.fixture(scope="session")
def browser():
    need(module="playwright")
    from playwright.sync_api import sync_playwright

    program = need(shutil.which("chromium-browser") or "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def sqlite(tmp_path):
    return servers.Sqlite(tmp_path / "test.sqlite")


@pytest.fixture
def duckdb(tmp_path):
    need(module="duckdb")
    return servers.DuckDB(tmp_path / "test.duckdb")


@pytest.fixture(scope="session")
def postgres():
    yield from servers.postgres()


@pytest.fixture(scope="session")
def mariadb():
    yield from servers.mariadb()


@pytest.fixture(scope="session")
def mysql():
    yield from servers.mysql()


@pytest.fixture(scope="session")
def spark():
    yield from servers.spark()


@pytest.fixture
def engine(request):
    return request.getfixturevalue(request.param)
