"""Starting workers on Linux by forking a process that has already imported NumPy and the harness.

That takes milliseconds, where a new interpreter takes a fifth of a second. The server never
imports a plugin. `multiprocessing` has one too, but its children would run the user's script.
"""

import importlib
import os
import pickle
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import IO

_SERVE = "from harness.calling.forking import serve; serve()"
_MOST_SERVERS = 6
# These act as Python or NumPy starts, so a worker that differs in one needs another server.
_READ_AT_START = ("PYTHON", "LD_", "OPENBLAS", "OMP_", "MKL_", "NPY_", "MALLOC", "LANG", "LC_")

_lock = threading.Lock()
_servers: dict[object, tuple[subprocess.Popen[bytes], socket.socket]] = {}


class Forked:
    """As much of `subprocess.Popen` as a `Worker` needs."""

    def __init__(
        self, environment: Mapping[str, str], group: int, number: int, module: str
    ) -> None:
        """From the server of that `number`. `module` is imported first."""
        requests, replies, errors, status = (os.pipe() for _ in range(4))
        theirs = [requests[0], replies[1], errors[1], status[1]]
        self.stdin: IO[bytes] = os.fdopen(requests[1], "wb")
        self.stdout, self.stderr = os.fdopen(replies[0], "rb"), os.fdopen(errors[0], "rb")
        self._status, self._waiting = os.fdopen(status[0], "rb", 0), threading.Lock()
        self.returncode: int | None = None
        message = pickle.dumps((dict(environment), Path.cwd(), group, module))
        try:
            with _lock:
                socket.send_fds(_connection(environment, number), [message], theirs)
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        if not (pid := self._status.read(4)):
            raise OSError("A worker process could not be started.")
        self.pid = int.from_bytes(pid)

    def poll(self) -> int | None:
        return self._exit_status(0)

    def wait(self, timeout: float | None = None) -> int:
        if (code := self._exit_status(timeout)) is None:
            raise subprocess.TimeoutExpired(_SERVE, timeout or 0)
        return code

    def _exit_status(self, timeout: float | None) -> int | None:
        with self._waiting:
            if self.returncode is None:
                (ready := select.poll()).register(self._status)
                if ready.poll(None if timeout is None else 1000 * timeout):
                    with self._status:
                        self.returncode = int.from_bytes(self._status.read(4), signed=True)
            return self.returncode


def _connection(environment: Mapping[str, str], number: int) -> socket.socket:
    """To a server, which is started if need be, and ends when this process does."""
    import resource  # Windows has none.

    early = {name: value for name, value in environment.items() if name.startswith(_READ_AT_START)}
    limits = [resource.getrlimit(kind) for kind in (resource.RLIMIT_AS, resource.RLIMIT_NOFILE)]
    key = repr([os.getpid(), number, sorted(early.items()), os.sched_getaffinity(0), limits])
    server, ours = _servers.pop(key, (None, None))
    if not (server and ours) or server.poll() is not None:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            words, nowhere = [sys.executable, "-P", "-c", _SERVE], subprocess.DEVNULL
            server = subprocess.Popen(
                words,
                stdin=theirs.fileno(),
                stdout=nowhere,
                stderr=nowhere,
                env=environment,
                process_group=0,
            )
    _servers[key] = server, ours
    if len(_servers) > _MOST_SERVERS:
        oldest, link = _servers.pop(next(iter(_servers)))
        link.close()
        oldest.wait()
    return ours


def serve() -> None:
    from harness.calling import launch, worker  # noqa: F401

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then reaps them.
    requests = socket.socket(fileno=0)
    while True:
        message, descriptors, _, _ = socket.recv_fds(requests, 2**20, 4)
        if not message:
            os._exit(0)
        environment, folder, group, module = pickle.loads(message)
        if module.startswith("harness."):
            importlib.import_module(module)
        if not os.fork():
            requests.detach()
            _watch_one(descriptors, group)
            _become_worker(environment, folder)
            worker.serve()
        for descriptor in descriptors:
            os.close(descriptor)


def _watch_one(descriptors: list[int], group: int) -> None:
    """Fork again, and return in the child. Only its parent can learn how it ends, and tell."""
    *streams, status = descriptors
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if not (pid := os.fork()):
        for number, descriptor in enumerate(streams):
            os.dup2(descriptor, number)
        for descriptor in descriptors:
            os.close(descriptor)
        return
    try:
        for descriptor in [0, *streams]:
            os.close(descriptor)
        os.setpgid(pid, group)
        os.write(status, pid.to_bytes(4))
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        os.write(status, code.to_bytes(4, signed=True))
    finally:
        os._exit(0)


def _become_worker(environment: dict[str, str], folder: Path) -> None:
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    importlib.invalidate_caches()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
