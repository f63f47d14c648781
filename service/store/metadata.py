"""Every table, for DDL and backups. Importing it defines them all, which a short command avoids."""

from sqlmodel import SQLModel

from service.store.columns import apply_index_condition
from service.store.models import (
    api_tokens,
    audit,
    games,
    jobs,
    mailboxes,
    players,
    queues,
    system,
    tournaments,
    webhooks,
)

# Importing a module is what registers its tables.
MODEL_MODULES = (games, system, mailboxes, audit, players, api_tokens, queues, jobs, tournaments, webhooks)
METADATA = SQLModel.metadata

for _table in METADATA.tables.values():
    for _index in _table.indexes:
        apply_index_condition(_index)
