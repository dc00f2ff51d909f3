"""`agentgauge worker`: takes tasks from a supervisor on another machine."""

import hashlib
import itertools
import re
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace
from redis import Redis, RedisError

from agentgauge.config import storage
from agentgauge.config.settings import Settings
from agentgauge.model.errors import UserError
from agentgauge.model.secrets import masked
from agentgauge.model.text import headline
from agentgauge.supervisor import attempt, places, streams, worktrees
from agentgauge.supervisor.attempt import Assignment, Outcome, Pulse
from agentgauge.supervisor.git import Git
from agentgauge.supervisor.programs import Program
from agentgauge.supervisor.streams import Answer, Report

_LOOK_SECONDS, _ANSWER_SECONDS, _BEAT_SECONDS = 0.5, 0.1, 1.0
_PROJECT = re.compile(rb"[0-9a-f]{8}")


class Lease:
    """It holds for half of what the supervisor grants, counted from the report that it answered.

    So a worker that is cut off has stopped before its task is given to another.
    """

    def __init__(self, redis: Redis, job: Assignment, claim: Report) -> None:
        self.pulse = Pulse()
        self._redis, self._job, self._claim = redis, job, claim
        self._numbers = itertools.count(1)
        self._sent: dict[int, float] = {}
        self._until, self._refused = 0.0, False

    @property
    def holds(self) -> bool:
        return not self._refused and time.monotonic() < self._until

    def claim(self, stop: threading.Event) -> bool:
        return self._insist(self._claim, stop) and self.holds

    def keep(self, over: threading.Event) -> None:
        while not over.wait(min(_BEAT_SECONDS, self._job.lease_seconds / 10)):
            self._answered()
            self._send(replace(self._claim, pulse=self.pulse))

    def conclude(self, outcome: Outcome, stop: threading.Event) -> None:
        self._insist(replace(self._claim, pulse=self.pulse, outcome=outcome), stop)

    def _insist(self, report: Report, stop: threading.Event) -> bool:
        """Sends it until it is answered, or the lease would have run out anyway."""
        first, deadline = self._send(report), time.monotonic() + self._job.lease_seconds
        for look in itertools.count(1):
            time.sleep(_ANSWER_SECONDS)
            if self._answered() >= first:
                return True
            if time.monotonic() > deadline or (stop.is_set() and look > 20):
                break
            if look % 10 == 0:
                self._send(report)
        return False

    def _send(self, report: Report) -> int:
        self._sent[number := next(self._numbers)] = time.monotonic()
        with suppress(RedisError):
            key = streams.reports_key(report.task.partition("-")[0])
            streams.send(self._redis, key, replace(report, sequence=number))
        return number

    def _answered(self) -> int:
        try:
            data: Any = self._redis.get(streams.answer_key(self._claim))
            answer = msgspec.json.decode(data or b"", type=Answer)
        except (RedisError, ValueError):
            return 0
        if answer.sequence not in self._sent:
            return 0
        self._refused = not answer.carry_on
        self._until = self._sent[answer.sequence] + self._job.lease_seconds / 2
        return answer.sequence


class RemoteWorker:
    def __init__(
        self,
        redis: Redis,
        url: str,
        program: Program,
        settings: Settings,
        say: Callable[[str], None],
    ) -> None:
        self._redis, self._program, self._settings, self._say = redis, program, settings, say
        # A URL can hold a password, so it is not in the folder's name.
        self._folder = places.worktrees(f"remote-{hashlib.sha256(url.encode()).hexdigest()[:12]}")
        self._clone = _cloned(url, self._folder / "clone")
        self._roots = self._clone("rev-list", "--max-parents=0", "--remotes").split()
        if not self._roots:
            raise UserError(masked(f"{url} has no commit yet. Push the project's branch to it."))
        host = re.sub(r"[^\w.-]", "-", socket.gethostname(), flags=re.ASCII)[:60]
        self.name = f"{host}-{secrets.token_hex(3)}"

    def run(self, stop: threading.Event) -> None:
        is_down = False
        while not stop.is_set():
            try:
                job = self._next_offer()
            except RedisError as error:
                if not is_down:
                    self._say(f"Redis cannot be reached, so this worker waits: {error}")
                job, is_down = None, True
            else:
                if is_down:
                    self._say("Redis is back.")
                is_down = False
            if job:
                self._take(job, stop)
            else:
                stop.wait(_LOOK_SECONDS)

    def _next_offer(self) -> Assignment | None:
        redis, clock = self._redis, streams.clock(self._redis)
        for root in self._roots:
            projects: Any = redis.zrangebyscore(streams.projects_key(root), clock, "+inf")
            for project in filter(_PROJECT.fullmatch, projects):
                key = streams.assignments_key(project.decode())
                for _, job in list(
                    streams.receive(redis, key, streams.WORKERS, self.name, Assignment, 1)
                ):
                    return job
        return None

    def _take(self, job: Assignment, stop: threading.Event) -> None:
        agent = self._program.agent.name
        claim = Report(host=self.name, agent=agent, task=job.task, attempt=job.attempt, sequence=0)
        lease, over = Lease(self._redis, job, claim), threading.Event()
        if not lease.claim(stop):
            return

        def carry_on(pulse: Pulse) -> bool:
            lease.pulse = pulse
            return lease.holds and not stop.is_set()

        self._say(f"Took {headline(job.title)} (attempt {job.attempt}).")
        keeper = threading.Thread(target=lease.keep, args=[over], daemon=True)
        keeper.start()
        try:
            outcome = self._attempt(job, carry_on)
        except UserError as error:
            outcome = Outcome(kind="failed", text=masked(str(error)))
        finally:
            over.set()
            keeper.join()
        lease.conclude(outcome, stop)
        self._say(f"{outcome.kind.replace('_', ' ').capitalize()}: {headline(outcome.text)}")

    def _attempt(self, job: Assignment, carry_on: Callable[[Pulse], bool]) -> Outcome:
        git, ours = self._clone, job.integration.rpartition("/")[0]
        branch = streams.attempt_branch(job.branch, job.attempt)
        path = self._folder / f"{job.task}-a{job.attempt}"
        with storage.lock(str(git.folder), 600):
            git("fetch", "--quiet", "origin", f"+refs/heads/{ours}/*:refs/remotes/origin/{ours}/*")
            git("branch", "--force", "--no-track", job.integration, f"origin/{job.integration}")
            start = git.commit_of(f"refs/remotes/origin/{job.branch}") or job.integration
            worktrees.make(git, path, branch, start)
        own = replace(job, branch=branch)
        outcome = attempt.run(own, git, path, self._program, self._settings, carry_on)
        if outcome.commit:
            git("push", "--quiet", "origin", f"+{outcome.commit}:refs/heads/{branch}")
            worktrees.remove(git, path)
        return outcome


def _cloned(url: str, folder: Path) -> Git:
    with storage.lock(str(folder), 600):
        try:
            if (folder / ".git").exists():
                Git(folder)("fetch", "--quiet", "origin")
            else:
                # From the current folder, since the URL may be a path.
                Git(".")("clone", "--quiet", "--no-checkout", "--origin=origin", "--", url, folder)
        except UserError as error:
            raise UserError(masked(f"Cannot get {url}: {error}")) from None
    return Git(folder)
