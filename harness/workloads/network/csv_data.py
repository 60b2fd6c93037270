"""A user's CSV or TSV as a dataset. Every row is used, or a message says which is at fault.

Rows are numbered as a spreadsheet shows them, the header and blank lines included.
"""

import csv
import io
import re
import unicodedata
import warnings
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from harness.errors import UsageError, unknown
from harness.machine import require_memory
from harness.paths import expanded
from harness.trees import Floats
from harness.workloads.network.dataset import Dataset

MAX_CLASSES = 1000

_DELIMITERS = ",;\t|"
_ROWS_SEARCHED_FOR_HEADER = 100
_MEMORY_PER_BYTE = 6
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "?"}
_TOO_LONG = "has more cells than the header; a decimal comma or an unquoted comma would do that."


class _Header(NamedTuple):
    row: int
    delimiter: str
    names: list[str]
    target: int


def read_dataset(file: str | Path | None, target: str | None) -> Dataset:
    """The `target` column as classes, and every other column as a standardised feature."""
    if file is None or target is None:
        raise UsageError("--data and --target go together: a file, and its column of labels.")
    path = Path(file)
    try:
        header, cells = _read(expanded(path), target)
        labels, classes = _classes(cells.pop(header.target), header.names[header.target])
        columns = tuple(header.names[position] for position in cells)
        if not columns:
            raise UsageError(f"it has no column of features beside {target!r}.")
        features = np.empty((len(cells), len(columns)))
        mean, scale = np.empty((2, len(columns)))
        for index, position in enumerate(list(cells)):
            values = _numbers(cells.pop(position), columns[index])
            features[:, index], mean[index], scale[index] = _standardised(values)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path}: it is not UTF-8 text; save it as CSV UTF-8.") from None
    except (UsageError, csv.Error) as error:
        raise UsageError(f"{path}: {error}") from None
    return Dataset(path, features, labels, classes, columns, mean, scale)


def _read(path: Path, target: str) -> tuple[_Header, pd.DataFrame]:
    """The cells under the header, indexed by row number and by column position."""
    require_memory(_MEMORY_PER_BYTE * path.stat().st_size, "reading it")
    # As text first: pandas is unreliable on lone carriage returns, and ends a cell at a NUL.
    content = path.read_text(encoding="utf-8-sig").encode()
    if b"\0" in content:
        raise UsageError("it has NUL bytes, so it is not UTF-8 text; save it as CSV UTF-8.")
    header = _header(content, target)
    cells = _parse(content, header)
    cells.index += header.row + 1
    cells = cells.dropna(how="all")
    if cells.empty:
        raise UsageError("it has no rows under the header.")
    if (row := cells.pop(len(header.names)).first_valid_index()) is not None:
        raise UsageError(f"row {row} {_TOO_LONG}")
    for position, name in enumerate(header.names):
        if not name and (row := cells.pop(position).first_valid_index()) is not None:
            raise UsageError(
                f"column {position + 1} has a value in row {row} but no name; "
                "name it, or remove it if it only numbers the rows."
            )
    return header, cells


def _header(content: bytes, target: str) -> _Header:
    """The first row that is not blank, split at the delimiter that sets `target` apart."""
    tops = {delimiter: _top_rows(content, delimiter) for delimiter in _DELIMITERS}
    if not all(tops.values()):
        raise UsageError("it is empty.")
    found = [
        (row, -len(names), delimiter, names)
        for delimiter, rows in tops.items()
        for row, names in rows
        if _key(target) in map(_key, filter(None, names))
    ]
    if not found:
        names = max((rows[0][1] for rows in tops.values()), key=len)
        if len(names) == 1:
            raise UsageError(
                f"its first row, {names[0][:60]!r}, is not a header with a column {target!r}; "
                "columns must be separated by commas, semicolons, tabs or bars."
            )
        raise unknown("column", target, [name[:40] for name in names[:30]])
    row, _, delimiter, names = min(found)
    if row != tops[delimiter][0][0]:
        raise UsageError(
            f"the header with {target!r} is in row {row}; remove the title or notes above it."
        )
    matches = [i for i, name in enumerate(names) if name == target.strip()]
    matches = matches or [i for i, name in enumerate(names) if _key(name) == _key(target)]
    if len(matches) > 1:
        raise UsageError(f"{len(matches)} columns are called {target!r}; rename all but one.")
    return _Header(row, delimiter, names, matches[0])


def _top_rows(content: bytes, delimiter: str) -> list[tuple[int, list[str]]]:
    lines = map(bytes.decode, islice(io.BytesIO(content), _ROWS_SEARCHED_FOR_HEADER))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    # With the wrong delimiter, a long row is one cell, which can be over the parser's limit.
    with suppress(csv.Error):
        for row, cells in enumerate(reader, 1):
            rows.append((row, [cell.strip() for cell in cells]))
    return [(row, cells) for row, cells in rows if any(cells)]


def _key(name: str) -> str:
    return _tidy(name).casefold()


def _tidy(text: str) -> str:
    """One spelling for text that looks the same: accents composed, and plain single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _parse(content: bytes, header: _Header) -> pd.DataFrame:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)
            warnings.simplefilter("error", pd.errors.ParserWarning)
            return pd.read_csv(
                io.BytesIO(content),
                sep=header.delimiter,
                skiprows=header.row,
                # One column to spare, for a delimiter at the end of a row.
                names=range(len(header.names) + 1),
                index_col=False,
                dtype={header.target: str},
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except pd.errors.ParserWarning:
        raise UsageError(f"row {header.row + 1} {_TOO_LONG}") from None
    except pd.errors.ParserError as error:
        if match := re.search(r"fields in line (\d+)", str(error)):
            raise UsageError(f"row {match[1]} {_TOO_LONG}") from None
        if match := re.search(r"inside string starting at row (\d+)", str(error)):
            raise UsageError(f"row {int(match[1]) + 1} opens a quote that never closes.") from None
        raise UsageError(str(error).strip()) from None


def _numbers(cells: pd.Series, name: str) -> Floats:
    values: Floats = pd.to_numeric(cells, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if not (finite := np.isfinite(values)).all():
        row = cells.index[finite.argmin()]
        text = "" if pd.isna(cells[row]) else str(cells[row]).strip()
        place = f"row {row}, column {name!r},"
        if not text:
            raise UsageError(f"{place} is empty; fill it in or remove the row.")
        if re.fullmatch(r"[-+]?[\d.]*,[\d.,]+([eE][-+]?\d+)?", text):
            raise UsageError(
                f"{place} is {text!r}, with a decimal comma or a thousands separator; "
                "write numbers as 1234.5."
            )
        raise UsageError(f"{place} is {text[:40]!r}, but every feature must be a finite number.")
    return values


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
    spellings = list(map(_tidy, distinct))
    numbers = pd.to_numeric(pd.Series(spellings), errors="coerce").to_numpy(np.float64)
    numeric = np.isfinite(numbers)
    firsts: dict[str, str] = {}
    for code, text in enumerate(spellings):
        first = firsts.setdefault(unicodedata.normalize("NFKC", text).casefold(), text)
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
            "too many to be classes; --target takes a column of labels."
        )
    return pd.Index(classes).get_indexer(spellings)[codes], classes
