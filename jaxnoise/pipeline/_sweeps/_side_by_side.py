"""Training a sweep's members at the same time, one on each device."""

import concurrent.futures
import dataclasses
import math
import queue
import threading
from collections.abc import Mapping, Sequence

import jax

from jaxnoise.pipeline._train import train
from jaxnoise.runs._internal import Run
from jaxnoise.training._internal import Progress, Request, Spec, complete, sigterm_unwinds

# Input values in a batch that one device takes with ease: 512 colour images of 32 pixels fit.
SMALL_BATCH = 2**21


def is_small(spec: Spec) -> bool:
    return spec.batch_size * math.prod(spec.train.inputs.shape[1:]) <= SMALL_BATCH


class _Stoppable(Progress):
    """Only the main thread gets Ctrl-C, so it tells the others to stop between steps."""

    def __init__(self, title: str, shown: bool, stop: threading.Event) -> None:
        super().__init__(title, shown, as_bar=False)
        self.stop = stop

    def advance_to(self, epochs: float) -> None:
        if self.stop.is_set():
            raise concurrent.futures.CancelledError


def train_side_by_side(requests: Mapping[str, Request], devices: Sequence[jax.Device]) -> list[Run]:
    """Train each request, under its title, on whichever device is free next."""
    free: queue.SimpleQueue[jax.Device] = queue.SimpleQueue()
    for device in devices:
        free.put(device)
    stop, preparing = threading.Event(), threading.Lock()

    def member(title: str, request: Request) -> Run:
        device = free.get()
        try:
            with preparing:  # The members share the data, and an encoder uses every device.
                spec = complete(dataclasses.replace(request, devices=[device]))
            with jax.default_device(device):
                return train(spec, _Stoppable(title, request.progress, stop))
        finally:
            free.put(device)

    pool = concurrent.futures.ThreadPoolExecutor(len(devices))
    with sigterm_unwinds():
        try:
            futures = [pool.submit(member, *pair) for pair in requests.items()]
            for future in concurrent.futures.as_completed(futures):
                future.result()  # The first failure stops them all.
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)  # It waits while each saves its finished epochs.
    return [future.result() for future in futures]
