"""Play many games and tournaments on real processes while each part fails in turn.

Run it as root, for the full disk.
"""

import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import NamedTuple

import click

from tests.support import faults
from tests.support.daemon import wait_until
from tests.support.drill import FaultDrill
from tests.support.drill_webhooks import DrillReceiver
from tests.support.servers import Postgres, Redis, SmtpServer
from tests.support.service_processes import ServiceProcesses

SEED = 8
# A round of the Swiss has more games than one transaction starts.
TOURNAMENTS = {
    "swiss rounds:3 race short": 22,
    "knockout cards": 8,
    "league simultaneous:1 desert": 4,
}
Fault = Callable[[FaultDrill], None]


class DrillSetup(NamedTuple):
    directory: Path
    smtp: SmtpServer
    receiver: DrillReceiver
    turn_count: int
    fault_count: int

    def create_service(self, **variables: str) -> ServiceProcesses:
        variables |= {"SMTP_URL": self.smtp.url, "CAMELPOST_WEBHOOK_PRIVATE_HOSTS": self.receiver.authority}
        return ServiceProcesses(self.directory, **variables)


@contextmanager
def mount_small_disk(directory: Path) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g,mode=755", "drill", directory], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


def run_drill(setup: DrillSetup, service: ServiceProcesses, fault_kinds: list[Fault]) -> FaultDrill:
    _, smtp, receiver, turn_count, fault_count = setup
    fault_kinds = [*fault_kinds, *faults.make_smtp_faults(smtp), faults.make_receiver_fault(receiver)]
    plan = (fault_kinds * fault_count)[:fault_count]
    Random(SEED).shuffle(plan)
    options = {"concurrent_games": 30, "games_per_thread": 32, "tournaments": TOURNAMENTS, "pause": 0.5}
    drill, start_time = FaultDrill(service, smtp, receiver, seed=SEED, **options), time.monotonic()
    drill.run_faults(plan, turn_count)
    repeated_mails, events = drill.count_repeated_mails(), receiver.deliveries
    finished_ids = {key for _, event_type, key, _ in events if event_type == "tournament.finished"}
    rounds = {(key, number) for _, event_type, key, number in events if event_type == "tournament.round"}
    print(
        f"{len(drill.acknowledged):,} turns and {len(drill.faults)} faults "
        f"in {time.monotonic() - start_time:.0f} s: none lost, doubled or timed out.\n"
        f"Faults: {dict(Counter(name for name, _ in drill.faults))}\n"
        f"Longest from a reply to the next mail: {drill.max_wait_seconds:.0f} s.\n"
        f"Turn mails repeated: {repeated_mails.total()}. By fault: {dict(repeated_mails)}\n"
        f"Tournaments finished: {len(finished_ids)}. Rounds started: {len(rounds)}, "
        f"of which a kill interrupted {drill.tournaments.interrupted_round_count}.\n"
        f"Webhook events: {len(events):,}, none lost. Repeated: {receiver.count_repeats()}. "
        f"Retried after a 503: {receiver.rejected_count}."
    )
    return drill


def run_procfile_drill(setup: DrillSetup) -> None:
    postgres, outages = Postgres(fsync=True), []

    def record_duration(fault: Fault) -> Fault:
        def inject_and_record(drill: FaultDrill) -> None:
            start_time = time.monotonic()
            fault(drill)
            outages.append((start_time, time.monotonic()))

        inject_and_record.__name__ = fault.__name__
        return inject_and_record

    def restart_postgres() -> None:
        """PostgreSQL exits when it cannot write its WAL. In production, systemd restarts it."""
        if postgres.process.poll() is not None:
            postgres.start()
        wait_until(postgres.is_ready, "PostgreSQL's recovery")

    with (
        mount_small_disk(postgres.directory),
        postgres,
        Redis() as redis,
        setup.create_service(DATABASE_URL=postgres.create_database(), REDIS_URL=redis.url) as service,
    ):
        service.commands["second-scheduler"] = service.commands["scheduler"]
        service.start_process("second-scheduler")
        fault_kinds = [
            faults.make_round_start_fault("scheduler", "second-scheduler"),
            *map(faults.make_kill_fault, ("web", "worker", "scheduler")),
            *map(record_duration, faults.make_redis_faults(redis)),
            *faults.make_postgres_faults(postgres),
            faults.make_full_disk_fault(postgres.directory, restart_postgres),
        ]
        drill = run_drill(setup, service, fault_kinds)
    durations = [elapsed for at, elapsed in drill.posts if any(start <= at <= end for start, end in outages)]
    if durations:
        print(f"The slowest 200 from the webhook while Redis was down: {max(durations):.1f} s.")


def run_single_process_drill(setup: DrillSetup) -> None:
    with mount_small_disk(setup.directory), setup.create_service() as service:
        kills = [faults.make_round_start_fault("up"), faults.make_kill_fault("up")]
        run_drill(setup, service, [*kills, faults.make_full_disk_fault(setup.directory)])


DRILLS = {"procfile": run_procfile_drill, "up": run_single_process_drill}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(DRILLS))
@click.option("--turns", "turn_count", default=10_000, show_default=True, help="The minimum.")
@click.option("--faults", "fault_count", default=100, show_default=True)
def main(names: tuple[str, ...], turn_count: int, fault_count: int) -> None:
    for name in names or DRILLS:
        with tempfile.TemporaryDirectory() as directory, SmtpServer() as smtp, DrillReceiver() as receiver:
            DRILLS[name](DrillSetup(Path(directory), smtp, receiver, turn_count, fault_count))


if __name__ == "__main__":
    main()
