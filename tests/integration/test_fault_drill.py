"""A short drill. benchmarks/drill.py is the long one."""

import pytest

from tests.support import faults
from tests.support.drill import FaultDrill
from tests.support.drill_webhooks import DrillReceiver
from tests.support.servers import Postgres, Redis
from tests.support.service_processes import ServiceProcesses


@pytest.mark.slow
def test_no_move_is_lost_or_doubled_while_the_procfiles_parts_fail(tmp_path, smtp):
    with Postgres() as postgres, Redis() as redis, DrillReceiver() as receiver:
        urls = {"SMTP_URL": smtp.url, "DATABASE_URL": postgres.create_database(), "REDIS_URL": redis.url}
        with ServiceProcesses(
            tmp_path, CAMELPOST_WORKERS=1, CAMELPOST_WEBHOOK_PRIVATE_HOSTS=receiver.authority, **urls
        ) as service:
            drill = FaultDrill(
                service,
                smtp,
                receiver,
                concurrent_games=6,
                games_per_thread=2,
                tournaments={"knockout race short": 2},
                pause=0.5,
                seed=1,
            )
            error = (
                faults.make_redis_faults(redis)[0],
                faults.make_postgres_faults(postgres)[1],
                faults.make_smtp_faults(smtp)[3],
            )
            drill.run_faults([faults.make_kill_fault("web"), faults.make_kill_fault("worker"), *error])
    assert len(drill.acknowledged) >= 30
    assert any(event_type == "game.turn" for _, event_type, *_ in receiver.deliveries)
