"""A thread for each core."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event

import cv2

from anonymize.devices.base import worker_count


@contextmanager
def every_core(stop: Event | None) -> Iterator[ThreadPoolExecutor]:
    """`stop` is set at the end, so that Ctrl-C need not wait for a long clip."""
    pool, opencv_threads = ThreadPoolExecutor(worker_count()), cv2.getNumThreads()
    cv2.setNumThreads(1)  # Every core has a worker already.
    try:
        yield pool
    finally:
        if stop:
            stop.set()
        pool.shutdown(cancel_futures=True)
        cv2.setNumThreads(opencv_threads)
