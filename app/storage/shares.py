"""Each API key's share of the waiting jobs and of the disk, so that none can stop the others.

The disk is shared out among readers only: a key that may write is trusted to fill it anyway.
"""

import shutil

from sqlalchemy import Connection, delete, exists, func, select

from app.errors import Unavailable
from app.limits import MAX_WAITING_JOBS, MB
from app.settings import Settings
from app.storage.schema import api_keys, decisions, jobs, kept_pages

LEAST_SHARE_BYTES = 64 * MB  # so that searches go on side by side when the disk is full


def disk_share_bytes(settings: Settings) -> int:
    """Never more than is still free, so a reader cannot take above half of a small disk."""
    free = max(shutil.disk_usage(settings.data).free, LEAST_SHARE_BYTES)
    return min(settings.reader_share_mb * MB, free)


def check_disk_share(settings: Settings, held_bytes: int, more_bytes: int) -> None:
    """A key that holds nothing may always send one request, or it could never be served."""
    if held_bytes and more_bytes and held_bytes + more_bytes > disk_share_bytes(settings):
        raise Unavailable(
            f"This key has {held_bytes // MB:,} MB of files waiting, and more would exceed its "
            "share of the disk. Send this again once they have been searched."
        )


def admit(connection: Connection, settings: Settings, key_id: str | None, input_bytes: int) -> None:
    """Raises `Unavailable` if one more job exceeds the share. All who have no key count as one."""
    is_reader = _is_reader(connection, key_id)
    waiting = select(func.count(), func.coalesce(func.sum(jobs.c.input_bytes), 0))
    is_active = jobs.c.state.in_(["queued", "running"])
    count, held_bytes = connection.execute(
        waiting.where(jobs.c.started_by == key_id, is_active)
    ).one()
    if count >= MAX_WAITING_JOBS:
        raise Unavailable(f"{MAX_WAITING_JOBS:,} of your jobs are waiting already.")
    if is_reader:
        check_disk_share(settings, int(held_bytes), input_bytes)


def forget_results_beyond_share(
    connection: Connection, settings: Settings, key_id: str | None
) -> None:
    """A reader's oldest jobs. The latest stays, and so does any that someone has reviewed."""
    if not _is_reader(connection, key_id):
        return
    pictures = select(func.coalesce(func.sum(func.length(kept_pages.c.picture)), 0))
    size = (
        jobs.c.result_bytes + pictures.where(kept_pages.c.job_key == jobs.c.key).scalar_subquery()
    )
    is_reviewed = exists().where(decisions.c.job_key == jobs.c.key)
    ended = select(jobs.c.key, size).where(
        jobs.c.started_by == key_id, jobs.c.finished_at > 0, ~is_reviewed
    )
    room = disk_share_bytes(settings)
    newest_first = connection.execute(ended.order_by(jobs.c.finished_at.desc())).all()
    for age, (key, nbytes) in enumerate(newest_first):
        room -= int(nbytes)
        if room < 0 and age:
            connection.execute(delete(jobs).where(jobs.c.key == key))


def _is_reader(connection: Connection, key_id: str | None) -> bool:
    """Locks the key's row, so that two replicas cannot both give out the last of its share."""
    role = select(api_keys.c.role).where(api_keys.c.id == key_id).with_for_update()
    return connection.scalar(role) == "read"
