"""The object store: whole objects under slash-separated keys, in a folder or on S3."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from ids_core.errors import InputError

Record = TypeVar("Record", bound=BaseModel)


class ObjectStore(ABC):
    """A reader sees all of an object or none of it. Reading an absent key raises `FileNotFoundError`."""

    @abstractmethod
    def read(self, key: str) -> bytes: ...

    @abstractmethod
    def reading(self, key: str) -> AbstractContextManager[Path]:
        """The object as a local file, not to be changed, for as long as the block lasts."""

    @abstractmethod
    def writing(self, key: str) -> AbstractContextManager[Path]:
        """A local path to fill. It becomes the object if the block ends without an error."""

    @abstractmethod
    def exists(self, key: str) -> bool: ...

    @abstractmethod
    def keys(self, folder: str) -> list[str]:
        """Every key below a folder, at any depth, sorted."""

    @abstractmethod
    def folders(self, folder: str) -> list[str]:
        """The names of the folders directly inside a folder, sorted."""

    @abstractmethod
    def delete_folder(self, folder: str) -> None: ...

    @abstractmethod
    def url(self, key: str) -> str:
        """Where a person finds the object: a path or an s3:// address."""

    def write(self, key: str, content: bytes | str) -> None:
        with self.writing(key) as path:
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def write_record(self, key: str, record: BaseModel) -> None:
        self.write(key, record.model_dump_json(indent=2))

    def read_record(self, key: str, kind: type[Record]) -> Record:
        try:
            return kind.model_validate_json(self.read(key))
        except ValidationError as error:
            problem = error.errors()[0]
            place = ".".join(map(str, problem["loc"])) or "the content"
            raise InputError(self.url(key), f"{place}: {problem['msg']}") from error
