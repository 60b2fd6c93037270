"""A candidate with the files that another machine needs to run it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from harness.selecting import sources
from harness.selecting.candidates import Candidate

_GPU_IMPORT = rb"(?m)^(import cupy|from cupy|from numba import .*\bcuda|import numba\.cuda)"


@dataclass(frozen=True)
class Bundle:
    candidate: Candidate
    files: dict[str, bytes]
    """By their paths from the folder that it is imported from. Its own file is the first."""

    @classmethod
    def pack(cls, candidate: Candidate) -> "Bundle":
        if not sources.is_file(candidate.implementation):
            return cls(candidate, {})
        path = Path(candidate.implementation.module)
        root = sources.locate(path).root
        files = sources.with_neighbours(path)
        files += [p / "__init__.py" for f in files for p in f.parents if root in p.parents]
        content = {f.relative_to(root).as_posix(): f.read_bytes() for f in files if f.is_file()}
        return cls(candidate, content)

    @property
    def needs_gpu(self) -> bool:
        if re.search(rb"cupy|numba\.cuda", self.candidate.implementation.pickled):
            return True
        imports_one = any(re.search(_GPU_IMPORT, source) for source in self.files.values())
        return self.candidate.implementation.gpu or imports_one

    def unpack(self, folder: Path) -> Candidate:
        if not self.files:
            return self.candidate
        for name, source in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(source)
        module = str(folder / next(iter(self.files)))
        implementation = replace(self.candidate.implementation, module=module, search_path=())
        return replace(self.candidate, implementation=implementation)
