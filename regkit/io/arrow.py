"""Arrow's columns as regkit's, each with the type that it has. Nothing is guessed."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from regkit.data.columns import (
    GAP,
    LARGEST_EXACT_INTEGER,
    Column,
    Fault,
    Labels,
    TypedDates,
    plain_number,
)
from regkit.data.dates import WrittenDates
from regkit.data.table import Table
from regkit.support.arrays import Array
from regkit.support.text import repeated_names

RELEASE_FROM_ROWS = 100_000  # a shorter column frees less than a megabyte


def table_of_arrow(schema: Any, arrays: Iterable[Any], rows: int, name: str) -> Table:
    """`arrays` has the schema's columns. pandas leaves word of its index and categories there."""
    pandas = schema.pandas_metadata or {}
    described = pandas.get("columns", [])
    categories = {c["field_name"] for c in described if c["pandas_type"] == "categorical"}
    columns = {
        label: column_of_arrow(array, label in categories)
        for label, array in zip(schema.names, arrays, strict=True)
    }
    index, unnamed = set(), set()
    for entry in pandas.get("index_columns", []):
        if isinstance(entry, str):
            index.add(entry)
            unnamed |= {entry} if entry.startswith("__index_level_") else set()
        elif entry["name"] is not None:  # a range, which is not stored as a column
            values = np.arange(entry["start"], entry["stop"], entry["step"], dtype=float)
            if len(values) == rows and str(entry["name"]) not in columns:
                columns[str(entry["name"])] = values
                index.add(str(entry["name"]))
    repeated = repeated_names(schema.names)
    return Table(
        name, columns, range(rows), repeated=repeated, index=frozenset(index), added=unnamed
    )


def column_of_arrow(array: Any, is_category: bool = False) -> Column:
    array = pa.chunked_array([array]) if isinstance(array, pa.Array) else array
    kind = array.type
    if types.is_dictionary(kind) or is_category:
        # Only pandas and an ordered dictionary declare an order; others list values as they come.
        return _categories(
            array, is_declared=types.is_dictionary(kind) and (is_category or kind.ordered)
        )
    if types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind):
        numbers = floats_of(array)
        if types.is_floating(kind) or not (abs(numbers) >= LARGEST_EXACT_INTEGER).any():
            return numbers
        # Long identifiers keep their text too, so that they stay apart as groups or levels.
        return with_numbers(replace(_labels(array), kind="numbers"))
    if types.is_null(kind):
        return np.full(len(array), np.nan)
    if types.is_timestamp(kind) or types.is_date(kind):
        return TypedDates(array.to_numpy())
    if types.is_duration(kind):
        return np.asarray(array.to_numpy() / np.timedelta64(1, "s"))
    if types.is_time(kind):
        return WrittenDates(_labels(array.cast(pa.time32("s"), safe=False)), is_clock=True)
    if types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType):
        return unusable(
            array.to_pylist(), f"has the type {kind}, which is neither a number nor text."
        )
    return _labels(array).with_truths()


def floats_of(array: Any) -> Array:
    """A chunk at a time, so that the column is never in memory three times."""
    chunks = [c.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False) for c in array.chunks]
    return np.concatenate(chunks) if chunks else np.zeros(0)


def release_memory(rows: int) -> None:
    """After a column of this many rows is converted. Arrow would keep what it has freed."""
    if rows > RELEASE_FROM_ROWS:
        pa.default_memory_pool().release_unused()


def unusable(cells: list[Any], why: str, culprit: int = 0) -> Labels:
    """A column that can be levels if the user says so, and that is refused as numbers."""
    texts = [None if cell is None else str(cell) for cell in cells]
    labels = Labels.of(np.arange(len(cells)), texts)
    fault = Fault(max(int(labels.codes[culprit]), 0), why) if labels.values else None
    return replace(labels, kind="numbers", numbers=np.zeros(0), fault=fault)


def declared_levels(codes: Array, levels: list[Any]) -> Labels:
    """Levels in their owner's order; those that are numbers can be matched and used as such."""
    is_numeric = all(isinstance(level, int | float) for level in levels)
    texts = [str(v).removesuffix(".0") if isinstance(v, float) else str(v) for v in levels]
    labels = replace(Labels.of(codes, texts), kind="categories")
    return with_numbers(labels) if is_numeric else labels


def _categories(array: Any, is_declared: bool) -> Labels:
    codes, levels = _encode(array)
    if not is_declared:
        order = sorted(range(len(levels)), key=levels.__getitem__)
        codes, levels = np.append(np.argsort(order), GAP)[codes], sorted(levels)
    return declared_levels(codes, levels)


def _labels(array: Any) -> Labels:
    codes, values = _encode(array)
    return Labels.of(codes, [str(value) for value in values])


def _encode(array: Any) -> tuple[Array, list[Any]]:
    encoded = array.dictionary_encode().combine_chunks()
    codes = encoded.indices.cast(pa.int32()).fill_null(GAP).to_numpy()
    return codes, encoded.dictionary.to_pylist()


def with_numbers(labels: Labels) -> Labels:
    numbers = np.array([plain_number(value) for value in labels.values], dtype=float)
    return replace(labels, numbers=numbers, by_value=True)
