"""The example notebook runs from the fictional export to a regression."""

import shutil
from pathlib import Path

import nbformat
import pyarrow.parquet as pq
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parent.parent / "examples"


def test_the_notebook_builds_a_panel_and_estimates_a_regression(tmp_path):
    shutil.copy(EXAMPLES / "capital_iq.csv", tmp_path)
    notebook = nbformat.read(EXAMPLES / "panel.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    results = [cell.outputs[-1].data for cell in notebook.cells if cell.cell_type == "code"]
    assert all("<table" in result["text/html"] for result in results)
    assert pq.read_table(tmp_path / "panel.parquet").num_rows == 10
    assert "evasion" in results[-1]["text/plain"]
    assert "NaN" not in results[-1]["text/plain"]
