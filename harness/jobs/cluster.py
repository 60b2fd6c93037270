"""The same jobs on a Dask cluster, which ships, places and retries them."""

import getpass
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from time import monotonic, sleep
from typing import Any

from harness import machine
from harness.checking.exam import Exam
from harness.errors import UsageError
from harness.jobs.checking import check_plugin
from harness.jobs.executors import Local
from harness.jobs.timing import Progress
from harness.options import Options, Settings
from harness.plugins.selection import Entrant
from harness.plugins.sources import is_file, with_neighbours
from harness.results.records import Comparison, Machine, Row

try:
    import distributed
    import locket
except ImportError:
    raise UsageError(
        '--scheduler needs Dask; run pip install ".[dask]" in the harness checkout.'
    ) from None

_CONNECT_SECONDS = 3
_NO_WORKER_SECONDS = 10
_PLUGINS_PER_JOB = 12

_exam = lru_cache(maxsize=1)(Exam)


@dataclass(frozen=True)
class _Parcel:
    """An entrant, with the files that a worker needs to run it."""

    entrant: Entrant
    files: dict[str, bytes]

    @classmethod
    def pack(cls, entrant: Entrant) -> "_Parcel":
        path = Path(entrant.implementation.module)
        sources = with_neighbours(path) if is_file(entrant.implementation) else []
        return cls(
            entrant, {f.relative_to(path.parent).as_posix(): f.read_bytes() for f in sources}
        )

    @property
    def needs_gpu(self) -> bool:
        imports = rb"(?m)^(import cupy|from cupy|from numba import .*\bcuda|import numba\.cuda)"
        return self.entrant.implementation.gpu or bool(
            re.search(imports, b"\n".join(self.files.values()))
        )

    def unpack(self, folder: Path) -> Entrant:
        if not self.files:
            return self.entrant
        for name, source in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(source)
        module = str(folder / next(iter(self.files)))
        return replace(
            self.entrant, implementation=replace(self.entrant.implementation, module=module)
        )


@dataclass
class _Job:
    # A partial, or Dask would search the arguments for tasks and rebuild their dataclasses.
    call: Callable[[], Any]
    needs_gpu: bool
    workers: list[str] | None = None
    """The only ones that may run it, if not all."""
    future: Any = None


@contextmanager
def connect(address: str, progress: Progress) -> Iterator["Cluster"]:
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, ImportError):
        raise UsageError(
            f"No Dask scheduler answers at {address}; start one with `dask scheduler`."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError:
            raise UsageError(f"{address} has no workers; start one with `dask worker`.") from None
        try:
            yield Cluster(client, progress)
        except (CancelledError, distributed.KilledWorker) as error:
            raise UsageError(f"The cluster at {address} could not finish a job: {error}") from None


class Cluster:
    def __init__(self, client: Any, progress: Progress) -> None:
        self._client, self._progress = client, progress
        self._find_gpus()
        self._last_worker: dict[int, list[str]] = {}

    def require_memory(self, exam: Exam, plugins: int) -> None:
        # This machine holds the data alone; each job asks its own host about the rest.
        Local(self._progress).require_memory(exam, 0)

    def check(
        self, exam: Exam, entrants: Sequence[Entrant], with_problems: bool
    ) -> list[tuple[Machine, Row]]:
        jobs = [
            _Job(partial(_check, exam.options, exam.settings, [p], with_problems), p.needs_gpu)
            for p in map(_Parcel.pack, entrants)
        ]
        return self._run(jobs, "Checking")

    def time(
        self, exam: Exam, checked: Sequence[tuple[Entrant, Row]], baseline: str
    ) -> list[Comparison]:
        """Each job has the baseline in it, so that every ratio comes from one host."""
        packed = [(_Parcel.pack(entrant), row) for entrant, row in checked]
        first = [pair for pair in packed if pair[1].name == baseline]
        batches = []
        for gpu in (False, True):
            alike = [p for p in packed if p not in first and p[0].needs_gpu == gpu]
            batches += [
                alike[i : i + _PLUGINS_PER_JOB] for i in range(0, len(alike), _PLUGINS_PER_JOB)
            ]
        jobs = []
        for number, batch in enumerate(batches or [[]]):
            parcels, rows = zip(*first, *batch, strict=True)
            call = partial(_time, exam.options, exam.settings, parcels, rows, baseline)
            # A sweep stays on one host while that lives, so that its curves are one machine's.
            jobs.append(
                _Job(call, any(p.needs_gpu for p in parcels), self._last_worker.get(number))
            )
        answers = self._run(jobs, "Timing")
        self._last_worker = {number: [worker] for number, (worker, _) in enumerate(answers)}
        return [comparison for _, comparisons in answers for comparison in comparisons]

    def _find_gpus(self) -> None:
        self._gpu_workers = [worker for worker, has in self._client.run(_has_gpu).items() if has]

    def _submit(self, job: _Job) -> None:
        # A strict placement: under a loose one, an idle worker with no GPU would steal the job.
        if job.needs_gpu and not job.workers:
            job.workers = self._gpu_workers or None
        job.future = self._client.submit(job.call, pure=False, workers=job.workers)

    def _run(self, jobs: list[_Job], verb: str) -> list[Any]:
        """Each result is fetched as it comes, so that losing its worker later loses nothing."""
        for job in jobs:
            self._submit(job)
        answers: dict[int, Any] = {}
        staffed = monotonic()
        while len(answers) < len(jobs):
            self._progress(f"{verb} on the cluster ({len(answers)} of {len(jobs)} done)")
            sleep(0.1)
            live = self._client.nthreads() if self._client.status == "running" else {}
            for number, job in enumerate(jobs):
                if number in answers:
                    continue
                if job.future.done():
                    answers[number] = job.future.result()
                    job.future.release()
                elif live and job.workers and live.keys().isdisjoint(job.workers):
                    job.future.cancel()
                    job.workers = None
                    self._find_gpus()
                    self._submit(job)
            if live:
                staffed = monotonic()
            elif monotonic() - staffed > _NO_WORKER_SECONDS:
                raise UsageError("The cluster has lost its scheduler, or all of its workers.")
        return [answers[number] for number in range(len(jobs))]


def _has_gpu() -> bool:
    hidden = machine.worker_environment(None).get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    if hidden or not shutil.which("nvidia-smi"):
        return False
    return b"GPU" in subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout


def _host_lock() -> Any:
    """Shared by all of a host's Dask workers, and released by the system if one dies."""
    return locket.lock_file(Path(tempfile.gettempdir(), f"harness-{getpass.getuser()}.lock"))


@contextmanager
def _unpacked(parcels: Sequence[_Parcel]) -> Iterator[list[Entrant]]:
    with tempfile.TemporaryDirectory(dir=distributed.get_worker().local_directory) as root:
        yield [parcel.unpack(Path(root, str(n))) for n, parcel in enumerate(parcels)]


def _check(
    options: Options, settings: Settings, parcels: list[_Parcel], with_problems: bool
) -> tuple[Machine, Row]:
    with _host_lock():
        pass  # Checks may run together, but none starts while this host is timing.
    exam = _exam(options, settings)
    Local(lambda _: None).require_memory(exam, 1)
    with _unpacked(parcels) as (entrant,):
        return machine.describe_machine(settings.threads), check_plugin(
            exam, entrant, with_problems
        )


def _time(
    options: Options,
    settings: Settings,
    parcels: Sequence[_Parcel],
    rows: Sequence[Row],
    baseline: str,
) -> tuple[str, list[Comparison]]:
    exam, here = _exam(options, settings), Local(lambda _: None)
    with _host_lock(), _unpacked(parcels) as entrants:
        here.require_memory(exam, len(entrants))
        comparisons = here.time(exam, list(zip(entrants, rows, strict=True)), baseline)
    return distributed.get_worker().address, comparisons
