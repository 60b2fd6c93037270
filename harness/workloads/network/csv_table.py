"""The cells of a user's CSV or TSV. Rows are numbered as a spreadsheet shows them."""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd

from harness.errors import UsageError, unknown

_ROWS_SEARCHED_FOR_HEADER = 100
_TOO_LONG = "has more cells than the header; a decimal comma or an unquoted comma would do that."


class Table:
    """Its header is the row with the most words, of those that name `target`."""

    def __init__(self, path: Path, target: str) -> None:
        # As text first: pandas is unreliable on lone carriage returns, and ends a cell at a NUL.
        self.content = path.read_text(encoding="utf-8-sig").encode()
        if b"\0" in self.content:
            raise UsageError("it has NUL bytes, so it is not UTF-8 text; save it as CSV UTF-8.")
        if not (headers := [found for each in ",;\t|" for found in self._headers(each)]):
            raise UsageError("it is empty.")
        self.row, self.delimiter, self.names = max(
            headers, key=lambda h: (bool(_matches(h[2], target)), _words(h[2]), -h[0], len(h[2]))
        )
        if len(self.names) == 1 and not _matches(self.names, target):
            raise UsageError("its columns must be separated by commas, semicolons, tabs or bars.")
        self.target = self.position(target)

    def position(self, name: str) -> int:
        if not (matches := _matches(self.names, name)):
            raise unknown("column", name, [known[:40] for known in self.names[:30] if known])
        if len(matches) > 1:
            raise UsageError(f"{len(matches)} columns are called {name!r}; rename all but one.")
        return matches[0]

    def cells(self, decimal: str = ".") -> pd.DataFrame:
        """What is under the header, by row number and column position. The target is text."""
        try:
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                warnings.simplefilter("error", pd.errors.ParserWarning)
                cells = pd.read_csv(
                    io.BytesIO(self.content),
                    sep=self.delimiter,
                    decimal=decimal,
                    skiprows=self.row,
                    names=range(len(self.names) + 1),  # One more, for a delimiter ending a row.
                    index_col=False,
                    dtype={self.target: str},
                    keep_default_na=False,
                    na_values=[""],
                    skip_blank_lines=False,
                    skipinitialspace=True,
                )
        except pd.errors.ParserWarning:
            raise UsageError(f"row {self.row + 1} {_TOO_LONG}") from None
        except pd.errors.ParserError as error:
            if match := re.search(r"fields in line (\d+)", str(error)):
                raise UsageError(f"row {match[1]} {_TOO_LONG}") from None
            if match := re.search(r"inside string starting at row (\d+)", str(error)):
                raise UsageError(f"row {int(match[1]) + 1} opens a quote, never shut.") from None
            raise UsageError(str(error).strip()) from None
        cells.index += self.row + 1
        if (row := cells.pop(len(self.names)).first_valid_index()) is not None:
            raise UsageError(f"row {row} {_TOO_LONG}")
        return cells.dropna(how="all")

    def _headers(self, delimiter: str) -> Iterator[tuple[int, str, list[str]]]:
        """The top rows, but for those that hold numbers and are no fuller than one above."""
        lines = map(bytes.decode, islice(io.BytesIO(self.content), _ROWS_SEARCHED_FOR_HEADER))
        reader, fullest = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
        # With the wrong delimiter, a long row is one cell, which can be over the parser's limit.
        with suppress(csv.Error):
            for row, cells in enumerate(reader, 1):
                names = [cell.strip() for cell in cells]
                filled = sum(map(bool, names))
                if filled > fullest or _words(names) == filled > 0:
                    yield row, delimiter, names
                # The column of pandas' index has no name, so its header is one short.
                fullest = max(fullest, filled + (filled > 1 and not names[0]))


def tidy(text: str) -> str:
    """One spelling for text that looks the same: accents composed, and plain single spaces."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def _matches(names: Sequence[str], wanted: str) -> list[int]:
    key = tidy(wanted).casefold()
    close = [i for i, name in enumerate(names) if name and tidy(name).casefold() == key]
    return [i for i in close if names[i] == wanted.strip()] or close


def _words(names: Sequence[str]) -> int:
    return sum(not re.fullmatch(r"([-+]?[\d.,]+([eE][-+]?\d+)?)?", name) for name in names)
