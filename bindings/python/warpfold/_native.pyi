# The C code in native/. Devices, streams and addresses are integers; accumulators, maps, events and
# watches are capsules. Every long call releases the GIL.
from collections.abc import Callable
from typing import Any, TypeAlias, final

from numpy.typing import NDArray

from ._call import Placement
from ._frameworks import Framework, Reader
from ._results import Request, Statistic
from ._types import Array, Axis, DType, ElementType, Initial, Keywords

# The format, the name, any extension type's name, the children and the dictionary.
ArrowSchema: TypeAlias = tuple[str, str, str | None, tuple[ArrowSchema, ...], ArrowSchema | None]
# The length, the offset, the count of nulls, the buffers, the children and the dictionary.
ArrowArray: TypeAlias = tuple[
    int, int, int, tuple[int, ...], tuple[ArrowArray, ...], ArrowArray | None
]

class DeviceError(RuntimeError): ...
class EmptyError(ValueError): ...

VERSION: str
MAX_RANK: int
KEEP_STATS: int
AGGREGATE_WORDS: int
# The fields of each Operation.
OPERATIONS: list[tuple[Any, ...]]
# The library's name, the code, the kind, bytes, precision, exponent bits, and whether it is an
# element type.
TYPES: list[tuple[str, int, str, int, int, int, bool]]

def create_map(text: str, /) -> object: ...

# A map's program. Each step has an operation, such as "ADD", the slot of its result, and operands.
# One of those is a name such as "x" or "p0", a slot, or a literal as a float32 and as a float64.
def steps_of(
    map: object, /
) -> tuple[tuple[str, int, tuple[str | int | tuple[float, float], ...]], ...]: ...

# Gives the C code what it needs of the package. `map_of` is create_map with a cache.
def set_hooks(
    types: dict[int, ElementType],
    readers: dict[type, Reader],
    framework_of: Callable[[Array], Framework | None],
    view_at: Callable[[Location, Array], View | None],
    flatten: Callable[[Array, tuple[int, ...]], Array],
    map_of: Callable[[str], object],
    check_readable: Callable[[object], None],
    /,
) -> None: ...

@final
class View:
    """Where an array's elements are. NumPy reads one of host memory, as its type's storage."""

    address: int
    type: ElementType
    shape: tuple[int, ...]
    owner: object  # keeps the memory alive, and may be replaced
    device: str | None  # None for the host
    is_copy: bool  # whether its producer made it for us, so that only `owner` holds it

# Of a NumPy array, whose elements are taken to have that type, of their own size.
def view_array(array: NDArray[Any], type: int, /) -> View: ...

# Of a copy of nested lists, as int64 or else float64; None unless that is exact.
def view_list(numbers: object, /) -> View | None: ...

# Uses up the capsule of an array that is said to be on that GPU, or on the host.
def view_dlpack(capsule: object, gpu: str | None, /) -> View: ...

# Whether it is a capsule with a C exchange table that can be used.
def can_exchange(capsule: object, /) -> bool: ...

@final
class Location:
    """Where a call's arrays are. The first one on a GPU decides the stream and the framework."""

    framework: Framework | None  # results are its arrays, beside `like`
    like: Array
    device: str | None
    stream: int
    must_hold: bool  # whether some memory could be reused while work on the stream still reads it

# For a call with this first array, before any has been viewed.
def locate(first: Array, /) -> Location: ...

@final
class Call:
    """One array with all that goes with it, checked. Only `is_masked` may be set."""

    x: View
    y: View | None  # in x's shape, as the mask is
    mask: View | None
    offsets: View | None
    keys: View | None  # a vector, with one for each position along the axes
    groups: int  # of the keys
    axes: tuple[int, ...]  # those that are reduced, in rising order
    shape: tuple[int, ...]  # of the results
    output_shape: tuple[int, ...]  # the same as the library counts them, with axes perhaps joined
    group_size: int  # the most elements that one result covers
    types: tuple[int, int, int]  # whether it has a map, then the codes of x and of y or x again
    location: Location | None  # None if its operands are NumPy's arrays or lists
    placement: tuple[int, tuple[int, ...]] | None
    map: object
    initial: object  # the number, in a call that `of_initial` has made; else None
    threads: int
    ddof: int
    skip_nan: bool
    is_whole: bool  # whether it has one result, of every axis
    is_checked: bool
    may_be_empty: bool  # whether a result could cover no elements
    is_masked: bool  # whether it came as one of NumPy's masked arrays

    # A call with the same settings and location on other arrays. `others` has the operands,
    # and `groups`.
    def with_arrays(
        self, x: Array, axis: Axis, others: dict[str, Any], placement: Placement | None = None, /
    ) -> Call: ...

    # A call that adds one more element to each result. None unless it's a float or fits 64 bits.
    def of_initial(self, number: object, /) -> Call | None: ...

    # The same, from an array that broadcasts to the results; None unless it is plain. If it starts
    # the results of a sum by key, their type must hold it exactly.
    def of_initial_array(
        self, array: Array, skip_nan: bool, starts_results: bool, /
    ) -> Call | None: ...

# Checks a reduction's arguments. None if an operand is neither a plain array nor a plain list.
def prepare(
    x: Array,
    axis: Axis,
    options: dict[str, Any],
    skip_nan: bool,
    ddof: float = 0,
    keepdims: bool = False,
    placement: Placement | None = None,
    location: Location | None = None,
    /,
) -> Call | None: ...

# The public function of that name. `y` is dot's, and `stats` gives a tuple.
def run_function(
    name: str,
    x: Array,
    axis: Axis,
    dtype: DType,
    out: Array,
    keepdims: bool,
    options: Keywords,
    ddof: float,
    initial: Initial,
    y: Array,
    /,
) -> Array: ...

# Gives that the functions, with whether each skips NaNs; their requests; and what goes on from it.
def set_function_hooks(
    functions: dict[str, tuple[tuple[str, ...], bool]],
    request_for: Callable[[str, tuple[int, ...], DType], Request],
    complete: Callable[..., Array],
    /,
) -> None: ...

# As `prepare` reads these. The axes come in rising order.
def axes_of(axis: Axis, rank: int, /) -> tuple[int, ...]: ...
def check_ddof(ddof: float, /) -> None: ...

# The extent that counts the groups, if results of this shape can come from keys along that axis.
def groups_in(shape: tuple[int, ...], axis: Axis, /) -> int | None: ...

# The results of the calls together, as NumPy's arrays or scalars of each statistic's storage. None
# if the library can't read the calls in place.
def reduce(calls: list[Call], statistics: tuple[Statistic, ...], /) -> tuple[Array, ...] | None: ...

# The same as arrays of the location's framework, only queued if they are on a GPU. None unless the
# framework's Reader is enough for that.
def reduce_by_reader(
    calls: list[Call], statistics: tuple[Statistic, ...], /
) -> tuple[Array, ...] | None: ...

# Whether all their arrays are on the GPU that is to work, in one location.
def can_queue(calls: list[Call], /) -> bool: ...

# The least and the best bytes of scratch for such calls, and whether a graph would capture it.
def scratch_for(
    calls: list[Call], statistics: tuple[Statistic, ...], /
) -> tuple[int, int, bool]: ...

# Queues such calls, with results at these addresses. Says whether it has waited to check them.
def queue(
    calls: list[Call],
    statistics: tuple[Statistic, ...],
    addresses: list[int],
    scratch: View | None,
    /,
) -> bool: ...

# Waits for the unchecked calls, and raises one error of theirs.
def check() -> None: ...
def count_workspaces() -> int: ...

# Puts the calls' exact state for that operation in the array of `words`, a vector of
# AGGREGATE_WORDS int64 beside their data. The sum of such vectors is the merged state.
def store_aggregate(calls: list[Call], op: int, words: Call, /) -> None: ...

# Rounds such a state into the array of `result`, a single floating number beside it. Neither of
# these waits for a GPU.
def round_aggregate(words: Call, op: int, result: Call, /) -> None: ...

# Adds the calls, if the library can do that in place and in one step. Otherwise it gives False.
def add(state: object, calls: list[Call], /) -> bool: ...
def results(
    state: object, statistics: tuple[Statistic, ...], ddof: float, threads: int = 0, /
) -> tuple[Array, ...]: ...

# These take the capsules of Arrow's PyCapsule interface, and leave them as they are.
def read_arrow_schema(capsule: object, /) -> ArrowSchema: ...
def read_arrow_array(capsule: object, /) -> ArrowArray: ...
def read_arrow_stream_schema(stream: object, /) -> ArrowSchema: ...

# The capsule of the stream's next array, or None at its end.
def next_arrow_array(stream: object, /) -> object: ...
def create(operations: int, shape: tuple[int, ...], /) -> object: ...

# The operations, the shape, whether it is integer, and the number of words.
def describe(state: object, /) -> tuple[int, tuple[int, ...], bool, int]: ...
def reset(state: object, /) -> None: ...

# Adds vectors of wf_number, with the call's settings, at any (origin, stride).
def add_numbers(
    state: object,
    x: NDArray[Any],
    y: NDArray[Any] | None,
    count: int,
    call: Call,
    place: tuple[int, int] | None,
    /,
) -> None: ...
def merge(state: object, other: object, /) -> None: ...
def append(state: object, other: object, /) -> None: ...
def subtract(state: object, other: object, /) -> None: ...

# A copy in which that axis has more outputs. They have no elements, but as many positions as any.
def with_groups(state: object, axis: int, groups: int, /) -> object: ...
def spell(state: object, op: int, output: int, /) -> str:
    """Every digit of one result of a host accumulator, which is no mean, variance or root."""

def export_words(state: object, to: NDArray[Any], count: int, /) -> None: ...
def import_words(state: object, words: NDArray[Any], count: int, /) -> None: ...
def save(state: object, /) -> bytes: ...
def load(saved: bytes, /) -> object: ...
def open_device(id: str, /) -> int: ...
def create_stream(device: int, /) -> int: ...
def create_event(device: int, /) -> object: ...
def record(event: object, stream: int, /) -> None: ...

# Makes the stream wait for the event, or without one this thread.
def wait(event: object, stream: int = ..., /) -> None: ...

# Waits for every stream of the device.
def synchronize(device: int, /) -> None: ...

# The GPU whose memory this is, by its driver's account; None for the host's.
def device_of(address: int, /) -> str | None: ...

# A folder of packages, where NVRTC may be in one of NVIDIA's wheels.
def add_package_folder(path: bytes, /) -> None: ...

# A watch on the graph that is capturing the stream, if any, which is gone once it can't run again.
def watch_graph(device: int, stream: int, /) -> object: ...
def is_graph_gone(watch: object, /) -> bool: ...

# Between these, no other thread is part way through changing an accumulator.
def before_fork() -> None: ...
def after_fork_in_parent() -> None: ...
