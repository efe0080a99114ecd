"""Making a backup of a hub that is running."""

from collections.abc import Generator

from sqlalchemy import select

from tieline.contract.refusals import Refused
from tieline.store import migrate
from tieline.store.backup import tables
from tieline.store.backup.archive import Writer
from tieline.store.database import Database
from tieline.store.files import Blobs, Missing
from tieline.store.schema.files import files


def dump(database: Database, blobs: Blobs) -> Generator[bytes, None, None]:
    """The archive's bytes. Blocks. The snapshot is let go before the files are copied, since a file never changes."""
    with database.snapshot() as connection:
        revision = migrate.revisions()[-1]
        if migrate.revision_of(connection) != revision:
            raise Refused("conflict", "A newer replica has migrated the database. Upgrade this one, then back up.")
        writer = Writer(revision)
        stored = connection.execute(select(files.c.key, files.c.size).where(files.c.state == "stored")).all()
        for table in tables.read(connection):
            yield from writer.table(table)
    for key, size in stored:
        try:
            yield from writer.file(key, blobs.chunks(key, size))
        except Missing:
            writer.note_missing(key)
    yield from writer.finish()
