"""Runs migrations on the connection that db.upgrade hands over, which holds the schema lock."""

from alembic import context

from db.schema import metadata
from db.upgrade import version_table

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=version_table.name,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
