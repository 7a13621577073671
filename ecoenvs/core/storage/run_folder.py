"""The folder of a long run: one process at a time writes in it, and only over its own files."""

import contextlib
import errno
import fnmatch
import json
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, SoftFileLease, Timeout

from ecoenvs.core.files import FilePath, write_atomically
from ecoenvs.core.storage.archive import DamagedFile, read_archive, write_archive

LOCK, LEASE = ".lock", ".lease"
LEASE_SECONDS = 20.0
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
DRAFT = re.compile(r"\.(.+)\.[0-9a-f]+\.part")  # what `write_atomically` leaves if it is killed
CHECKPOINTS, CHECKPOINTS_KEPT = f"checkpoints/{'[0-9]' * 7}.npz", 3


def checkpoint_name(number: int) -> str:
    return f"checkpoints/{number:07}.npz"


def is_tables(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(one, dict) for one in value)


def differences(old: Any, new: Any, path: str = "") -> Iterator[str]:
    """How two descriptions of a run differ, in words."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from differences(old.get(name), new.get(name), f"{path}.{name}".lstrip("."))
        return
    if is_tables(old) and is_tables(new) and len(old) == len(new):  # which may have gained keys
        yield from differences(dict(enumerate(old)), dict(enumerate(new)), path)
        return
    texts = [json.dumps(one, default=np.ndarray.tolist) for one in (old, new)]
    if texts[0] != texts[1] and json.loads(texts[0]) != json.loads(texts[1]):
        yield f"{path} was {old!s:.60} and is now {new!s:.60}"


class RunFolder:
    """`names` are the files that this kind of run writes, as glob patterns. Others are left be."""

    def __init__(self, path: FilePath, names: Sequence[str]) -> None:
        self.path, self.names = Path(path), names
        self.lease: SoftFileLease | None = None

    def files(self, *names: str) -> list[Path]:
        """Those that exist, of the given names or else of all."""
        return [path for name in names or self.names for path in sorted(self.path.glob(name))]

    @contextlib.contextmanager
    def claimed(self, check: Callable[[], object]) -> Iterator[None]:
        """Hold the folder. `check` raises, before anything is touched, if it is another run's."""
        check()
        self.path.mkdir(parents=True, exist_ok=True)
        with self._lock():
            check()
            self._remove_drafts()
            yield

    def _lock(self) -> contextlib.AbstractContextManager[Any]:
        """Some clusters' file systems have no flock. There, a lease lapses if its holder dies."""
        try:
            try:
                return FileLock(self.path / LOCK, fallback_to_soft=False).acquire(blocking=False)
            except OSError as error:
                if error.errno not in NO_FLOCK:
                    raise
            self.lease = SoftFileLease(self.path / LEASE, lease_duration=LEASE_SECONDS)
            with contextlib.suppress(Timeout):
                return self.lease.acquire(blocking=False)
            print(f"ecoenvs: waiting for {self.path / LEASE} to lapse", file=sys.stderr)
            return self.lease.acquire(timeout=1.5 * LEASE_SECONDS)
        except Timeout as busy:
            message = f"another process is running in {self.path}, and holds {busy.lock_file}"
            raise ValueError(message) from None

    def _remove_drafts(self) -> None:
        for name in map(Path, self.names):
            for draft in (self.path / name.parent).glob(".*.part"):
                if (match := DRAFT.fullmatch(draft.name)) and fnmatch.fnmatch(match[1], name.name):
                    draft.unlink()

    def require_unused(self, but: Sequence[Path] = ()) -> None:
        """For a folder that holds no run: refuse it if a run would write over anything."""
        if taken := [path for path in self.files() if path not in but]:
            listed = ", ".join(str(path.relative_to(self.path)) for path in taken[:5])
            raise ValueError(
                f"{self.path} holds files that are not a run, and that one could write over: "
                f"{listed}. Move them, or choose another folder."
            )

    def require_same(self, stored: Any, wanted: Any) -> None:
        if changed := "; ".join(list(differences(stored, wanted))[:5]):
            raise ValueError(f"{self.path} holds a different run, so choose another: {changed}")

    def require_no_shorter(self, stored: Mapping[str, float], wanted: Mapping[str, float]) -> None:
        """Each mapping has the sizes of a run, such as its generations."""
        for unit, done in stored.items():
            if done > wanted.get(unit, 0):
                raise ValueError(
                    f"{self.path} already has {done:,} {unit}: ask for as many, "
                    "or choose another folder"
                )

    @contextlib.contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """The path of a file that is to be written."""
        if self.lease is not None and self.lease.compromise is not None:
            raise ValueError(f"another process has taken over {self.path / LEASE}")
        try:
            yield self.path / name
        except OSError as error:
            advice = "The files saved earlier are safe: put it right, and rerun to resume"
            message = f"Could not write {self.path / name}: {error.strerror}. {advice}."
            raise OSError(error.errno, message) from error

    def write(self, name: str, data: bytes) -> None:
        with self.writing(name) as path, write_atomically(path) as file:
            file.write(data)

    def write_checkpoint(
        self, number: int, kind: str, version: int, header: Any, arrays: Mapping[str, Any]
    ) -> None:
        """Checkpoints are numbered one after another, and the latest few are kept."""
        with self.writing(checkpoint_name(number)) as path:
            write_archive(path, kind, version, header, arrays, compress=False)
        (self.path / checkpoint_name(number - CHECKPOINTS_KEPT)).unlink(missing_ok=True)

    def latest_checkpoint(
        self, kind: str, newest: int
    ) -> tuple[Path, dict[str, Any], dict[str, np.ndarray]] | None:
        """The path, header and arrays of the newest one that is whole, if there are any."""
        damage = []
        for path in reversed(self.files(CHECKPOINTS)):
            try:
                header, arrays = read_archive(path, kind, newest)
            except DamagedFile as error:
                damage.append(error)
                continue
            for problem in damage:
                warnings.warn(f"{problem}; going on from generation {int(path.stem)}", stacklevel=1)
            return path, header, arrays
        if damage:
            advice = "Restore one from a backup, or start again in another folder."
            raise ValueError(f"{damage[0]}; no checkpoint is whole. {advice}")
        return None
