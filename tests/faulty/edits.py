"""Plugins made by editing a right one."""

from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Variant:
    name: str
    edits: dict
    """Text to find, once, and its replacement. The key `END` appends."""
    cause: str | None = None
    """A pattern that a stated cause must match; `None` if there is no cause to state."""
    workload: str = "mlp"
    settings: dict | None = None
    """Those to check it with. If they are given, it is an edit of `trainer.py`."""

    @property
    def problem(self):
        return self.workload, tuple((self.settings or {}).items())

    def source(self):
        network = "network.py" if self.settings is None else "trainer.py"
        text = (HERE / ("vector.py" if self.workload == "vector" else network)).read_text()
        for old, new in self.edits.items():
            assert old == END or text.count(old) == 1, f"{self.name}: {old!r} is not there once"
            text = f"{text}\n{new}\n" if old == END else text.replace(old, new)
        return text

    def write(self, folder):
        path = Path(folder, f"{self.name}.py")
        path.write_text(self.source())
        return path


END = "<end>"

START_OF_STEP = "    m = len(X)\n"
PREDICT = "    return forward(params, X)[1]\n"
END_OF_STEP = "    return stepped[::-1]\n"


def before_step(*lines):
    return {START_OF_STEP: "".join(f"    {line}\n" for line in lines) + START_OF_STEP}


def after_count(*lines):
    """Lines that run once `m` is set, so that they can drop rows and keep the divisor."""
    return {START_OF_STEP: START_OF_STEP + "".join(f"    {line}\n" for line in lines)}


FLOAT32_ONLY = {END: 'def supports(dtype):\n    "float32 only"\n    return dtype == "float32"'}
