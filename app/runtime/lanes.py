"""Eight numbers that a kernel treats as one, for the loops that the compiler leaves scalar.

Those are the loops that look records up by index. They then run with no branch to mispredict.
Lanes are float32, int32 or bool. They take the usual operators, with each other and with plain
numbers. LLVM maps them to whatever vector registers the machine has.
"""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from app.runtime.kernel import inlined

LANES = 8
FIELDS = 4  # of a record, that are taken or put at once
SPAN = 64  # the columns that `squared_distances` reads
_I32 = ir.IntType(32)

Lanes = Any  # in annotations
intrinsic: Any = extending.intrinsic  # its first parameter is numba's own, which mypy cannot know


class _Kind(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


@register_model(_Kind)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Kind) -> None:
        element = manager.lookup(kind.element).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, LANES))


_FLOATS, _INTS, _BOOLS = _Kind(types.float32), _Kind(types.int32), _Kind(types.boolean)


def _common(*kinds: Any) -> _Kind:
    elements = [getattr(kind, "element", kind) for kind in kinds]
    if any(isinstance(element, types.Float) for element in elements):
        return _FLOATS
    return _INTS if any(isinstance(element, types.Integer) for element in elements) else _BOOLS


def _shuffled(builder: Any, one: Any, other: Any, places: Any) -> Any:
    places = list(places)
    return builder.shuffle_vector(one, other, ir.VectorType(_I32, len(places))(places))


def _as(wanted: _Kind, context: Any, builder: Any, kind: Any, value: Any) -> Any:
    vector = context.get_value_type(wanted)
    if isinstance(kind, _Kind):
        convert = builder.sitofp if wanted == _FLOATS else builder.zext
        return value if kind == wanted else convert(value, vector)
    value = context.cast(builder, value, kind, wanted.element)
    first = builder.insert_element(vector(ir.Undefined), value, _I32(0))
    return _shuffled(builder, first, first, [0] * LANES)


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _compare(sign: str, builder: Any, one: Any, other: Any) -> Any:
    is_float = one.type.element == ir.FloatType()
    return (builder.fcmp_ordered if is_float else builder.icmp_signed)(sign, one, other)


def _pick(sign: str, builder: Any, one: Any, other: Any) -> Any:
    return builder.select(_compare(sign, builder, one, other), one, other)


def _arithmetic(name: str, builder: Any, one: Any, other: Any) -> Any:
    return getattr(builder, "f" * (one.type.element == ir.FloatType()) + name)(one, other)


def _define(function: Callable, emit: Callable, result: _Kind | None = None) -> None:
    def typer(one: Any, other: Any) -> _Kind | None:
        has_lanes = isinstance(one, _Kind) or isinstance(other, _Kind)
        return (result or _common(one, other)) if has_lanes else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = partial(_as, _common(*signature.args), context, builder)
        return emit(builder, *map(common, signature.args, values, strict=True))

    type_callable(function)(lambda _: typer)
    for kinds in ((_Kind, _Kind), (_Kind, types.Number), (types.Number, _Kind)):
        lower_builtin(function, *kinds)(lower)


def _define_for_floats(function: Callable, name: str) -> None:
    type_callable(function)(lambda _: lambda one: one if one == _FLOATS else None)
    lower_builtin(function, _Kind)(
        lambda _, builder, __, values: _call(builder, f"llvm.{name}.v{LANES}f32", *values)
    )


_ARITHMETIC = {"add": "add", "sub": "sub", "mul": "mul", "truediv": "div"}
for _name, _instruction in (_ARITHMETIC | {"and_": "and_", "or_": "or_", "rshift": "ashr"}).items():
    _define(getattr(operator, _name), partial(_arithmetic, _instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "ne": "!="}.items():
    _define(getattr(operator, _name), partial(_compare, _sign), _BOOLS)
_define(min, partial(_pick, "<"))
_define(max, partial(_pick, ">"))
_define_for_floats(abs, "fabs")
_define_for_floats(math.sqrt, "sqrt")
_define_for_floats(round, "rint")


@intrinsic
def where(_: Any, mask: Any, one: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = partial(_as, signature.return_type, context, builder)
        return builder.select(values[0], *map(common, signature.args[1:], values[1:], strict=True))

    return _common(one, other)(mask, one, other), emit


@intrinsic
def truncated(_: Any, floats: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.fptosi(values[0], context.get_value_type(_INTS))

    return _INTS(floats), emit


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """Bit i is set if lane i is true."""

    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), emit


@intrinsic
def lane(_: Any, lanes: Any, index: Any) -> Any:
    return lanes.element(lanes, index), lambda _, builder, __, values: builder.extract_element(
        *values
    )


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    return mask(mask), lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit)


@intrinsic
def total_of(_: Any, lanes: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _reduced(builder, partial(_arithmetic, "add"), values[0])

    return lanes.element(lanes), emit


@intrinsic
def least_of(_: Any, lanes: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return _reduced(builder, partial(_pick, "<"), values[0])

    return lanes.element(lanes), emit


def _reduced(builder: Any, combine: Callable, lanes: Any) -> Any:
    for gap in (4, 2, 1):
        swapped = _shuffled(builder, lanes, lanes, (at ^ gap for at in range(LANES)))
        lanes = combine(builder, lanes, swapped)
    return builder.extract_element(lanes, _I32(0))


@intrinsic
def counting(_: Any, first: Any) -> Any:
    """first, first + 1, ..."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start = _as(_INTS, context, builder, first, values[0])
        return builder.add(start, start.type(list(range(LANES))))

    return _INTS(first), emit


def _address(
    context: Any, builder: Any, kind: Any, array: Any, row: Any, of: Any, offset: int = 0
) -> Any:
    """Of a row of a C-contiguous array, as a pointer to `of`."""
    view = context.make_array(kind)(context, builder, array)
    stride = builder.extract_value(view.strides, 0)
    if kind.ndim == 1:
        stride = stride.type(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
    at = builder.add(builder.mul(builder.zext(row, stride.type), stride), stride.type(offset))
    return cgutils.pointer_add(builder, view.data, at, of.as_pointer())


def _each(builder: Any, lanes: Any) -> list[Any]:
    return [builder.extract_element(lanes, _I32(index)) for index in range(LANES)]


@intrinsic
def load(_: Any, array: Any, first: Any) -> Any:
    """array[first : first + LANES], which must lie within its memory."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(
            _address(context, builder, array, values[0], values[1], vector), align=4
        )

    return _Kind(array.dtype)(array, first), emit


@intrinsic(prefer_literal=True)
def load_bytes(_: Any, array: Any, first: Any, step: Any) -> Any:
    """array[first : first + step * LANES : step], as int32. `step` is a constant."""
    count = step.literal_value * LANES

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(
            context, builder, array, values[0], values[1], ir.VectorType(ir.IntType(8), count)
        )
        every = builder.load(address, align=1)
        wanted = _shuffled(builder, every, every, range(0, count, step.literal_value))
        return builder.zext(wanted, context.get_value_type(_INTS))

    return _INTS(array, first, step), emit


@intrinsic
def store(_: Any, array: Any, first: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(
            values[2], _address(context, builder, array, values[0], values[1], values[2].type), 4
        )

    return types.void(array, first, _Kind(array.dtype)), emit


@intrinsic
def take(_: Any, array: Any, rows: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        taken = context.get_value_type(signature.return_type)(ir.Undefined)
        for index, row in enumerate(_each(builder, values[1])):
            value = builder.load(
                _address(context, builder, array, values[0], row, taken.type.element)
            )
            taken = builder.insert_element(taken, value, _I32(index))
        return taken

    return _Kind(array.dtype)(array, rows), emit


def _transposed(builder: Any, rows: list[Any]) -> list[Any]:
    """Four vectors hold two 4x4 matrices side by side."""
    mixes = (0, 8, 1, 9, 4, 12, 5, 13), (2, 10, 3, 11, 6, 14, 7, 15)
    for _ in range(2):
        rows = [
            _shuffled(builder, rows[first], rows[first + 2], mix)
            for first in (0, 1)
            for mix in mixes
        ]
    return rows


def _field_addresses(context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    records, offset = kinds[0], kinds[0].dtype.offset(kinds[2].literal_value)
    four = ir.VectorType(ir.FloatType(), FIELDS)
    rows = _each(builder, values[1])
    return [_address(context, builder, records, values[0], row, four, offset) for row in rows]


@intrinsic(prefer_literal=True)
def take_fields(_: Any, records: Any, rows: Any, name: Any) -> Any:
    """Four float32 of each of those records, from the named field on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        addresses = _field_addresses(context, builder, signature.args, values)
        own = [builder.load(address, align=4) for address in addresses]
        pairs = [
            _shuffled(builder, own[row], own[row + FIELDS], range(LANES)) for row in range(FIELDS)
        ]
        return context.make_tuple(builder, signature.return_type, _transposed(builder, pairs))

    return types.UniTuple(_FLOATS, FIELDS)(records, rows, name), emit


@intrinsic(prefer_literal=True)
def put_fields(_: Any, records: Any, rows: Any, name: Any, fields: Any) -> Any:
    """The reverse of `take_fields`. A field keeps the type of its lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        floats = context.get_value_type(_FLOATS)
        own = [builder.bitcast(one, floats) for one in cgutils.unpack_tuple(builder, values[3])]
        pairs = _transposed(builder, own)
        for row, address in enumerate(_field_addresses(context, builder, signature.args, values)):
            pair, first = pairs[row % FIELDS], row // FIELDS * FIELDS
            builder.store(_shuffled(builder, pair, pair, range(first, first + FIELDS)), address, 4)

    return types.void(records, rows, name, fields), emit


@intrinsic
def squared_distances(_: Any, one: Any, row: Any, others: Any, rows: Any, column: Any) -> Any:
    """From a row of small integers to rows of another matrix, over `SPAN` from `column`."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        def chunks(kind: Any, array: Any, at: Any) -> list[Any]:
            vector = ir.VectorType(context.get_data_type(kind.dtype), 2 * LANES)
            start = _address(context, builder, kind, array, at, vector.element)
            start = builder.bitcast(builder.gep(start, [values[4]]), vector.as_pointer())
            addresses = (builder.gep(start, [_I32(n)]) for n in range(SPAN // vector.count))
            short = ir.VectorType(ir.IntType(16), vector.count)
            return [builder.sext(builder.load(address, align=1), short) for address in addresses]

        def pairs_added(low: Any, high: Any) -> Any:
            halves = (_shuffled(builder, low, high, range(n, 2 * LANES, 2)) for n in (0, 1))
            return builder.add(*halves)

        def squares(a: Any, b: Any) -> Any:  # LLVM makes one multiply-add of it
            gaps = builder.sext(builder.sub(a, b), ir.VectorType(_I32, 2 * LANES))
            return pairs_added(*[builder.mul(gaps, gaps)] * 2)

        own = chunks(one, *values[:2])
        sums = [
            reduce(builder.add, map(squares, own, chunks(others, values[2], at), strict=True))
            for at in _each(builder, values[3])
        ]
        halves = [0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]
        folded = [
            builder.add(*(_shuffled(builder, sums[at], sums[at + FIELDS], half) for half in halves))
            for at in range(FIELDS)
        ]
        return reduce(builder.add, _transposed(builder, folded))

    return _INTS(one, row, others, rows, column), emit


@inlined
def rows_from(first: int, count: int) -> Lanes:
    """The next rows of `count`. Past the end, the last one is repeated."""
    return min(counting(first), count - 1)
