"""The database, SQLite or PostgreSQL: opening and migrating it, writing to it, and taking turns."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock
from sqlalchemy.engine import ExceptionContext

from ids_core.errors import NightshiftError, StorageError

REVISION = "1"
_SQLITE_WAIT_SECONDS = 120


def open_database(url: str) -> sa.Engine:
    """The database, brought up to date. Its outages are raised as `StorageError`."""
    engine = _connect(url)

    @sa.event.listens_for(engine, "handle_error")
    def as_storage_error(context: ExceptionContext) -> None:
        # SQLite reports a damaged file as a plain DatabaseError.
        error = context.sqlalchemy_exception
        if not context.is_pre_ping and type(error) in (sa.exc.OperationalError, sa.exc.DatabaseError):
            raise StorageError(f"{_name(engine)}: {' '.join(str(context.original_exception).split())}")

    if _revision(engine) != REVISION:
        _migrate(engine)
    return engine


@contextmanager
def transaction(engine: sa.Engine) -> Iterator[sa.Connection]:
    """All of the block's writes or none. Writers take turns, so what the block has read stays true."""
    with engine.begin() as connection:
        if engine.dialect.name == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_lock_number("write"))))
        yield connection


@contextmanager
def exclusive(engine: sa.Engine, name: str) -> Iterator[None]:
    """Waits until no other process is in a block of this name. A process that is killed lets go."""
    number = _lock_number(name)
    if engine.dialect.name == "sqlite":
        with FileLock(Path(f"{engine.url.database}.locks", str(number))):
            yield
        return
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(sa.select(sa.func.pg_advisory_lock(number)))
        try:
            yield
        finally:
            # Closing the connection, where returning it to the pool would not, ends its lock.
            connection.invalidate()


def _lock_number(name: str) -> int:
    return zlib.crc32(f"nightshift {name}".encode())


def _name(engine: sa.Engine) -> str:
    """The address without its secrets: a password can also stand among the query's options."""
    return engine.url.set(query={}).render_as_string(hide_password=True)


def _connect(url: str) -> sa.Engine:
    expected = "database: expected sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME"
    try:
        address = sa.make_url(url)
        if address.get_backend_name() == "sqlite" and address.database:
            return sa.create_engine(
                address, connect_args={"timeout": _SQLITE_WAIT_SECONDS}, poolclass=sa.NullPool
            )
        if address.get_backend_name() == "postgresql":
            if address.drivername == "postgresql":
                address = address.set(drivername="postgresql+psycopg")
            return sa.create_engine(address, pool_pre_ping=True, connect_args={"connect_timeout": 10})
    except (sa.exc.ArgumentError, ValueError):
        raise NightshiftError(expected) from None
    except ModuleNotFoundError as error:
        raise NightshiftError(f"database: its driver, {error.name}, is not installed") from error
    raise NightshiftError(expected)


def _revision(engine: sa.Engine) -> str | None:
    """Read directly, since importing Alembic takes longer than most commands."""
    with engine.connect() as connection:
        if not sa.inspect(connection).has_table("alembic_version"):
            return None
        return connection.scalar(sa.text("SELECT version_num FROM alembic_version"))


def _migrate(engine: sa.Engine) -> None:
    from alembic import command
    from alembic.config import Config
    from alembic.util import CommandError

    config = Config()
    config.set_main_option("script_location", "ids_core.storage:migrations")
    with transaction(engine) as connection:
        config.attributes["connection"] = connection
        try:
            command.upgrade(config, "head")
        except CommandError as error:
            raise NightshiftError(
                f"{_name(engine)}: made by a newer Nightshift or by another program ({error}); "
                "upgrade, or give Nightshift a database of its own"
            ) from error
