"""Where a command writes the model that it trains."""

from pathlib import Path

from engine.errors import UserError
from engine.files import require_writable
from engine.training.model_file import SUFFIX, Model, Saved, stamp_at, write_model
from engine.training.project import is_model
from engine.training.set_aside import set_aside


def check_destination(out: Path) -> None:
    """Before the work, so that none is wasted."""
    if not is_model(out):
        raise UserError(f"A model's name must end in {SUFFIX}, which {out.name} does not.")
    if not out.absolute().parent.is_dir():
        raise UserError(f"Cannot write {out}: there is no folder {out.parent}.")
    require_writable(out)
    stamp_at(out)


def backup_note(path: Path, saved: Saved) -> list[str]:
    return [f"The model that was at {path} is kept as {saved.backup}."] if saved.backup else []


class Destination:
    def __init__(self, path: Path, notes: list[str], stamp: str = "") -> None:
        """`stamp` is that of the model which the run goes on from. Backups are told of in `notes`."""
        self._path, self._notes, self._stamp = path, notes, stamp

    def write(self, model: Model) -> None:
        saved = write_model(model, self._path, supersedes=[self._stamp])
        self._stamp = saved.stamp
        self._notes += backup_note(self._path, saved)

    def write_last(self, model: Model) -> None:
        """There will be no other chance, so a model that cannot go where it should is set aside."""
        try:
            self.write(model)
        except UserError as error:
            try:
                rescued = set_aside(model, self._path.stem)
            except UserError:
                raise error from None
            raise UserError(f"{error} The trained model is kept as {rescued}.") from None
