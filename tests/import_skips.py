"""The `--import-skips FILE` option: list the tests that `pytest.importorskip` skipped, for `pytest @FILE`."""

from pathlib import Path


def pytest_addoption(parser):
    parser.addoption("--import-skips", type=Path, metavar="FILE", help="list tests skipped for a missing module")


def pytest_terminal_summary(terminalreporter, config):
    if path := config.getoption("--import-skips"):
        reports = terminalreporter.stats.get("skipped", [])
        node_ids = {report.nodeid for report in reports if "could not import" in str(report.longrepr)}
        path.write_text("".join(f"{node_id}\n" for node_id in sorted(node_ids)), encoding="utf-8")
