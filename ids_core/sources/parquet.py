"""Parquet. It has no lines, so a row's position stands for one."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from ids_core.errors import InputError
from ids_core.sources.files import Log
from ids_core.sources.records import Records, numbered

_CELLS_IN_A_CHUNK = 4_000_000


class Parquet(Records):
    decimal_mark = "."
    has_lines = False

    def __init__(self, log: Log) -> None:
        self.log = log
        with self._open() as file:
            self.names = _flat(file.schema_arrow.empty_table()).column_names
            cells = file.metadata.num_rows * len(self.names)
        if 8 * cells > log.limits.max_file_bytes:
            limit = f"{log.limits.max_file_bytes:,} bytes (ingest.max_file_bytes)"
            raise InputError(log.name, f"holds {cells:,} values, which unpack to more than {limit}; split it")

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with self.log.open() as stream:
            try:
                yield pq.ParquetFile(stream, pre_buffer=False, buffer_size=2**20)
            except (pa.ArrowException, OSError) as error:
                raise InputError(self.log.name, f"is a damaged Parquet file ({error})") from error

    def lines(self, numbers: list[int]) -> dict[int, str]:
        return {}

    def chunks(self, wanted: Mapping[int, str], numbers: Collection[str]) -> Iterator[pl.DataFrame]:
        line = 1
        with self._open() as file:
            for batch in file.iter_batches(max(_CELLS_IN_A_CHUNK // len(self.names), 1), use_threads=False):
                table = _flat(pa.Table.from_batches([batch])).select(list(wanted))
                yield numbered(pl.DataFrame(table.rename_columns(list(wanted.values()))), line)
                line += batch.num_rows


def _flat(table: pa.Table) -> pa.Table:
    return _flat(table.flatten()) if any(map(pa.types.is_struct, table.schema.types)) else table
