"""One interface for work spread over this machine's cores or over a Dask cluster."""

import _thread
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from siamtrack.errors import InputError, SiamtrackError

CONNECT_SECONDS = 10
TIDYING_SECONDS = 2
POLL_SECONDS = 3  # between counts of a cluster's workers
MOST_WINDOWS_WORKERS = 61  # ProcessPoolExecutor refuses more there

log = logging.getLogger(__name__)


def core_count() -> int:
    """The cores that this process may use."""
    return os.process_cpu_count() or 1


def default_workers(device: str, threads: int) -> int:
    """Every process on a GPU would hold a context of its own, and they would only take turns."""
    return 1 if device == "cuda" else max(core_count() // max(threads, 1), 1)


def open_executor(
    workers: int | None = None, scheduler: str | None = None
) -> AbstractContextManager[Executor]:
    """Worker processes (one a core by default), or the Dask cluster at `scheduler`.

    Leaving the block by an exception, Ctrl-C included, abandons the unfinished work.
    """
    if workers is not None and workers < 1:
        raise InputError(f"workers must be at least 1, not {workers}")
    return _cluster(scheduler) if scheduler else _processes(workers or core_count())


@contextmanager
def _processes(workers: int) -> Iterator[Executor]:
    if sys.platform == "win32":
        workers = min(workers, MOST_WINDOWS_WORKERS)
    context = multiprocessing.get_context("spawn")  # a fork would copy the runtime's thread locks
    abandon, keep = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, _start_worker, (abandon,))
    try:
        yield pool
        pool.shutdown()
    finally:
        keep.close()
        pool.shutdown(cancel_futures=True)
        abandon.close()


def _start_worker(abandon: Connection) -> None:
    """Workers leave Ctrl-C to the parent, and end when it closes the pipe or is killed."""

    def interrupted(*_: object) -> None:
        if abandoned.is_set():
            raise SystemExit(1)  # unwinding removes the work's temporary files

    def watch() -> None:
        wait([abandon])
        abandoned.set()
        _thread.interrupt_main()
        time.sleep(TIDYING_SECONDS)
        os._exit(1)

    abandoned = threading.Event()
    signal.signal(signal.SIGINT, interrupted)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: pip install 'siamtrack[cluster]'") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {address}: {error}") from error
    finished = threading.Event()
    with client:
        threading.Thread(target=_watch, args=(client, address, finished), daemon=True).start()
        executor = client.get_executor(pure=False)
        try:
            yield _ClusterExecutor(executor, address)
            executor.shutdown()
        finally:
            finished.set()


def _watch(client: Any, address: str, finished: threading.Event) -> None:
    """Having no workers is not an error: a cluster that scales starts them once it has jobs."""
    had_workers = True
    with suppress(Exception):  # the jobs report a lost scheduler
        while not finished.is_set():
            has_workers = bool(client.nthreads())
            if had_workers and not has_workers:
                log.warning("the Dask scheduler at %s has no workers: waiting for one", address)
            had_workers = has_workers
            finished.wait(POLL_SECONDS)


class _ClusterExecutor(Executor):
    """Dask's executor, with the cluster's own failures as errors that a user can act on."""

    def __init__(self, executor: Executor, address: str) -> None:
        self._executor, self._address = executor, address

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        def settle(done: Future[Any]) -> None:
            try:
                future.set_result(done.result())
            except BaseException as error:
                future.set_exception(self._explained(error))

        future: Future[Any] = Future()
        future.set_running_or_notify_cancel()
        self._executor.submit(fn, *args, **kwargs).add_done_callback(settle)
        return future

    def _explained(self, error: BaseException) -> BaseException:
        from distributed import KilledWorker

        if isinstance(error, KilledWorker):
            return SiamtrackError("a job's Dask workers died, perhaps for want of memory")
        if isinstance(error, CancelledError):
            return SiamtrackError(f"lost the Dask scheduler at {self._address}")
        if "deserialization of the task graph" in str(error):  # a plain RuntimeError
            return SiamtrackError(
                f"the Dask scheduler at {self._address} cannot read the job: "
                "it and its workers need this version of siamtrack"
            )
        return error
