"""A Parquet file's rows, with the values that JSON would have."""

from pathlib import Path

import msgspec

from bench.errors import BadInput, MissingExtra
from bench.files.decoding import MEGABYTE, read_bytes
from bench.files.rows import FileRow


def parquet_rows(path: Path, max_bytes: int, max_rows: int) -> list[FileRow]:
    """A row's `line` is its number. NaN is null, as pandas means it, and a date is ISO text."""
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise MissingExtra("Reading Parquet", "parquet") from None

    rows: list[FileRow] = []
    size = 0
    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(read_bytes(path, max_bytes)))
        if file.metadata.num_rows > max_rows:
            raise BadInput(f"has over {max_rows:,} rows, which is the limit.", path)
        columns = [name for name in file.schema_arrow.names if not name.startswith("__index_")]
        for batch in file.iter_batches(batch_size=256, columns=columns):
            size += batch.nbytes
            if size > max_bytes:
                raise BadInput(f"unpacks to over the limit of {max_bytes // MEGABYTE} MB.", path)
            # Python's own times stop at microseconds.
            fields = [
                field.with_type(pyarrow.timestamp("us", field.type.tz))
                if pyarrow.types.is_timestamp(field.type)
                else field
                for field in batch.schema
            ]
            values = batch.cast(pyarrow.schema(fields), safe=False).to_pylist()
            for row in msgspec.json.decode(msgspec.json.encode(values)):
                rows.append(FileRow.at(len(rows) + 1, row))
    except (pyarrow.ArrowException, OSError, TypeError, ValueError, OverflowError) as error:
        raise BadInput(f"cannot be read as Parquet: {error}", path) from None
    return rows
