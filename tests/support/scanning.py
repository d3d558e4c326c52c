"""Looks for a text in everything that the services store."""

from psycopg.sql import SQL, Identifier


def tables_holding(stack, text):
    """The (service, table) of each table that has `text` in a row, as text or as bytes."""
    found = []
    for service in ("ingest", "review", "ranking"):
        with stack.database(service) as db:
            tables = db.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
            for (table,) in tables.fetchall():
                search = SQL("SELECT FROM {} AS t WHERE t::text ~ %s LIMIT 1")
                pattern = f"{text}|{text.encode().hex()}"
                if db.execute(search.format(Identifier(table)), [pattern]).rowcount:
                    found.append((service, table))
    return found
