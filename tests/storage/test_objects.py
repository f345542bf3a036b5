import pytest
from pydantic import BaseModel

from ids_core.errors import InputError, StorageError
from ids_core.storage.s3 import S3Store


class Note(BaseModel):
    count: int


@pytest.fixture(params=["workspace", "s3_workspace"])
def store(request):
    return request.getfixturevalue(request.param).store


def test_an_object_comes_back_as_written(store):
    store.write("a/b.txt", "héllo")
    store.write_record("a/note.json", Note(count=3))
    with store.reading("a/b.txt") as path:
        assert path.read_bytes() == store.read("a/b.txt") == "héllo".encode()
    assert store.read_record("a/note.json", Note) == Note(count=3)


def test_an_absent_object_is_not_found(store):
    store.write("a/b", "x")
    assert not store.exists("a")
    with pytest.raises(FileNotFoundError):
        store.read("a/c")
    with pytest.raises(FileNotFoundError), store.reading("a/c"):
        pass


def test_an_interrupted_write_leaves_the_old_object(store):
    def interrupted():
        with store.writing("a/b") as path:
            path.write_text("half")
            raise KeyboardInterrupt

    store.write("a/b", "whole")
    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert (store.keys("a"), store.read("a/b")) == (["a/b"], b"whole")


def test_a_folder_does_not_include_one_whose_name_it_begins(store):
    for key in ("a/x/1", "a/y/deep/2", "a/3", "ab/z/4"):
        store.write(key, "")
    assert store.keys("a") == ["a/3", "a/x/1", "a/y/deep/2"]
    assert store.folders("a") == ["x", "y"]
    store.delete_folder("a")
    assert (store.keys("a"), store.folders("a"), store.keys("ab")) == ([], [], ["ab/z/4"])


def test_a_damaged_record_is_named(store):
    store.write("a/note.json", '{"count": "many"}')
    with pytest.raises(InputError, match=r"a/note\.json: count"):
        store.read_record("a/note.json", Note)


def test_a_listing_goes_on_past_s3s_page_of_a_thousand(s3_workspace):
    store = s3_workspace.store
    for number in range(1001):
        store.client.put_object(Bucket=store.bucket, Key=f"{store.prefix}a/{number}/x", Body=b"")
    assert len(store.keys("a")) == len(store.folders("a")) == 1001


def test_a_missing_bucket_is_an_error_and_not_an_empty_store(s3_server):
    with pytest.raises(StorageError, match=r"s3://absent/a/.*NoSuchBucket"):
        S3Store("s3://absent", s3_server).keys("a")
