"""Work on a GPU whose results stay there, so that the call only queues it.

native/queue.c does the work. Where a Reader can't serve, this makes the results for it, and holds
any memory that the stream doesn't order.
"""

import functools
import os
from concurrent.futures import ThreadPoolExecutor

from . import _native
from ._frameworks import NO_WAIT, Framework, open_device, record_event
from ._native import Call, Location, View
from ._results import Request
from ._types import U8, Array, ElementType

# ---- Holding memory ------------------------------------------------------------------------------

# By a watch on a CUDA graph, the memory that must last as long as that.
_held_for_graphs: dict[object, list[object]] = {}


def _release_for_graphs() -> None:
    for watch in [each for each in list(_held_for_graphs) if _native.is_graph_gone(each)]:
        _held_for_graphs.pop(watch, None)


@functools.cache
def _releaser() -> ThreadPoolExecutor:
    """The thread that holds memory until the work that reads it has ended."""
    return ThreadPoolExecutor(1, "warpfold")


os.register_at_fork(after_in_child=_releaser.cache_clear)


def _release_after(event: object, memory: list[object]) -> None:
    _native.wait(event)
    memory.clear()


def _hold(device: int, stream: int, memory: list[object]) -> None:
    """Keeps it until the stream's work so far can't read it any more."""
    if watch := _native.watch_graph(device, stream):
        _release_for_graphs()
        _held_for_graphs[watch] = memory
    else:
        _releaser().submit(_release_after, record_event(device, stream), memory)


# ---- Queueing ------------------------------------------------------------------------------------


def check() -> None:
    """Waits for the calls that were queued with check=False, and raises an error of theirs, once.

    It covers the calls of every thread and stream, and the replays of CUDA graphs that hold such
    calls. After an error, call it again for the others.
    """
    _release_for_graphs()
    _native.check()


def can_queue(calls: list[Call]) -> bool:
    """Whether all the arrays are on the GPU that is to work, and results can be made there."""
    location = calls[0].location
    framework = location and location.framework
    return bool(framework and framework.can_allocate) and _native.can_queue(calls)


def _allocate(
    framework: Framework, location: Location, shape: tuple[int, ...], result: ElementType
) -> tuple[Array, View]:
    assert location.device
    array = framework.empty(location.like, shape, result)
    order = NO_WAIT if framework.orders_memory else location.stream
    view = framework.view(array, order, location.device)
    if framework.publishing_joins:
        # JAX's own thread releases the capsule that `publish` makes, so that must be the only one.
        view.owner = array
    return array, view


def _scratch(framework: Framework, location: Location, least: int, size: int) -> View | None:
    """That many bytes, or as many as the framework can find, down to the least."""
    while size:
        try:
            return _allocate(framework, location, (size,), U8)[1]
        except (MemoryError, RuntimeError):  # CuPy's is the first; PyTorch's and JAX's, the second.
            if size <= least:
                raise
        size = max(size // 2, least)
    return None


def reduce(calls: list[Call], request: Request) -> tuple[Array, ...]:
    """Queues the work. It waits only if it is checked, and the data could make it fail."""
    if found := _native.reduce_by_reader(calls, request.statistics):
        return found
    location = calls[0].location
    assert location
    assert location.framework
    assert location.device
    framework, stream = location.framework, location.stream
    results = [_allocate(framework, location, calls[0].shape, each) for each in request.types]
    views = [view for _, view in results]
    least, best, is_captured = _native.scratch_for(calls, request.statistics)
    scratch = _scratch(framework, location, least, best)
    has_waited = False
    try:
        addresses = [view.address for view in views]
        has_waited = _native.queue(calls, request.statistics, addresses, scratch)
    finally:
        if location.must_hold and not has_waited:
            _hold(open_device(location.device), stream, [calls, views, scratch])
        elif is_captured and not framework.pools_graph_memory:
            _hold(open_device(location.device), stream, [scratch])
    return tuple(framework.publish(each, view, stream) for each, view in results)
