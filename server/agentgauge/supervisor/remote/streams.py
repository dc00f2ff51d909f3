"""Defines the messages that a supervisor and its remote workers exchange through Redis.

Redis only carries messages, and may lose or repeat any of them. supervisor.db decides who holds a
task, and both sides repeat a message until it is answered.
"""

import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta
from redis import Redis, RedisError, ResponseError
from redis.backoff import NoBackoff
from redis.retry import Retry

from agentgauge.model.errors import UserError
from agentgauge.model.session import Wire
from agentgauge.supervisor.runner.attempt import Count, Heartbeat, Outcome, TaskId

T = TypeVar("T")
Name = Annotated[str, Meta(pattern=r"\A[\w.-]{1,80}\Z")]
# A worker that is dismissed takes no further task of that project.
Verdict = Literal["go", "stop", "dismissed"]
WORKERS, SUPERVISOR = "workers", "supervisor"
# A key expires when nobody has touched it for this long.
KEPT_SECONDS = 86_400
LONGEST_STREAM = 10_000
_LARGEST_MESSAGE = 2**22


class WorkerReport(Wire, frozen=True, kw_only=True):
    """A message from a remote worker. With no heartbeat and no outcome, it claims the task."""

    version: Literal[1] = 1
    host: Name
    agent: Name
    task: TaskId
    attempt: Count
    # This numbers a worker's reports, so that the worker knows which one was answered.
    sequence: Count
    heartbeat: Heartbeat | None = msgspec.field(default=None, name="pulse")
    outcome: Outcome | None = None


class Answer(Wire, frozen=True, kw_only=True):
    sequence: int
    verdict: Verdict


def connect(url: str) -> Redis:
    if sys.platform == "win32" and url.startswith("unix:"):
        raise UserError("Cannot reach Redis: Windows has no Unix sockets. Use a redis:// URL.")
    try:
        redis = Redis.from_url(
            url, socket_timeout=3, socket_connect_timeout=3, retry=Retry(NoBackoff(), 1)
        )
        redis.ping()
    # The message leaves out the URL, which can hold a password. The library's error names the
    # address.
    except RedisError as error:
        raise UserError(f"Cannot reach Redis: {error}") from None
    except (ValueError, TypeError):
        raise UserError(
            "The Redis URL is not like redis://:PASSWORD@HOST:PORT. A password's special characters"
            " must be percent-encoded."
        ) from None
    return redis


def projects_key(first_commit: str) -> str:
    """Names the sorted set of a repository's projects, scored by when each entry expires."""
    return f"agentgauge:repository:{first_commit}"


def assignments_key(project: str) -> str:
    return f"agentgauge:{project}:assignments"


def reports_key(project: str) -> str:
    return f"agentgauge:{project}:reports"


def answer_key(report: WorkerReport) -> str:
    return f"agentgauge:{report.task}:answer:{report.attempt}:{report.host}"


def attempt_branch(branch: str, attempt: int) -> str:
    """Each attempt pushes to a branch of its own, so a late push overwrites nothing."""
    return f"{branch}-a{attempt}"


def clock(redis: Redis) -> int:
    """Returns the time of the Redis server, which is the one clock that all machines share."""
    seconds: Any = redis.time()
    return int(seconds[0])


def send(redis: Redis, key: str, message: Wire) -> None:
    redis.xadd(key, {"json": msgspec.json.encode(message)}, maxlen=LONGEST_STREAM)
    redis.expire(key, KEPT_SECONDS)


def receive(
    redis: Redis, key: str, group: str, consumer: str, shape: type[T], count: int
) -> Iterator[tuple[int, T]]:
    """Yields each new message with the time at which it was sent.

    A message is acknowledged when the caller asks for the next one.
    """
    with suppress(ResponseError):
        redis.xgroup_create(key, group, id="0", mkstream=True)
        redis.expire(key, KEPT_SECONDS)
    found: Any = redis.xreadgroup(group, consumer, {key: ">"}, count=count)
    for entry, fields in (one for _, entries in found or () for one in entries):
        data = fields.get(b"json", b"")
        try:
            message = msgspec.json.decode(data[:_LARGEST_MESSAGE], type=shape)
        except ValueError:
            message = None
        if message is not None:
            yield int(entry.split(b"-")[0]) // 1000, message
        redis.xack(key, group, entry)
        redis.xdel(key, entry)
