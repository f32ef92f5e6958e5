"""Work on a GPU whose results stay there, so that the call only queues it.

Each call needs a workspace that no other launch uses meanwhile. Streams take a bounded number of
them in turn, and each call waits on the GPU for the workspace's last. That doesn't rely on a
stream's handle, which frameworks and the driver give out again. A CUDA graph may be replayed at any
time on any stream, so each stream of each capture has a workspace to itself for as long as the
graph can run.

None is freed. That would wait for the whole GPU, and spoil any capture of a graph.
"""

import functools
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

from . import _native, _results
from ._frameworks import NO_WAIT, Location, open_device, record_event
from ._native import Call
from ._results import Request
from ._types import BOOL, OPERATIONS, Array, ElementType

# ---- Workspaces ----------------------------------------------------------------------------------

# For each GPU, and as many again for unchecked calls. Those in graphs, or in use, can be more.
MOST_WORKSPACES = 16
# CUDA's and DLPack's number for a stream that is a different one in each thread.
_PER_THREAD_STREAM = 2

# A stream that no graph captures, and where no work waits for long.
_side_stream = functools.cache(_native.create_stream)


class _Pool(NamedTuple):
    """A workspace stays in one pool, so that no call reports an error of another kind of call."""

    device: int
    is_checked: bool
    is_for_graphs: bool


class _Key(NamedTuple):
    pool: _Pool
    capture: int | None
    stream: int
    thread: object


class Workspace:
    """A wf_workspace, with all else that the calls on one stream share."""

    def __init__(self, device: int) -> None:
        self.device = device
        self.handle = _native.create_workspace(device)
        self.states: dict[int, object] = {}
        # Keeps the launches of one call together.
        self.lock = threading.Lock()
        # Follows its latest work, outside graphs.
        self.idle = _native.create_event(device)
        # A watch on the graph that has it, and the memory that must last as long as that.
        self.graph: object = None
        self.held: list[object] = []
        self.callers = 0
        self.needs_check = False

    def empty_state(self, operations: int, stream: int) -> object:
        """An accumulator on the GPU, which work on the stream has emptied."""
        if operations not in self.states:
            # Making one waits for the stream, which a capture forbids.
            aside = _side_stream(self.device)
            self.states[operations] = _native.create(operations, (), self.device, aside)
        _native.reset(self.states[operations], stream)
        return self.states[operations]

    @property
    def is_free(self) -> bool:
        return not self.callers and (not self.graph or _native.is_graph_gone(self.graph))


# The least recently used is first.
_workspaces: dict[_Key, Workspace] = {}
# Guards _workspaces, and each workspace's `graph` and `callers`.
_lock = threading.Lock()
_local = threading.local()


def _forget_in_child() -> None:
    """The parent's work is not the child's to check, and the threads that held locks are gone."""
    global _lock
    _lock = threading.Lock()
    _inherited.extend(_workspaces.values())
    _workspaces.clear()


# A child can't free its parent's GPU memory.
_inherited: list[Workspace] = []
os.register_at_fork(after_in_child=_forget_in_child)


def _this_thread() -> object:
    """Unlike a thread's number, this is never given to a later thread."""
    return vars(_local).setdefault("token", object())


def _assign(key: _Key) -> Workspace:
    """A new workspace, or the free one that was used longest ago."""
    pool = key.pool
    peers = [each for each in _workspaces if each.pool == pool]
    oldest = next((each for each in peers if _workspaces[each].is_free), None)
    graph = _native.watch_graph(pool.device, key.stream) if pool.is_for_graphs else None
    if oldest and (graph or len(peers) >= MOST_WORKSPACES):
        workspace = _workspaces.pop(oldest)
    else:
        workspace = Workspace(pool.device)
    workspace.graph = graph
    workspace.held.clear()
    return workspace


@contextmanager
def taken(location: Location, is_checked: bool) -> Iterator[Workspace]:
    """A workspace for one call's work on the location's stream."""
    assert location.device
    device, stream = open_device(location.device), location.stream
    capture = _native.capture_id(device, stream)
    thread = _this_thread() if stream == _PER_THREAD_STREAM else None
    key = _Key(_Pool(device, bool(is_checked), capture is not None), capture, stream, thread)
    with _lock:
        workspace = _workspaces[key] = _workspaces.pop(key) if key in _workspaces else _assign(key)
        workspace.callers += 1
    try:
        with workspace.lock:
            workspace.needs_check = not is_checked
            if not workspace.graph:
                _native.wait(workspace.idle, stream)
            try:
                yield workspace
            finally:
                if not workspace.graph:
                    _native.record(workspace.idle, stream)
    finally:
        with _lock:
            workspace.callers -= 1


def check() -> None:
    """Waits for the calls that were queued with check=False, and raises an error of theirs, once.

    It covers the calls of every thread and stream, and the replays of CUDA graphs that hold such
    calls. After an error, call it again for the others.
    """
    with _lock:
        workspaces = [workspace for workspace in _workspaces.values() if workspace.needs_check]
    # Nothing says which stream a replay is on.
    for device in {workspace.device for workspace in workspaces if workspace.graph}:
        _native.synchronize(device)
    for workspace in workspaces:
        with workspace.lock:
            workspace.needs_check = bool(workspace.graph) and not _native.is_graph_gone(
                workspace.graph
            )
            if not workspace.graph:
                _native.wait(workspace.idle)
            _native.check(workspace.handle, _side_stream(workspace.device))


# ---- Queueing ------------------------------------------------------------------------------------


@functools.cache
def _releaser() -> ThreadPoolExecutor:
    """The thread that holds memory until the work that reads it has ended."""
    return ThreadPoolExecutor(1, "warpfold")


os.register_at_fork(after_in_child=_releaser.cache_clear)


def _hold(event: object, memory: list[object]) -> None:
    _native.wait(event)
    memory.clear()


def can_queue(calls: list[Call]) -> bool:
    """Whether all the arrays are on the GPU that is to work, and results can be made there."""
    location = calls[0].location
    if not (location and location.device and location.framework):
        return False
    # Calls with locations of their own may be on other streams, which one workspace can't serve.
    if not all(call.is_on_gpu and call.location is location for call in calls):
        return False
    if not location.framework.can_allocate:
        return False
    return calls[0].device in (0, open_device(location.device))


def _may_fail(operation: str, result: ElementType, fills_empty: bool, calls: list[Call]) -> bool:
    """Whether the values in the data could make a kernel record an error."""
    row, first = OPERATIONS[operation], calls[0]
    if first.offsets or (operation in _results.EXTREMES and first.may_be_empty and not fills_empty):
        return True
    if result.is_floating:
        return False
    if row.result == "element":
        return result is not _results.data_type(*first.types)
    available = 8 * result.storage.itemsize - (result.kind == "int")
    needed = sum(call.group_size for call in calls).bit_length()
    if row.result == "sum":
        factors = [first.x.type] * row.powers[0] + [(first.y or first.x).type] * row.powers[1]
        if result.kind == "uint" and any(factor.kind == "int" for factor in factors):
            return True
        needed += sum(1 if factor is BOOL else 8 * factor.storage.itemsize for factor in factors)
    return needed > available


def reduce(calls: list[Call], request: Request, is_checked: bool) -> tuple[Array, ...]:
    """Queues the work. It waits only if it is checked, and the data could make it fail."""
    location = calls[0].location
    assert location
    assert location.framework
    assert location.device
    framework, stream = location.framework, location.stream
    results = [framework.empty(location.like, calls[0].shape, each) for each in request.types]
    order = NO_WAIT if framework.orders_memory else stream
    views = [framework.view(each, order, location.device) for each in results]
    if framework.publishing_joins:
        # JAX's own thread releases the capsule that `publish` makes, so that must be the only one.
        for view, each in zip(views, results, strict=True):
            view.owner = each
    must_wait = is_checked and any(
        _may_fail(*each, request.fills_empty, calls)
        for each in zip(request.operations, request.types, strict=True)
    )

    with taken(location, is_checked) as workspace:
        try:
            state = None
            if len(calls) > 1 or (len(results) > 1 and not calls[0].output_shape):
                state = workspace.empty_state(_results.kept(request.operations), stream)
            addresses = [view.address for view in views]
            _native.queue(calls, request.statistics, addresses, workspace.handle, state)
        finally:
            if must_wait:
                _native.check(workspace.handle, stream)
            elif location.must_hold and workspace.graph:
                workspace.held.append([calls, views])
            elif location.must_hold:
                _releaser().submit(_hold, record_event(workspace.device, stream), [calls, views])
    return tuple(
        framework.publish(each, view, stream) for each, view in zip(results, views, strict=True)
    )
