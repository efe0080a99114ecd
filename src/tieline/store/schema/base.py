"""The metadata, and the few kinds of column that every table uses.

Values go to the driver as they are, so columns are integers, floats, text and booleans only, and every default is the
server's. Times are seconds since the epoch.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Text,
    false,
    text,
    true,
)

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

# SQLite numbers rows by itself only in a column declared exactly INTEGER.
ID = BigInteger().with_variant(Integer(), "sqlite")


def serial() -> Column[int]:
    return Column("id", ID, primary_key=True)


def link(name: str, target: str, *, cascade: bool = False, **options: Any) -> Column[int]:
    options.setdefault("nullable", False)
    return Column(name, ID, ForeignKey(f"{target}.id", ondelete="CASCADE" if cascade else None), **options)


def number(name: str, **options: Any) -> Column[int]:
    """An integer that may be null, or that names a row which may have been pruned."""
    return Column(name, BigInteger, **options)


def counter(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default=text("0"))


def words(name: str, default: str | None = None, **options: Any) -> Column[str]:
    options.setdefault("nullable", False)
    return Column(name, Text, server_default=default, **options)


def maybe_words(name: str) -> Column[str]:
    return Column(name, Text)


def flag(name: str, default: bool = False) -> Column[bool]:
    return Column(name, Boolean, nullable=False, server_default=true() if default else false())


def time(name: str) -> Column[float]:
    """A time that is 0 until it is set."""
    return Column(name, Double, nullable=False, server_default=text("0"))


def maybe_time(name: str) -> Column[float]:
    return Column(name, Double)


def sparse_index(table: str, column: str, *others: str) -> Index:
    """An index of only the rows in which `column` is set."""
    where = text(f"{column} IS NOT NULL")
    return Index(f"ix_{table}_{column}", column, *others, sqlite_where=where, postgresql_where=where)
