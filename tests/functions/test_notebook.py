"""In a real Jupyter kernel."""

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

CELLS = [
    "import numpy as np, numba, harness\nOFFSET = 1.5",
    "def slow(x):\n    return (x + OFFSET).sum()",
    """@numba.njit
def fast(x):
    total = 0.0
    for value in x:
        total += value + OFFSET
    return total""",
    "def broken(x):\n    return x.summ()",
    """harness.compare([fast, broken], reference=slow, inputs=lambda n: np.random.rand(n),
    probes=False, processes=2, budget=0.05)""",
    """from IPython.core.completer import provisionalcompleter
with provisionalcompleter():
    print([c.text for c in get_ipython().Completer.completions("harness.compare(refer", 21)])""",
]


def test_cells_are_checked_timed_and_shown(tmp_path):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    client = nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}})
    updates, process = [], client.process_message

    def record(message, *more):
        updates.append(str(message["content"].get("data")))
        return process(message, *more)

    client.process_message = record
    client.execute()
    page = notebook.cells[4].outputs[-1].data["text/html"]
    assert "fast was not probed; broken failed." in page, page
    assert "<table" in page and "data:image/png" in page
    assert "line 2: return x.summ()" in page
    assert any("Timing" in update for update in updates)
    assert "reference=" in notebook.cells[5].outputs[0].text
