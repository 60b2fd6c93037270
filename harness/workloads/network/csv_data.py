"""A user's CSV or TSV as a dataset. Every row is used, or a message says which is at fault."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from harness.errors import UsageError
from harness.memory import require_memory
from harness.paths import expanded
from harness.trees import Floats
from harness.workloads.network.csv_table import Table, tidy
from harness.workloads.network.dataset import Dataset
from harness.workloads.network.model import RANGES

MAX_CLASSES = 1000

_MEMORY_PER_BYTE = 6
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "?"}
_ID = re.compile(r"(?i:|unnamed: \d+|#|index|idx|row|n[or]\.?|(.*[\W_])?id)|.*[a-z]I[dD]")
_DECIMAL_COMMA = re.compile(r"\s*[-+]?(?![1-9]\d{0,2},\d{3}\s*$)[\d.\s]*,\d+([eE][-+]?\d+)?\s*")
_FEATURE_REMEDY = "remove the row, or give the column to --ignore"
_THOUSANDS = re.compile(r"(?<=\d)(\s(?=\d{3}\b)|\.(?=\d{3}(\.\d{3})*,))")


def read_dataset(
    file: str | Path,
    target: str,
    features: Sequence[str] = (),
    ignore: Sequence[str] = (),
    output: str = "softmax",
) -> Dataset:
    """`target` as `output` needs it, and `features`, or else every other column, standardised."""
    path = Path(file)
    try:
        require_memory(_MEMORY_PER_BYTE * expanded(path).stat().st_size, "reading it")
        table = Table(expanded(path), target)
        if (cells := table.cells()).empty:
            raise UsageError("it has no rows under the header.")
        chosen, notes = _choose(table, cells, features, ignore)
        texts = cells[chosen].select_dtypes(exclude=["number", "bool"]).to_numpy().flat
        if commas := any(_DECIMAL_COMMA.fullmatch(str(text)) for text in texts):
            cells = table.cells(decimal=",")
        name, classes, units = table.names[table.target], tuple[str, ...](), [0.0, 1.0]
        if (labels := _numeric_target(cells[table.target], name, commas, output)) is None:
            labels, classes = _classes(cells[table.target], name)
        elif output == "linear":
            labels, *units = _standardised(labels)
        columns = tuple(table.names[position] for position in chosen)
        X, (mean, scale) = np.empty((len(cells), len(chosen))), np.empty((2, len(chosen)))
        for i, position in enumerate(chosen):
            values = _numbers(cells.pop(position), columns[i], commas)
            X[:, i], mean[i], scale[i] = _standardised(values)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: it is not UTF-8 text; save it as CSV UTF-8.") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return Dataset(path, X, labels, classes, columns, mean, scale, notes, name, *units)


def _choose(
    table: Table, cells: pd.DataFrame, features: Sequence[str], ignore: Sequence[str]
) -> tuple[list[int], tuple[str, ...]]:
    """The positions of the features, and what to tell the user of that choice."""
    unwanted, notes = {table.target, *map(table.position, ignore)}, []
    chosen = [i for i in dict.fromkeys(map(table.position, features)) if i not in unwanted]
    for position in [] if features else sorted(set(cells) - unwanted):
        name, column = table.names[position], cells[position]
        fractions = column.dtype.kind == "f" and (column % 1 > 0).any()
        if not name and column.isna().all():
            continue
        if _ID.fullmatch(name) and not fractions and (column.is_unique or not (name or position)):
            notes.append(f"Left out: {name or f'column {position + 1}'}, which names the rows.")
        elif not name:
            place = f"column {position + 1} has a value in row {column.first_valid_index()}"
            raise UsageError(f"{place} but no name; name it, or choose others with --features.")
        else:
            chosen.append(position)
            if len(column) > 2 and column.dtype.kind in "if" and (np.diff(column) == 1).all():
                notes.append(f"{name} counts the rows. If it is no feature, give it to --ignore.")
    if not chosen:
        raise UsageError(f"it has no column of features beside {table.names[table.target]!r}.")
    return chosen, tuple(notes)


def _numeric_target(cells: pd.Series, name: str, commas: bool, output: str) -> Floats | None:
    """`None` for classes: words, and whole numbers too unless the output is linear."""
    if output == "softmax":
        return None
    spellings = pd.Series(cells.dropna().unique()).map(str)
    commas = commas or any(map(_DECIMAL_COMMA.fullmatch, spellings))
    # A stray word or a unit is a fault in a row, and does not make numbers into classes.
    if spellings.str.contains(r"\d").mean() < 0.5:
        return None
    if output != "linear" and not spellings.str.contains(r"[.,]\d").any():
        return None
    values = _numbers(cells, name, commas, remedy="remove the row")
    if output == "linear":
        return values
    if not (values % 1).any():
        return None
    low, high = RANGES[output]
    if (outside := (values < low) | (values > high)).any():
        raise UsageError(
            f"row {cells.index[outside.argmax()]}, column {name!r}, is {values[outside][0]:g}, "
            f"but a {output} output lies from {low} to {high}; use --output linear."
        )
    return values


def _numbers(
    cells: pd.Series, name: str, decimal_commas: bool, remedy: str = _FEATURE_REMEDY
) -> Floats:
    def respelt(cell: object) -> object:
        if isinstance(cell, str) and decimal_commas:
            cell = _THOUSANDS.sub("", cell).translate(str.maketrans(",.", ".,"))
        return cell.replace("\N{MINUS SIGN}", "-") if isinstance(cell, str) else cell

    texts = cells if cells.dtype.kind in "ifb" else cells.map(respelt)
    values: Floats = pd.to_numeric(texts, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (finite := np.isfinite(values)).all():
        return values
    row = cells.index[finite.argmin()]
    text = "" if pd.isna(cells[row]) else str(cells[row]).strip()
    fault = f"is {text[:40]!r}, not a finite number; mend it, or {remedy}."
    if not text:
        fault = f"is empty; fill it in, or {remedy}."
    elif re.fullmatch(r"[-+]?\d+([.,]\d+)+", text):
        fault = f"is {text!r}, which could have decimals or thousands; write numbers as 1234.5."
    raise UsageError(f"row {row}, column {name!r}, {fault}")


def _standardised(values: Floats) -> tuple[Floats, float, float]:
    if values.min() == values.max():
        return np.zeros_like(values), values[0], 1.0
    # Near 1, squares neither overflow nor vanish.
    size = np.abs(values).max()
    values = values / size
    mean, spread = values.mean(), values.std()
    return (values - mean) / spread, mean * size, spread * size


def _classes(cells: pd.Series, name: str) -> tuple[Floats, tuple[str, ...]]:
    """Each row's class, and the classes in order. Only the distinct spellings are examined."""
    codes, distinct = pd.factorize(cells.fillna(""))
    spellings = list(map(tidy, distinct))
    numbers = pd.to_numeric(pd.Series(spellings), errors="coerce").to_numpy(np.float64)
    numeric = np.isfinite(numbers)
    firsts: dict[str, str] = {}
    for code, text in enumerate(spellings):
        key = unicodedata.normalize("NFKC", text).casefold()
        first = firsts.setdefault(key if numeric[code] else key.rstrip("."), text)
        if not text or (text.casefold() in _MISSING and numeric.any()):
            fault = "has no label; fill it in or remove the row."
        elif "\n" in distinct[code]:
            fault = "runs over several lines; a quote may be left open."
        elif text != first:
            fault = f"is {text!r}, so like {first!r} that they may be one class; respell one."
        else:
            continue
        raise UsageError(f"row {cells.index[(codes == code).argmax()]}, column {name!r}, {fault}")
    if numeric.all():
        # 1 and 1.0 are one class, and 2 comes before 10.
        spellings = [re.sub(r"(?<=\d)\.0*$", "", text) for text in spellings]
    order = np.lexsort((spellings, numbers)) if numeric.all() else np.argsort(spellings)
    classes = tuple(dict.fromkeys(spellings[code] for code in order))
    if len(classes) == 1:
        raise UsageError(f"column {name!r} has a single class, {classes[0]!r}; it needs two.")
    if len(classes) > min(MAX_CLASSES, max(20, len(cells) // 2)):
        raise UsageError(
            f"column {name!r} has {len(classes):,} different values in {len(cells):,} rows, "
            "too many to be classes; to predict a number, pass --output linear."
        )
    return pd.Index(classes).get_indexer(spellings)[codes], classes
