"""The input's page: where the data comes from, the settings that apply to it, and what was made of it."""

from collections.abc import Hashable
from functools import partial
from pathlib import Path
from typing import Any

from engine.data.builtin import BUILTIN
from engine.data.words import count
from engine.nodes.ends import Input
from engine.nodes.settings import describe
from gui.data import opening
from gui.data.choices import IMAGE_READING, changes_to, for_source
from gui.inspector.editors import Choice, Editor, Entry
from gui.inspector.lists import MOST_LISTED
from gui.inspector.node_page import NamedPage
from gui.widgets import Line, Text, as_tip, beside, button
from gui.workbench import Workbench

_SPLIT = ("validation", "test", "split", "split_seed", "scale")
_ORDER = ("target", "group", "samples", "noise", "classes", *_SPLIT, "task", *IMAGE_READING)
_IN_PREVIEW = ("features", "ignore", "types", "painted", "erased")
"""Too long for a row, so they get one only when they may be at fault."""
_FILE, _FOLDER = range(2)
"""Entries of a chooser that no setting's value can be mistaken for."""


class InputPage(NamedPage):
    def __init__(self, bench: Workbench, keys: tuple[str, ...]) -> None:
        super().__init__(bench, keys)
        source = self._source()
        builtin = BUILTIN.get(source)
        self.about = builtin.description if builtin else self.about
        titles: list[tuple[str, Any]] = [(known.title, name) for name, known in BUILTIN.items()]
        own = [] if builtin else [(Path(source).name or "No data", source)]
        self.source = Choice([*own, ("File…", _FILE), ("Folder of images…", _FOLDER), *titles])
        self.source.box.setObjectName("source")
        self.source.box.setAccessibleName("Source")
        self.source.setToolTip(as_tip(builtin.description if builtin else source))
        self.source.edited.connect(self._choose_source)
        self.columns = button("Columns…", partial(opening.edit_columns, bench))
        self.suggest = button("Suggest a network", partial(opening.suggest_network, bench))
        buttons = [self.columns] * opening.has_preview(bench)
        self.add(beside(self.source, *buttons, self.suggest, grow=0))
        self.rows, self.notes = Line(tone="muted"), Text(tone="muted")
        self.add(self.rows)
        self.form = self.add_form(Input, keys, self._names(), self._editors())
        self.clear = button(
            "Clear the painting", partial(self.form.subject.write, {"painted": None, "erased": None}, False)
        )
        self._painting = beside(self.clear, None)
        self.add(self._painting, self.notes)

    def outline(self) -> Hashable:
        return self._source(), self._names(), self._labels(), tuple(self.subject(Input, self.keys).unknown())

    def refresh(self) -> None:
        super().refresh()
        data, settings = self.bench.link.data, self.node.settings
        self.source.show_value(self._source())
        sides = zip(data.rows, ("training", "validation", "test"), strict=True)
        parts = [f"{rows:,} {side}" for rows, side in sides if rows]
        self.rows.setText(" · ".join(parts + [f"{count(len(data.notes), 'note')} below"] * bool(data.notes)))
        self.notes.say("\n".join(f"• {note}" for note in data.notes[:40]))
        self._painting.setVisible(bool(settings.get("painted") or settings.get("erased")))

    def _source(self) -> str:
        return str(self.node.settings.get("source", Input().source))

    def _labels(self) -> tuple[str, ...]:
        """The columns that could be the target or the group."""
        encoder = self.bench.link.data.encoder
        pixels = set(encoder.pixels.columns) if encoder and encoder.pixels else ()
        labels = tuple(name for name in encoder.layout if name not in pixels) if encoder else ()
        return labels if len(labels) <= MOST_LISTED else ()

    def _names(self) -> tuple[str, ...]:
        """Those that apply to the source, any other that is set, and any that a problem names."""
        encoder, builtin = self.bench.link.data.encoder, BUILTIN.get(self._source())
        if builtin:
            applying = set(builtin.settings)
        else:
            applying = {"target", "group", "task", "test_source", *_SPLIT}
            applying |= {"size", "color"} if encoder and encoder.pixels else set()
        problems, written = " ".join(p.message for p in self.document.problems(self.key)), self.node.settings

        def shown(name: str) -> bool:
            if f'"{name}"' in problems:
                return True
            relevant = name not in (*_IN_PREVIEW, "source") and (name in applying or name not in ("samples", "noise"))
            default = describe(Input)[name].default
            return relevant and (name in applying or written.get(name, default) != default)

        return tuple(filter(shown, dict.fromkeys((*_ORDER, *describe(Input)))))

    def _editors(self) -> dict[str, Editor]:
        infos, names, labels = describe(Input), self._names(), [(name, name) for name in self._labels()]
        editors: dict[str, Editor] = {name: Entry(infos[name], "auto") for name in ("classes", "size") if name in names}
        if labels and "target" in names:
            editors["target"] = _Target(labels, self.bench)
        if labels and "group" in names:
            editors["group"] = Choice([("none", None), *labels])
        if "test_source" in names:
            editors["test_source"] = Entry(infos["test_source"], "none", ("folder-open-outline", self._choose_test))
            editors["test_source"].wide = True
        return editors

    def _choose_source(self, source: str | int) -> None:
        self.source.show_value(self._source())
        if isinstance(source, str):
            settings = self.node.settings
            self.document.set_settings(self.keys, changes_to(settings, for_source(settings, source)))
        else:
            opening.browse(self.bench, folder=source == _FOLDER, in_place=True)

    def _choose_test(self) -> None:
        write = self.form.subject.write
        if path := opening.ask_path(self.bench, "Choose the test data", folder=Path(self._source()).is_dir()):
            write({"test_source": str(path)}, False)


class _Target(Choice):
    """Where the settings name no target, shows the one that the data itself gives."""

    def __init__(self, options: list[tuple[str, str]], bench: Workbench) -> None:
        super().__init__(options)
        self._link = bench.link

    def show_value(self, value: Any) -> None:
        encoder = self._link.data.encoder
        super().show_value(value or (encoder.outputs[0].name if encoder and len(encoder.outputs) == 1 else None))
