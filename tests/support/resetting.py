"""Making a used database as good as new, which costs far less than dropping it and creating another."""

from psycopg import sql

_MOST_BYTES = 2 * 2**20  # Past this, deleted rows would slow the tests that follow.

# Any DDL, grant or ANALYZE writes or removes a row in one of these.
_CATALOGS = ("attribute", "class", "constraint", "depend", "namespace", "proc", "statistic", "trigger")
_STAMP = "SELECT count(*), sum(xmin::text::bigint) FROM {} WHERE {}"
_SETTINGS = """
    SELECT datacl::text, datconnlimit, ARRAY(
        SELECT setconfig::text FROM pg_db_role_setting WHERE setdatabase = pg_database.oid
    ) FROM pg_database WHERE datname = current_database()"""
_TABLES = """
    SELECT oid::regclass::text FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'turnout'::regnamespace"""
_BYTES = """
    SELECT sum(pg_relation_size(oid)) FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'turnout'::regnamespace"""
_RESTART_SEQUENCES = """
    SELECT setval(seqrelid, seqstart, false) FROM pg_sequence"""


class Baseline:
    """What a newly migrated database holds. Every connection given to it is a superuser's."""

    def __init__(self, connection):
        [(self._clock,)] = connection.execute("SELECT pg_get_functiondef('turnout.clock'::regproc)")
        tables = [sql.SQL(name) for (name,) in connection.execute(_TABLES)]
        has_rows = sql.SQL("SELECT FROM {} LIMIT 1").format
        self._seeded = [table for table in tables if connection.execute(has_rows(table)).rowcount]
        self._empty = [table for table in tables if table not in self._seeded]
        self._stamps = self._read_stamps(connection)

    def restore(self, connection):
        """False if the test changed more than the clock and the tables that began empty."""
        if self._read_stamps(connection) != self._stamps:
            return False
        if connection.execute(_BYTES).fetchone()[0] > _MOST_BYTES:
            return False
        # As a replica, the session fires no triggers and checks no foreign keys.
        connection.execute("SET session_replication_role = replica; SET synchronous_commit = off")
        connection.execute(sql.SQL(";").join(map(sql.SQL("DELETE FROM {}").format, self._empty)))
        connection.execute(_RESTART_SEQUENCES)
        connection.execute(self._clock)
        return True

    def _read_stamps(self, connection):
        """How many rows there are, and which transactions wrote them."""
        not_the_clock = {
            "proc": "oid <> 'turnout.clock'::regproc",
            "depend": "objid <> 'turnout.clock'::regproc",
        }
        parts = [(sql.Identifier(f"pg_{name}"), not_the_clock.get(name, "true")) for name in _CATALOGS]
        parts += [(table, "true") for table in self._seeded]
        stamps = (sql.SQL(_STAMP).format(table, sql.SQL(rows)) for table, rows in parts)
        return [
            connection.execute(query).fetchall() for query in (sql.SQL(" UNION ALL ").join(stamps), _SETTINGS)
        ]
