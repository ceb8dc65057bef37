"""Alembic's entry point. `turnout migrate` supplies the connection, locked and with its search_path set."""

from alembic import context

context.configure(
    connection=context.config.attributes["connection"],
    version_table_schema="turnout",
    transaction_per_migration=True,
)
with context.begin_transaction():
    context.run_migrations()
