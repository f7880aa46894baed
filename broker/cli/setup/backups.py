"""Backups of the files that `setup` replaces. They may hold secrets, so they go in a private folder."""

import shutil
import tempfile
import time
from pathlib import Path

from broker.user_files import write_atomically, xdg_home


class Backups:
    def __init__(self) -> None:
        # The folder for this run of `setup`, created when it is first needed.
        self.folder: Path | None = None

    def keep_file(self, path: Path, content: bytes) -> None:
        write_atomically(self._place_for(path), content, 0o600)

    def keep_folder(self, path: Path) -> None:
        shutil.copytree(path, self._place_for(path), symlinks=True)

    def _place_for(self, path: Path) -> Path:
        if self.folder is None:
            root = xdg_home("XDG_STATE_HOME", ".local/state") / "debug-broker/backups"
            root.mkdir(mode=0o700, parents=True, exist_ok=True)
            (root / ".gitignore").write_text("*\n")  # some keep their whole home folder in git
            self.folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=root))
        base = Path.home() if path.is_relative_to(Path.home()) else path.anchor
        return self.folder / path.relative_to(base)
