"""The worker process: it serves one object's methods over its standard streams."""

import ctypes
import faulthandler
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any

from harness.calling import pickling
from harness.calling.messages import StoppedError
from harness.errors import PluginError, UnavailableError, describe
from harness.paths import is_library
from harness.results.records import Status

_HEARTBEAT_SECONDS = 0.05
_KEPT_CHARACTERS = 700
_PR_SET_CHILD_SUBREAPER = 36


def serve() -> None:
    # The channel moves off the standard streams, where a plugin's print or input would reach it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    if sys.platform == "linux":
        # A daemon that the plugin starts then stays a descendant, to be suspended and ended.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # For children, in the user's folder.
    last_sent = monotonic()

    def send(*message: object) -> None:
        nonlocal last_sent
        pickling.send(message, replies)
        last_sent = monotonic()

    def heartbeat() -> None:
        if monotonic() - last_sent > _HEARTBEAT_SECONDS:
            send()

    make: Callable[[Callable[[], None]], Any] = pickle.load(requests)
    served = make(heartbeat)
    while requests.peek(1):
        heartbeat()
        try:
            name, arguments = pickle.load(requests)
            reply = getattr(served, name)(*arguments)
        except BaseException as error:
            reply = _outcome(error)
        send(reply)
    os._exit(0)  # A plugin's leftover threads must not keep the process alive.


def _outcome(error: BaseException) -> StoppedError:
    if isinstance(error, UnavailableError):
        return StoppedError(Status.UNAVAILABLE, str(error))
    if isinstance(error, PluginError):
        return StoppedError(Status.RAISED, str(error))
    detail = describe(error)
    if len(detail) > 2 * _KEPT_CHARACTERS:  # A compiler's error ends with the place.
        start, end = detail[:_KEPT_CHARACTERS], detail[-_KEPT_CHARACTERS:]
        detail = f"{start.rpartition(' ')[0] or start} …\n{end.partition(' ')[2] or end}"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.line]
    if own := [frame for frame in frames if not is_library(frame.filename)]:
        file, frame = Path(own[-1].filename), own[-1]
        place = file.name if file.exists() else frame.name  # A notebook's cell has no name.
        detail += f"\nat {place}, line {frame.lineno}: {frame.line}"
    # PyTorch's error is no MemoryError.
    no_memory = isinstance(error, MemoryError) or "OutOfMemory" in type(error).__name__
    return StoppedError(Status.OUT_OF_MEMORY if no_memory else Status.RAISED, detail)
