"""All of a table's cases, read and checked before the first call, without holding them in memory."""

import pickle
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import fields
from operator import attrgetter
from tempfile import SpooledTemporaryFile
from typing import Self

from bakeoff.core import Case, InputError

_IN_MEMORY_BYTES = 32 * 2**20
_fields_of = attrgetter(*(each.name for each in fields(Case)))  # a tuple is twice as quick to pickle


class Spool:
    def __init__(self, cases: Iterable[Case]) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 - closed by __exit__
        self._bounds = array("q", [0])
        try:
            for case in cases:
                self._add(case)
        except BaseException:
            self._file.close()
            raise

    def _add(self, case: Case) -> None:
        try:
            self._bounds.append(self._bounds[-1] + self._file.write(pickle.dumps(_fields_of(case))))
        except OSError as error:
            raise InputError(
                f"The cases do not fit in the temporary folder ({error.strerror}). Set TMPDIR to another."
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return len(self._bounds) - 1

    def __getitem__(self, position: int) -> Case:
        start, end = self._bounds[position : position + 2]
        self._file.seek(start)
        return Case(*pickle.loads(self._file.read(end - start)))

    def __iter__(self) -> Iterator[Case]:
        return (self[position] for position in range(len(self)))
