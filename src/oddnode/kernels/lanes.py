"""Short vectors for kernels: 64 numbers that stay in registers and add, subtract and multiply as one.

A plain loop over an embedding writes every partial sum back to memory, which is several times slower.
LLVM maps these vectors onto whatever the processor has. Nothing here checks bounds.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 64
WINDOW = 32  # how many values `find` looks at
AHEAD = 12  # how many turns of a loop before its use a value is worth a `prefetch`
# Callers leave out an intrinsic's first argument, which mypy cannot know.
intrinsic: Any = extending.intrinsic


class _Lanes(types.Type):
    def __init__(self, dtype: types.Float) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))


def _address(context: Any, builder: Any, kinds: Any, values: Any, count: int = LANES) -> Any:
    """Where `array[indices]` is, as a pointer to `count` numbers. `values` are the array and indices."""
    array = context.make_array(kinds[0])(context, builder, values[0])
    indices = [context.cast(builder, values[at], kinds[at], types.intp) for at in range(1, kinds[0].ndim + 1)]
    pointer = cgutils.get_item_pointer(context, builder, kinds[0], array, indices)
    return builder.bitcast(pointer, ir.VectorType(context.get_value_type(kinds[0].dtype), count).as_pointer())


def _repeat(builder: Any, number: Any, count: int = LANES) -> Any:
    first = builder.insert_element(ir.VectorType(number.type, count)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), count)(None))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as lanes: a plain number fills them all."""
    dtype = signature.return_type.dtype
    return [
        value if isinstance(kind, _Lanes) else _repeat(builder, context.cast(builder, value, kind, dtype))
        for kind, value in zip(signature.args, values, strict=True)
    ]


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column : column + LANES]`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature.args, values), align=1)

    return _Lanes(matrix.dtype)(matrix, row, column), build


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[-1], _address(context, builder, signature.args, values), align=1)

    return types.none(matrix, row, column, _Lanes(matrix.dtype)), build


@intrinsic
def zeros_for(_: Any, array: Any) -> Any:
    """Zeros of the array's type."""
    lanes = _Lanes(array.dtype)
    return lanes(array), lambda context, *_: context.get_value_type(lanes)(None)


@intrinsic
def if_positive(_: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(test > 0, then, otherwise)`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        test, then, otherwise = _operands(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", test, test.type(None)), then, otherwise)

    return test(test, then, otherwise), build


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        sums = values[0]
        while half := sums.type.count // 2:
            picks = (ir.VectorType(ir.IntType(32), half)(list(range(at, at + half))) for at in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, pick) for pick in picks))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return lanes.dtype(lanes), build


@intrinsic
def find(_: Any, array: Any, start: Any, wanted: Any) -> Any:
    """How far after `start` the integer `wanted` first stands, or WINDOW if not within that many."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        window = builder.load(_address(context, builder, signature.args, values, WINDOW), align=1)
        equal = builder.icmp_signed("==", window, _repeat(builder, values[-1], WINDOW))
        return builder.cttz(builder.bitcast(equal, ir.IntType(WINDOW)), cgutils.false_bit)

    return types.int32(array, start, array.dtype), build


@intrinsic
def prefetch(_: Any, array: Any, index: Any, lines: Any) -> Any:
    """Start loading `lines` cache lines from where `array[index]` begins. No address is an error.

    A large graph's rows lie outside the cache, and waiting for each in turn would make time outgrow size.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        word, byte = ir.IntType(32), ir.IntType(8).as_pointer()
        indices = [values[1], *[values[1].type(0)] * (array.ndim - 1)]
        first = builder.bitcast(
            _address(context, builder, (array, *[index] * array.ndim), [values[0], *indices]), byte
        )
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch", [byte], ir.FunctionType(ir.VoidType(), [byte, *[word] * 3])
        )
        for line in range(lines.literal_value):
            builder.call(hint, [builder.gep(first, [word(64 * line)]), word(0), word(3), word(1)])

    return (types.none(array, index, lines), build) if isinstance(lines, types.IntegerLiteral) else None


def _define(operation: Any, instruction: str) -> None:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(
            *_operands(context, builder, signature, values), flags=["contract"]
        )

    type_callable(operation)(lambda _: lambda a, b: next((x for x in (a, b) if isinstance(x, _Lanes)), None))
    for pair in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(operation, *pair)(build)


for _operation in ("add", "iadd", "sub", "mul"):
    _define(getattr(operator, _operation), "f" + _operation.removeprefix("i"))
