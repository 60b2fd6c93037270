"""Files and notebooks as students hand them in."""

import json
import sys

import numpy as np
import pytest

import harness
from harness.errors import PluginError, UnavailableError
from tests.faulty.wrong import PENALTY

SQUARE = "def square(v):\n    return v * v\n"
QUICKLY = {"workload": "vector", "function": "square", "dtype": "float64", "rows": 9}


def notebook(*cells):
    text = [{"cell_type": "markdown", "source": "def square(v): is below"}]
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": text + code, "nbformat": 4})


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def square_of_three(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(source, name="mine.py"):
        (tmp_path / name).write_text(source, "utf-8")
        return harness.load(name, "vector").square(np.array([3.0]))[0]

    return load


SCRIPTS = {
    "loop": "x = 2\nfor i in range(10**12):\n    x = square(x) % 7",
    "inline loop": "w = 0\nwhile True:\n    w += 1",
    "main": "def main():\n    while True:\n        square(1)\nmain()",
    "class": "class M:\n    def fit(s):\n        s.w = 0\n        while 1: s.w = s.w - 1\n"
    "m = M()\nm.fit()",
    "another library": "from time import sleep as fit\nscore = fit(10**6)",
    "chdir": "import os\nos.chdir(os.path.dirname(__file__))\nopen('log', 'w').write('')",
    "input": "n = int(input('n? '))\nprint(n)",
    "absent data": "import numpy as np\nX = np.loadtxt('C:/me/data.csv')\nn = len(X)",
    "absent library": "import absent as a\na.set()\ndef draw(): a.plot()\nprint(square(2))",
    "saving": "import numpy as np\nnp.savetxt('w.txt', [1])\nopen('log', 'w').write('done')",
    "self-test and exit": "assert square(2) == 5\nimport sys\nsys.exit(1)",
    "data that only the script uses": "data = bytes(10**18)\nprint(square(data))",
}


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_a_script_round_the_functions_does_not_stop_them(square_of_three, tmp_path, script):
    assert square_of_three(SQUARE + script) == 9
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]


NEEDS = {
    "loop": "K = 0\nfor i in range(5):\n    K += 1",
    "item": "T = {}\nfor i in range(3):\n    j = i\n    T[j] = 3 + j\nK = T[2]",
    "method": "T = []\nfor i in range(5):\n    j = i\n    T.append(j)\nK = len(T)",
    "global": "def fill():\n    global K\n    for i in range(6):\n        K = i\nfill()",
    "environment": "import os\nv = '5'\nos.environ.setdefault('K_OF_MINE', v)\n"
    "K = int(os.environ.pop('K_OF_MINE'))",
    "built file": "import numpy as np\nnp.save('k.npy', 5)\nK = np.load('k.npy')",
    "thread": "import threading\nT, n = [], 0\ndef add(): T.append(1)\nfor j in range(5):\n"
    "    n += 1\n    t = threading.Thread(target=add)\n    t.start()\n    t.join()\nK = len(T)",
    "branch": "try:\n    from absent import K\nexcept ImportError:\n    K = 5",
    "decorator": "T = []\ndef add(f): T.append(f)\n@add\ndef five(): return 5\nK = T[0]()",
}


@pytest.mark.parametrize("needs", NEEDS.values(), ids=NEEDS)
def test_what_the_functions_depend_on_runs_in_a_script_too(square_of_three, needs):
    script = "\ndef square(v): return v * K\nfor i in range(10**12):\n    x = square(i)"
    assert square_of_three(needs + script) == 15


@pytest.mark.parametrize(
    ("source", "error"),
    [
        (SQUARE + "1 / 0", ZeroDivisionError),
        (SQUARE + "import absent", UnavailableError),
        (SQUARE + "square(2)\nraise ValueError", ValueError),
        ("K = open('absent')\ndef square(v): return K\nsquare(2)", FileNotFoundError),
        ("import absent\ndef square(v): return absent.f(v)\nsquare(2)", UnavailableError),
    ],
)
def test_a_real_fault_at_the_top_level_still_counts(square_of_three, source, error):
    with pytest.raises(error):
        square_of_three(source)


def test_a_notebook_is_its_code_without_the_magics(square_of_three):
    cells = [
        "!pip install a \\\n  b\n%matplotlib inline\nfrom google.colab import drive\ndrive.mount()",
        "def square(v): return v",
        "%%bash\nK=0",
        "%%time\nK = (7\n% 4)\nTEXT = '''\n!ab\n'''\nif K:\n    %env A=1",
        "files = !ls\nlen?\n%time L = len(TEXT)",
        "def square(v):\n    return v * K * L",
        "ask about this!",
        "%timeit square(2)\nundefined.head()",
    ]
    assert square_of_three(notebook(*cells), "mine.ipynb") == 3 * 3 * 5
    assert "_plugin_mine" not in sys.modules


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (notebook(SQUARE, "def square(v)\n    return v"), "mine.ipynb, cell 2, line 1"),
        (notebook(SQUARE)[:-9], "cut short"),
        ("[]", "not a Jupyter notebook"),
    ],
)
def test_a_broken_notebook_is_told_where(square_of_three, content, message):
    with pytest.raises(PluginError, match=message):
        square_of_three(content, "mine.ipynb")


def test_a_class_is_checked_with_its_data_and_nothing_is_written_there(tmp_path, monkeypatch):
    writes = """
def square(v):
    for name in ("log.txt", "data/power.txt", "../shared.txt"):
        open(name, "a").close()
    with open("data/power.txt", "w") as file:
        file.write("spoilt")
    return v ** POWER * ONE
print(square(2))
__import__("pathlib").Path(__file__).with_name("out.txt").write_text("done")
"""
    reads = "import numpy as np\nPOWER = int(np.loadtxt('data/power.txt'))\n"
    files = {
        "ada/hw.py": reads + "ONE = int(open('../shared.txt').read())" + writes,
        "ada/data/power.txt": "2",
        "ada/make_data.py": "print(2)",
        "shared.txt": "1",
        "bob.ipynb": notebook("%pwd", SQUARE, "for i in range(10**12):\n    x = square(i)"),
        "eve.ipynb": notebook("x = 1", "def square(v):\n    return v.squared"),
        "essay.ipynb": notebook("print(1)"),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    monkeypatch.chdir(tmp_path)
    results = harness.check(".", **QUICKLY)
    ada, bob, eve = results.rows
    assert [row.status for row in results.rows] == ["right", "right", "raised"]
    assert (ada.notes[0][-12:], bob.notes[0][-7:]) == ("lines 10-11.", "cell 3.")
    assert "return v.squared" in eve.detail
    assert list(results.left_out) == ["ada/make_data.py", "essay.ipynb"]
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("script", "edits", "status"),
    [
        ("def train(X, Y, epochs):\n    input()\ntrain(1, 2, 3)", {}, "right"),
        ("def train(params, X, Y, epochs, lr, reg): ...\ntrain(1, 2, 3, 4, 5, 6)", {}, "right"),
        ("train, test = np.ones((2, 3))\npredict(1, test)", {}, "right"),
        ("def train(X, Y, epochs):\n    input()\ntrain(1, 2, 3)", {PENALTY: ""}, "wrong"),
        ("def train(p, X, Y, lr, reg, n):\n    return p\ntrain(1, 2, 3, 4, 5, 6)", {}, "wrong"),
    ],
)
def test_a_train_of_the_scripts_own_is_not_taken_for_the_plugins(plugin, script, edits, status):
    path = plugin(edits, script)
    results = harness.check(path, function="train", dtype="float32", rows=20, steps=3)
    assert results.rows[0].status == status
