"""One worker process, which can crash or be stopped without harm to any other, and never outlives its parent.

The usual pools will not do: one dead worker breaks a whole pool, a running job cannot be stopped, and `multiprocessing`
cannot start a process inside a Dask worker. Requests go to the worker's standard input, and replies come back from its
standard output. This file imports only the standard library, so that a worker has no threads when it forks its guard.
"""

import os
import pickle
import select
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import IO, Any, Literal, TypeVar, cast

R = TypeVar("R")
Reply = tuple[Literal["value", "error", "done"], Any]

_START = "import sys; sys.path[:] = sys.argv[1:]; from tsevaluate.parallel.process import serve; serve()"


class ProcessEnded(Exception):
    """The worker crashed, was killed, or ran past its time limit."""


class WorkerProcess:
    """Starts when it is first needed, and again after it has ended."""

    def __init__(self, import_path: Sequence[str], environment: Mapping[str, str]) -> None:
        self._command = [sys.executable, "-u", *(["-B"] if sys.dont_write_bytecode else []), "-c", _START, *import_path]
        self._environment = environment
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._closed = False

    def call(self, function: Callable[..., R], *arguments: Any) -> R:
        (result,) = self.stream(_yield_result, function, *arguments)
        return cast(R, result)

    def stream(
        self, generator: Callable[..., Iterator[R]], *arguments: Any, timeout: float | None = None
    ) -> Iterator[R]:
        """What `generator` yields in the worker. Each value after the first may take `timeout` seconds."""
        import cloudpickle

        request, process = cloudpickle.dumps((generator, arguments)), self._started()
        try:
            with suppress(BrokenPipeError):  # waiting for the reply will say how the worker ended
                _send(cast(IO[bytes], process.stdin), request)
            kind, value = _reply(process, None)
            while kind == "value":
                yield value
                kind, value = _reply(process, timeout)
        except BaseException:
            self.stop()
            raise
        if kind == "error":
            raise value

    def stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process is not None:
            _kill(process)
            with suppress(BrokenPipeError), process:  # closes the pipes
                process.wait()

    def cancel(self) -> None:
        """From any thread: end the job that is running, and take no other."""
        with self._lock:
            self._closed = True
            if self._process is not None:
                _kill(self._process)

    def _started(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise CancelledError
            if self._process is None:
                pipe = subprocess.PIPE
                self._process = subprocess.Popen(
                    self._command, stdin=pipe, stdout=pipe, env=self._environment, start_new_session=True
                )
            return self._process


def _yield_result(function: Callable[..., R], *arguments: Any) -> Iterator[R]:
    yield function(*arguments)


def _send(pipe: IO[bytes], message: bytes) -> None:
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _reply(process: subprocess.Popen[bytes], timeout: float | None) -> Reply:
    overdue = threading.Event()

    def expire() -> None:
        overdue.set()
        _kill(process)

    timer = threading.Timer(timeout, expire) if timeout else None
    if timer:
        timer.start()
    try:
        message = pickle.load(cast(IO[bytes], process.stdout))
    except (EOFError, pickle.UnpicklingError):
        message = None
    finally:
        if timer:
            timer.cancel()
            timer.join()
    if overdue.is_set():
        raise ProcessEnded(f"it ran past the time limit of {timeout:g} s")
    if message is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
        raise ProcessEnded(f"its process {_ending(process.returncode)}")
    return cast(Reply, pickle.loads(message))


def _ending(status: int | None) -> str:
    if status is None:
        return "stopped answering"
    return f"exited with status {status}" if status >= 0 else f"was ended by a signal ({signal.strsignal(-status)})"


def _kill(process: subprocess.Popen[bytes]) -> None:
    """Kill a worker, and on POSIX systems any processes that it started."""
    if sys.platform == "win32":
        process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):  # the group is gone already
            os.killpg(process.pid, signal.SIGKILL)


def serve() -> None:
    """The worker's side: answer requests until there are no more."""
    if sys.platform != "win32" and os.fork() == 0:
        _guard()
    import cloudpickle

    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a job prints must not be taken for a reply
    if sys.platform != "win32":  # a job's own child would hold the pipe open, and hide the worker's end
        os.register_at_fork(after_in_child=replies.close)
    while requests.peek(1):
        request = pickle.load(requests)
        try:
            generator, arguments = pickle.loads(request)
            for value in generator(*arguments):
                _send(replies, cloudpickle.dumps(("value", value)))
            _send(replies, cloudpickle.dumps(("done", None)))
        except BaseException as error:
            error.add_note(f"In a worker process:\n{traceback.format_exc()}")
            _send(replies, cloudpickle.dumps(("error", error)))


def _guard() -> None:
    """Kill the worker's group when the parent's end of the pipe closes, as it does however the parent ends.

    This is a process, as a thread cannot run while a job is stuck in compiled code.
    """
    try:
        os.close(1)
        hang_up = select.poll()
        hang_up.register(0, select.POLLHUP)
        hang_up.poll()
    finally:
        os.killpg(0, signal.SIGKILL)
