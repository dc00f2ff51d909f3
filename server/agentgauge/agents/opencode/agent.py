"""Finds the sessions in opencode's data folder."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from agentgauge.agents.base import Agent, ReaderRules, Scale, Window, folder_from
from agentgauge.agents.capabilities.launching import Launcher
from agentgauge.agents.log import Log
from agentgauge.agents.opencode.hooks import OpencodeHooks
from agentgauge.agents.opencode.product import OPENCODE
from agentgauge.model.digest import Digest
from agentgauge.system.files import Stamp, entries, walk

if TYPE_CHECKING:
    from agentgauge.agents.capabilities.documents import Documents
    from agentgauge.agents.opencode.catalogue import Catalogue
    from agentgauge.agents.opencode.config import Config, Configs, Limit
    from agentgauge.agents.opencode.database import Database

_VARIABLE = "XDG_DATA_HOME"


class Opencode(Agent):
    name = "opencode"
    label = "opencode"
    program = "opencode"
    product = OPENCODE
    unattended_words: ClassVar[Sequence[str]] = ("run", "serve", "service", "acp", "web")
    # Two major versions are in use.
    tested_versions: ClassVar[Sequence[str]] = ("1.19.5", "2.2.5")
    reader_rules = ReaderRules(2, removes_requests=True)
    hooks = OpencodeHooks()
    launcher = Launcher(resume_option="--session", prompt_options=("--prompt",))

    def __init__(self, root: Path) -> None:
        super().__init__(root)
        self._storage = str(root / "storage")
        self._sessions = root / "storage/session"
        # Release channels other than the usual one add their name to the file's.
        self._pattern = f"{self.product.name}*.db"
        chosen = self.product.variable("DB") if root in self.usual_roots() else None
        self._chosen = [str(root / chosen)] if chosen else []
        self._databases: dict[str, Database] = {}
        self._followed: Collection[str] = ()

    @cached_property
    def _catalogue(self) -> "Catalogue":
        from agentgauge.agents.opencode.catalogue import Catalogue

        return Catalogue(self.product)

    @cached_property
    def _configs(self) -> "Configs":
        from agentgauge.agents.opencode.config import Configs

        return Configs(self.product)

    @classmethod
    def usual_roots(cls) -> list[Path]:
        return [folder_from(_VARIABLE, "~/.local/share") / cls.product.name]

    def environment(self) -> Mapping[str, str]:
        name = self.product.name
        usual = self.root == Path.home() / ".local/share" / name
        return {} if usual or self.root.name != name else {_VARIABLE: str(self.root.parent)}

    @classmethod
    def documents(cls, root: Path) -> "Documents":
        from agentgauge.agents.opencode.documents import OpencodeDocuments

        return OpencodeDocuments(root)

    def folders(self) -> list[Path]:
        return [self._sessions]

    def flat_folders(self) -> list[Path]:
        # The subfolders hold whole checkouts and their snapshots, which are too large to watch.
        return [self.root]

    def logs(self) -> Iterator[Log]:
        found = [one.path for one in entries(self.root) if fnmatchcase(one.name, self._pattern)]
        found += filter(os.path.exists, self._chosen)
        self._databases = {path: self._database(path) for path in sorted(found)}
        logs = [log for database in self._databases.values() for log in database.logs()]
        yield from logs
        if files := [path for path in walk(self._sessions, depth=1) if path.endswith(".json")]:
            # When opencode moved its sessions to a database, it left the old files in place.
            moved = {log.session for log in logs}
            stored = (self._stored_log(path) for path in files)
            yield from (log for log in stored if log.session not in moved)

    def listing_mark(self) -> object:
        if self._sessions.exists():
            return None
        files = [Stamp.of(path) for path in (str(self.root), *self._chosen)]
        return files, [database.generation for database in self._databases.values()]

    def logs_at(self, path: str) -> Iterable[Log]:
        if path.startswith(f"{self._sessions}{os.sep}") and path.endswith(".json"):
            return [self._stored_log(path)]
        file = path.removesuffix("-wal")
        folder, name = os.path.split(file)
        ours = file in self._chosen or (
            folder == str(self.root) and fnmatchcase(name, self._pattern)
        )
        if not ours:
            return ()
        database = self._database(file)
        # A reply is updated in place and adds no row, so each followed session has to be checked.
        return {*database.grown(), *database.logs_of(self._followed)}

    def relate_sessions(
        self, digests: Mapping[str, Digest], changed: Collection[str]
    ) -> Iterable[str]:
        self._followed = digests.keys()
        return ()

    def _stored_log(self, path: str) -> Log:
        from agentgauge.agents.opencode.storage import StoredLog

        return StoredLog(path, self._storage)

    def _database(self, path: str) -> "Database":
        from agentgauge.agents.opencode.database import Database

        if path not in self._databases:
            self._databases[path] = Database(path)
        self._databases[path].refresh()
        return self._databases[path]

    def refresh(self) -> bool | set[str]:
        """Checks the database files for changes, which the logs' stamps depend on."""
        for database in self._databases.values():
            database.refresh()
        return False

    def read_errors(self) -> Iterable[tuple[Path, str]]:
        return [
            (Path(one.path), one.read_error) for one in self._databases.values() if one.read_error
        ]

    def window(self, digest: Digest) -> Window | None:
        from agentgauge.agents.opencode.config import count

        if digest.window:
            return Window(digest.window, "agent")
        size = count(self._limit(digest, self._configs.of(digest.project)).context)
        return Window(size, "agent-config") if size else None

    def scale(self, digest: Digest, window: int) -> Scale:
        configs = self._configs.of(digest.project)
        point = self._compaction_point(digest, window, configs)
        if point is None:
            return Scale(window, None, exact=True)
        return Scale(window, point if point > 0 else None)

    def _compaction_point(self, digest: Digest, window: int, configs: "list[Config]") -> int | None:
        """Returns None if compaction is turned off."""
        from agentgauge.agents.opencode import compaction

        limit = self._limit(digest, configs)
        if (digest.client_version or "").startswith("2"):
            return compaction.point_in_version_2(window, limit, configs)
        return compaction.point_in_version_1(self.product, window, limit, configs)

    def _limit(self, digest: Digest, configs: "list[Config]") -> "Limit":
        """Takes each limit from the first configuration that has it, or else from the catalogue."""
        from agentgauge.agents.opencode.config import Limit

        provider, _, model = (digest.requested_model or "").partition("/")
        limits = [one.limit(provider, model) for one in configs]
        if model and not any(limit.context and limit.output for limit in limits):
            limits.append(self._catalogue.limit(provider, model, self._databases.values()))
        return Limit(
            next((limit.context for limit in limits if limit.context), None),
            next((limit.input for limit in limits if limit.input), None),
            next((limit.output for limit in limits if limit.output), None),
        )
