"""Checking and timing on a Dask cluster, which places the jobs and retries them."""

import getpass
import pickle
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from harness import machine
from harness.checking.plugin import Check
from harness.checking.suite import Suite
from harness.errors import UsageError
from harness.events import Event, Progress, Stage, ignore
from harness.executors.bundles import Bundle
from harness.executors.local import Local
from harness.installing import install_command
from harness.results.records import Machine
from harness.selecting.candidates import Candidate
from harness.timing.benchmark import Entry, ProblemTimings, in_groups

try:
    import distributed
    import locket
except ImportError:
    raise UsageError(f"--scheduler needs Dask; run {install_command('dask')}") from None

_CONNECT_SECONDS = 3
_NO_WORKER_SECONDS = 10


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
    parallel_checks = 1

    def __init__(self, client: Any, progress: Progress) -> None:
        self._client, self._progress = client, progress
        self._has_gpu = any(client.run(_declare_gpu).values())
        self._last_workers: dict[int, str] = {}

    def require_memory(self, suite: Suite, plugins: int) -> None:
        # This machine holds the data alone; each job asks its own host about the rest.
        Local(ignore).require_memory(suite, 0)

    def check(
        self, suite: Suite, candidates: Sequence[Candidate], earlier: Mapping[str, Check]
    ) -> Iterator[tuple[str, Machine, Check]]:
        futures = [
            self._submit(_check, suite, [candidate], earlier.get(candidate.name))
            for candidate in candidates
        ]
        return (result for _, result in self._results(futures, Stage.CHECKING))

    def time(self, suite: Suite, entries: Sequence[Entry]) -> list[list[ProblemTimings]]:
        on_gpu = [e for e in entries if not e[0].baseline and Bundle.pack(e[0]).needs_gpu]
        on_cpu = [entry for entry in entries if entry not in on_gpu]
        baseline = [entry for entry in entries if entry[0].baseline]
        groups = in_groups(on_cpu) if on_cpu != baseline or not on_gpu else []
        groups += in_groups(baseline + on_gpu) if on_gpu else []
        # A sweep stays on one worker while that lives, so that its curves are one machine's.
        futures = [
            self._submit(
                _time, suite, [c for c, _ in g], [s for _, s in g], self._last_workers.get(n)
            )
            for n, g in enumerate(groups)
        ]
        answers = dict(sorted(self._results(futures, Stage.TIMING)))
        self._last_workers = {number: worker for number, (worker, _) in answers.items()}
        return [timings for _, timings in answers.values()]

    def _submit(
        self, job: Any, suite: Suite, group: list[Candidate], more: Any, worker: str | None = None
    ) -> Any:
        bundles = [Bundle.pack(candidate) for candidate in group]
        definition = suite.workload.definition
        files = Bundle.pack(Candidate(definition, "")) if definition else None
        parts = suite.workload, files, suite.settings, suite.options
        recipe = distributed.protocol.pickle.dumps(parts)
        gpu = self._has_gpu and any(bundle.needs_gpu for bundle in bundles)
        return self._client.submit(
            partial(job, recipe, bundles, more),  # Or Dask would rebuild their dataclasses.
            pure=False,
            resources={"GPU": 1} if gpu else None,
            workers=worker,
            allow_other_workers=worker is not None,
        )

    def _results(self, futures: list[Any], stage: Stage) -> Iterator[tuple[int, Any]]:
        """Each one's position and result, fetched at once, so that a lost worker loses none."""
        waiting = {future: number for number, future in enumerate(futures)}
        while waiting:
            self._progress(
                Event(stage, "on the cluster", len(futures) - len(waiting), len(futures))
            )
            with suppress(TimeoutError), self._client.as_current():
                distributed.wait(list(waiting), _NO_WORKER_SECONDS, "FIRST_COMPLETED")
            if done := [future for future in waiting if future.done()]:
                for future in done:
                    yield waiting.pop(future), future.result()
                    future.release()
            elif self._client.status != "running" or not any(self._client.processing().values()):
                raise UsageError("The cluster has lost its scheduler, or the workers for a job.")


async def _declare_gpu(dask_worker: Any) -> bool:
    """Give a worker that sees a GPU the Dask resource of that name."""
    if machine.gpu_modes():
        await dask_worker.set_resources(GPU=1)
    return bool(dask_worker.state.total_resources.get("GPU"))


@lru_cache(maxsize=1)
def _suite(recipe: bytes) -> Suite:
    """A worker's jobs share the reference's answers."""
    workload, files, settings, options = pickle.loads(recipe)
    if files:
        folder = Path(tempfile.mkdtemp(dir=distributed.get_worker().local_directory))
        workload = replace(workload, definition=files.unpack(folder).implementation)
    return Suite(workload, settings, options)


def _host_lock() -> Any:
    """Shared by all of a host's Dask workers, and released by the system if one dies."""
    return locket.lock_file(Path(tempfile.gettempdir(), f"harness-{getpass.getuser()}.lock"))


@contextmanager
def _unpacked(suite: Suite, bundles: Sequence[Bundle]) -> Iterator[list[Candidate]]:
    Local(ignore).require_memory(suite, len(bundles))
    with tempfile.TemporaryDirectory(dir=distributed.get_worker().local_directory) as root:
        yield [bundle.unpack(Path(root, str(n))) for n, bundle in enumerate(bundles)]


def _check(recipe: bytes, bundles: list[Bundle], earlier: Any) -> tuple[str, Machine, Check]:
    with _host_lock():
        pass  # Checks may run together, but none starts while this host is timing.
    with _unpacked(_suite(recipe), bundles) as group:
        before = {group[0].name: earlier}
        ((name, host, check),) = Local(ignore).check(_suite(recipe), group, before)
    return name, host, replace(check, sources={})  # Those paths mean nothing to the client.


def _time(recipe: bytes, bundles: list[Bundle], slots: list[list[int]]) -> tuple[str, Any]:
    with _host_lock(), _unpacked(_suite(recipe), bundles) as group:
        (timings,) = Local(ignore).time(_suite(recipe), list(zip(group, slots, strict=True)))
    return distributed.get_worker().address, timings
