"""Whose connection a replica may end."""

from contextlib import ExitStack, closing

import psycopg

from tests.support import needs
from tests.support.operations import sql
from tests.support.waiting import until
from tieline.store.postgres import locks

pytestmark = needs.postgres_only


def test_only_a_writer_that_has_long_left_the_server_waiting_is_ended(database_url, monkeypatch):
    def waits():
        return dict(sql(database_url, "SELECT pid, wait_event FROM pg_stat_activity WHERE state = 'active'"))

    with ExitStack() as stack:

        def stuck_in(statement, event):
            pgconn = stack.enter_context(closing(psycopg.connect(database_url))).pgconn
            pgconn.enter_pipeline_mode()
            for each in ("BEGIN", statement):
                pgconn.send_query_params(each.encode(), None)
            pgconn.send_flush_request()
            pgconn.flush()
            until(lambda: waits().get(pgconn.backend_pid) == event)
            return pgconn.backend_pid

        migrating = f"SELECT pg_advisory_xact_lock({locks.LOCK_SPACE + 1}, 0)"
        migration, backup = stuck_in(migrating, "ClientRead"), stuck_in("SELECT 1", "ClientRead")
        patient = stuck_in(f"{locks.start_writing(60)}, ({migrating})", "advisory")
        writer = stuck_in(locks.start_writing(60), "ClientRead")
        assert not sql(database_url, locks.end_stalled())
        monkeypatch.setattr(locks, "STALLED_SECONDS", 0)
        assert len(sql(database_url, locks.end_stalled())) == 1
        until(lambda: writer not in waits())
        assert {migration, backup, patient} <= waits().keys()
