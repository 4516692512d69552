"""Query vectors kept beside the golden set, in an .npy file."""

import numpy as np
from numpy.typing import NDArray

from bench.errors import BadInput
from bench.files.decoding import AnyPath
from bench.files.rows import FileRow
from bench.golden.columns import claim


def attach_vectors(rows: list[FileRow], column: str | None, file: AnyPath, golden: AnyPath) -> None:
    """Gives each row the vector that it names by number or, if none does, the one in its place."""
    matrix = _read_matrix(file)
    names = dict.fromkeys(name for row in rows for name in row)
    column = column or next((name for name in names if claim(name) == ("vector", 0)), "vector")
    if all(row.get(column) in (None, "") for row in rows):
        if len(matrix) != len(rows):
            raise BadInput(
                f"has {len(matrix):,} vectors for {len(rows):,} items. Give one for each item, "
                "in order, or give each item its row number, from 0, as `vector`.",
                file,
            )
        for place, row in enumerate(rows):
            row[column] = place
    for row in rows:
        number = str(row.get(column))
        if not (number.isdecimal() and len(number) < 12 and int(number) < len(matrix)):
            problem = f"'vector' must be a row of {file}, from 0 to {len(matrix) - 1}."
            raise BadInput(problem, golden, row.line)
        if not np.isfinite(vector := matrix[int(number)]).all():
            raise BadInput(f"row {number} holds NaN or infinity. Embed that query again.", file)
        row[column] = vector.tolist()


def _read_matrix(file: AnyPath) -> NDArray[np.float64]:
    try:
        matrix: NDArray[np.float64] = np.lib.format.open_memmap(file, mode="r")
    except (OSError, ValueError, EOFError) as error:
        raise BadInput(f"is not an array saved by numpy.save: {error}", file) from None
    if matrix.ndim != 2 or not matrix.size or matrix.dtype.kind not in "fiu":
        raise BadInput(
            f"must hold numbers, a row for each vector; it has shape {matrix.shape} "
            f"and type {matrix.dtype}.",
            file,
        )
    return matrix
