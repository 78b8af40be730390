"""The list of primitives being recorded, and its encoding, which oracles/from_torch/recording.cc reads."""

import contextlib
import ctypes
import struct
from array import array
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto

import torch

MAX_RESULT_ELEMENTS = 1 << 22
MAX_TOTAL_ELEMENTS = 1 << 25
MAX_MULTIPLY_ADDS = 1 << 28
MAX_NODES = 1 << 16  # A few seconds of Python.
# A lazy tape is outgrown past a step of this size, and may hold a mask or a table of the other.
MAX_COMPUTED_ELEMENTS = 1 << 21
MAX_LAZY_TABLE = 1 << 26
_WORK_PER_NODE = 60_000  # As in oracles/judge/judge.cc.

Shape = tuple[int, ...]


class Unsupported(Exception):
    """The reference does something that the oracle does not model."""


class TooCostly(Exception):
    """This input makes the reference too large for one case."""


class Op(IntEnum):
    """In the order of oracles/graph/graph.h, which says what each means."""

    ARGUMENT = 0
    CONSTANT = auto()
    GATHER = auto()
    SCATTER = auto()
    DOT = auto()
    COPY = auto()
    CAST = auto()
    NEG = auto()
    ABS = auto()
    SQUARE = auto()
    SQRT = auto()
    RSQRT = auto()
    EXP = auto()
    EXP2 = auto()
    EXPM1 = auto()
    EXP_MINUS_ONE = auto()
    LOG = auto()
    LOG2 = auto()
    LOG1P = auto()
    LOG_OF_ONE_PLUS = auto()
    SIGMOID = auto()
    TANH = auto()
    ERF = auto()
    ASIN = auto()
    ATAN = auto()
    SIN = auto()
    COS = auto()
    FLOOR = auto()
    CEIL = auto()
    TRUNC = auto()
    ROUND = auto()
    IS_NAN = auto()
    ERROR = auto()
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    POW = auto()
    MAX = auto()
    MIN = auto()
    LESS = auto()
    LESS_EQUAL = auto()
    EQUAL = auto()
    GUARD = auto()
    EITHER = auto()
    WHERE = auto()
    SUM = auto()
    ACCUMULATE = auto()
    MEAN = auto()
    AMAX = auto()
    ARGMAX = auto()
    LOGSUMEXP = auto()
    SOFTMAX = auto()
    SORT = auto()
    CUMSUM = auto()
    CUMPROD = auto()
    CUMMAX = auto()


# In the order of engine/core/dtype.h.
_TYPE_NAMES = (
    "float64 float32 float16 bfloat16 float8_e4m3fn float8_e5m2 int64 int32 int16 int8 uint8 bool uint16 uint32 uint64"
)
_TYPE_CODES = {getattr(torch, name): code for code, name in enumerate(_TYPE_NAMES.split())}


def type_code(dtype: torch.dtype) -> int:
    if dtype not in _TYPE_CODES:
        raise Unsupported(f"the reference uses the type {dtype}")
    return _TYPE_CODES[dtype]


def check_size(elements: int) -> None:
    if elements > MAX_RESULT_ELEMENTS:
        raise TooCostly(f"a step of the reference has {elements} elements")


def _sized(data: bytes, count: int) -> bytes:
    return struct.pack("<I", count) + data


class Tape:
    def __init__(self, sampled_work: int | None = None) -> None:
        """A sampled input's tape is lazy (hollow.py), and takes as many nodes as its limit on work allows."""
        self.lazy = sampled_work is not None
        self.outgrown = False
        self._most_nodes = MAX_NODES if sampled_work is None else min(MAX_NODES, sampled_work // _WORK_PER_NODE)
        self.dtype = torch.float64  # What the reference keeps the next nodes in.
        self.multiply_adds = 0
        self.dtypes: list[torch.dtype] = []  # Of each node.
        self.stored: set[int] = set()  # The nodes that eager PyTorch would write to memory.
        self._words: list[int] = []
        self._tensors: list[bytes] = []
        self._names: list[bytes] = []
        self._nodes = 0
        self._elements = 0
        # The same step on the same operands is the same node, so that (x - m) * (x - m) is a square.
        self._seen: dict[tuple[object, ...], int] = {}

    def check_table(self, elements: int) -> None:
        """For values that are really held."""
        if not self.lazy or elements > MAX_LAZY_TABLE:
            check_size(elements)

    def spend(self, elements: int, held: bool = True) -> None:
        if held or not self.lazy:
            self.check_table(elements)
        self._elements += elements
        share = max(self._elements / MAX_TOTAL_ELEMENTS, self.multiply_adds / MAX_MULTIPLY_ADDS)
        if self._nodes > self._most_nodes or (share > 1 and not self.lazy):
            raise TooCostly("the reference takes too many steps")
        self.outgrown |= self.lazy and (share > 0.25 or elements > MAX_COMPUTED_ELEMENTS)

    @contextlib.contextmanager
    def kept_in(self, dtype: torch.dtype) -> Iterator[None]:
        outer, self.dtype = self.dtype, dtype
        try:
            yield
        finally:
            self.dtype = outer

    def add(self, op: Op, elements: int, views: Sequence[Shape], detail: int = 0, table: bytes = b"") -> int:
        """Appends a node and gives its number. Each of `views` is already encoded."""
        words = (op, type_code(self.dtype), detail, len(views), *[word for view in views for word in view])
        key = (words, table) if len(table) <= 64 and not (detail and table) else (self._nodes,)
        node = self._seen.setdefault(key, self._nodes)
        if node == self._nodes:
            self.spend(elements, held=bool(table))
            self._nodes += 1
            self._words += words
            self.dtypes.append(self.dtype)
            if table:
                self._tensors.append(table)
        return node

    def add_number(self, value: float) -> int:
        return self.add(Op.CONSTANT, 1, (), table=struct.pack("<BIId", 0, 0, 8, value))

    def add_constant(self, values: torch.Tensor, loose_op: str = "") -> int:
        self.check_table(values.numel())
        if loose_op:
            self._names.append(loose_op.encode())
        return self.add(Op.CONSTANT, values.numel(), (), bool(loose_op), encode_tensor(values))

    def finish(self, words: Sequence[int], tensors: Sequence[bytes]) -> bytes:
        """The recording: the nodes, which of them are stored, then `words`, which describe the results in `tensors`."""
        words = [self._nodes, *self._words, len(self.stored), *sorted(self.stored), *words]
        tensors = [*self._tensors, *tensors]
        names = b"".join(_sized(name, len(name)) for name in self._names)
        parts = [_sized(array("q", words).tobytes(), len(words)), _sized(b"", len(tensors)), *tensors]
        return b"".join([*parts, _sized(names, len(self._names))])


def encode_tensor(tensor: torch.Tensor) -> bytes:
    shape = tensor.shape
    tensor = tensor.contiguous()
    size = tensor.nbytes
    header = struct.pack(f"<BI{len(shape)}qI", type_code(tensor.dtype), len(shape), *shape, size)
    return header + ctypes.string_at(tensor.data_ptr(), size) if size else header
