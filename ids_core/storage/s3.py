"""The object store on any S3 server."""

import mimetypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from ids_core.errors import StorageError
from ids_core.storage.objects import ObjectStore

# GetObject names the error. HeadObject's reply has no body, so botocore reports the bare status.
_ABSENT = {"NoSuchKey", "404"}


class S3Store(ObjectStore):
    def __init__(self, address: str, endpoint: str | None = None) -> None:
        self.bucket, _, prefix = address.removeprefix("s3://").partition("/")
        self.prefix = f"{prefix.strip('/')}/" if prefix.strip("/") else ""
        self.client = boto3.client(
            "s3", endpoint_url=endpoint, config=Config(retries={"mode": "standard"}, connect_timeout=10)
        )

    @contextmanager
    def _request(self, key: str) -> Iterator[str]:
        """Gives the key as the bucket has it, and turns boto3's errors into the store's."""
        try:
            yield self.prefix + key
        except (ClientError, BotoCoreError, Boto3Error) as error:
            if isinstance(error, ClientError) and error.response["Error"].get("Code") in _ABSENT:
                raise FileNotFoundError(self.url(key)) from error
            raise StorageError(f"{self.url(key)}: {error}") from error

    def _pages(self, folder: str, **options: str) -> Iterator[dict[str, Any]]:
        with self._request(folder and f"{folder}/") as prefix:
            paginator = self.client.get_paginator("list_objects_v2")
            yield from paginator.paginate(Bucket=self.bucket, Prefix=prefix, **options)

    def read(self, key: str) -> bytes:
        with self._request(key) as name:
            return self.client.get_object(Bucket=self.bucket, Key=name)["Body"].read()

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        with TemporaryDirectory() as scratch:
            path = Path(scratch, Path(key).name)
            with self._request(key) as name:
                self.client.download_file(self.bucket, name, str(path))
            yield path

    @contextmanager
    def writing(self, key: str) -> Iterator[Path]:
        with TemporaryDirectory() as scratch:
            path = Path(scratch, Path(key).name)
            yield path
            # With its type a digest opens in the browser; without it, it is downloaded.
            kind = mimetypes.guess_type(key)[0] or "application/octet-stream"
            with self._request(key) as name:
                self.client.upload_file(str(path), self.bucket, name, ExtraArgs={"ContentType": kind})

    def exists(self, key: str) -> bool:
        try:
            with self._request(key) as name:
                self.client.head_object(Bucket=self.bucket, Key=name)
        except FileNotFoundError:
            return False
        return True

    def keys(self, folder: str) -> list[str]:
        listed = (item["Key"] for page in self._pages(folder) for item in page.get("Contents", ()))
        return sorted(key.removeprefix(self.prefix) for key in listed)

    def versions(self) -> dict[str, tuple[int, str]]:
        """Every key, with its object's size and ETag."""
        items = (item for page in self._pages("") for item in page.get("Contents", ()))
        return {item["Key"].removeprefix(self.prefix): (item["Size"], item["ETag"]) for item in items}

    def folders(self, folder: str) -> list[str]:
        pages = self._pages(folder, Delimiter="/")
        return sorted(item["Prefix"].split("/")[-2] for p in pages for item in p.get("CommonPrefixes", ()))

    def delete_folder(self, folder: str) -> None:
        for key in self.keys(folder):
            with self._request(key) as name:
                self.client.delete_object(Bucket=self.bucket, Key=name)

    def url(self, key: str) -> str:
        return f"s3://{self.bucket}/{self.prefix}{key}"
