import shutil

import pytest

from tests.support import postgres
from tieline.store import migrate


@pytest.fixture
def new_database(request, tmp_path):
    """Makes the URL of a database of either kind that has no tables."""

    def make(kind):
        if kind == "sqlite":
            return f"sqlite:///{tmp_path}/new/tieline.db"
        made = postgres.database(request.getfixturevalue("postgres_server"))
        url = made.__enter__()
        request.addfinalizer(lambda: made.__exit__(None, None, None))
        return url

    return make


@pytest.fixture
def next_release(monkeypatch, tmp_path):
    """Call it with the body of a migration, to run from then on as a release that has that one too."""

    def become(*lines):
        folder, latest = shutil.copytree(migrate.FOLDER, tmp_path / "migrations"), migrate.revisions()[-1]
        head = f"import sqlalchemy as sa\nfrom alembic import op\nrevision, down_revision = '9000', '{latest}'\n"
        (folder / "versions" / "9000_next.py").write_text(head + "\n    ".join(["def upgrade():", *lines]))
        monkeypatch.setattr(migrate, "FOLDER", folder)

    return become
