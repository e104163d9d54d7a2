"""One interface for work spread over this machine's cores or over a Dask cluster."""

import _thread
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from multiprocessing.connection import Connection, wait

from siamtrack.errors import InputError

CONNECT_SECONDS = 10
TIDYING_SECONDS = 2


def core_count() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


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
    with client:
        executor = client.get_executor(pure=False)
        yield executor
        executor.shutdown()
