"""Who does a job's tasks: this process's threads, or the workers of a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from importlib.util import find_spec
from pathlib import Path

import cv2
lazy from distributed import Client

from anonymize.cores import every_core
from anonymize.devices.base import worker_count
from anonymize.errors import SetupError
from anonymize.key import load_key
from anonymize.loading import pipeline_for
from anonymize.options import PATHS, Options
from anonymize.plan import settings_of
from anonymize.worker import Result, Task, Worker

PATIENCE = 30  # seconds, for the scheduler to answer and for a first worker to join


@dataclass(frozen=True)
class Crew:
    submit: Callable[[Sequence[Task]], Future[list[Result]]]
    room: Callable[[], int]  # how many batches to have under way


@contextmanager
def threads(worker: Worker) -> Iterator[Crew]:
    with every_core(worker.stop) as pool:
        yield Crew(lambda tasks: pool.submit(worker.work, tasks), lambda: 3 * worker_count())


@dataclass(frozen=True)
class _Order:
    """What a remote worker is told. It reads the key and the photos from disk: neither crosses the network."""

    folder: Path
    drafts: Path
    options: Options
    proof: str  # that it has the same key, release and weights


def _proof(worker: Worker) -> str:
    return worker.key.fingerprint("cluster", settings_of(worker.options, worker.pipeline))


@lru_cache(maxsize=1)
def _remote_worker(order: _Order) -> Worker:
    assert order.options.key
    for path in (order.options.key, order.folder, order.drafts):
        if not path.exists():
            raise SetupError(
                f"A cluster worker cannot see {path}. RAW, OUT and the key need one path on every machine."
            )
    worker = Worker(order.folder, order.drafts, pipeline_for(order.options), load_key(order.options.key), order.options)
    if _proof(worker) != order.proof:
        raise SetupError("A cluster worker has another key, release or weights file. Give every machine the same.")
    cv2.setNumThreads(1)
    return worker


def _work_remotely(order: _Order, tasks: Sequence[Task]) -> list[Result]:
    return _remote_worker(order).work(tasks)


@contextmanager
def cluster(worker: Worker, address: str) -> Iterator[Crew]:
    """Dask gives a lost worker's tasks to the others."""
    if not find_spec("distributed"):
        raise SetupError('--cluster needs Dask. Install this package with its extra: pip install ".[cluster]".')
    paths = {name: path.absolute() for name in PATHS if (path := getattr(worker.options, name))}
    order = _Order(worker.folder, worker.drafts, replace(worker.options, **paths), _proof(worker))
    try:
        client = Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(f"No Dask scheduler answers at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, PATIENCE)
        except TimeoutError as error:
            raise SetupError(f"The scheduler at {address} has no workers. Start some with `dask worker`.") from error
        pool = client.get_executor(pure=False)
        try:
            submit = partial(pool.submit, _work_remotely, order)
            yield Crew(submit, lambda: 3 * max(sum(client.nthreads().values()), 1))
        finally:
            pool.shutdown(wait=False)
