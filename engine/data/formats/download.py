"""The public image sets, fetched into the user's cache when asked for and never otherwise."""

import os
import shutil
import tarfile
from collections.abc import Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from platformdirs import user_cache_path

from engine.data.builtin import BUILTIN
from engine.data.images.batches import CLASS_LIST
from engine.data.progress import Progress, silent
from engine.data.threads import Gauge, watched
from engine.data.words import some
from engine.errors import UserError
from engine.files import replacing


@dataclass(frozen=True)
class Remote:
    urls: tuple[str, ...]
    """Folders that hold the files, tried in turn."""
    files: Mapping[str, str]
    """Each file's published MD5 checksum."""
    members: tuple[str, ...] = ()
    """What to take out of an archive."""
    classes: tuple[str, ...] = ()


def _idx(*checksums: str) -> dict[str, str]:
    files = [f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k") for kind in ("images-idx3", "labels-idx1")]
    return dict(zip(files, checksums, strict=True))


REMOTES = {
    "mnist": Remote(
        ("https://ossci-datasets.s3.amazonaws.com/mnist/", "https://storage.googleapis.com/cvdf-datasets/mnist/"),
        _idx(
            "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "d53e105ee54ea40749a09fcbcd1e9432",
            "9fb629c4189551a2d022fa330f9573f3",
            "ec29112dd5afa0611ce80d1b7f02629c",
        ),
    ),
    "fashion_mnist": Remote(
        (
            "https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion/",
            "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        ),
        _idx(
            "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "25c81989df183df01b3e8a0aad5dffbe",
            "bef4ecab320f06d8554ea6380940ec79",
            "bb300cfdad3c16e7a12a480ee83cd310",
        ),
        classes=("T-shirt", "trouser", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot"),
    ),
    "cifar10": Remote(
        ("https://www.cs.toronto.edu/~kriz/",),
        {"cifar-10-binary.tar.gz": "c32a1d4ab5d03f1284b67883e8d87530"},
        members=(*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin", "batches.meta.txt"),
    ),
}


def folder(name: str) -> Path:
    cache = os.environ.get("GRADWIRE_DATASETS") or user_cache_path("gradwire", appauthor=False) / "datasets"
    return Path(cache) / name


def is_downloaded(name: str) -> bool:
    remote = REMOTES[name]
    return any(
        files and all((folder(name) / file).is_file() for file in files) for files in (remote.files, remote.members)
    )


def absent(name: str) -> str:
    return f"{BUILTIN[name].title} is not on this computer yet"


def local(name: str, progress: Progress = silent) -> Path:
    """The set's folder, ready to read. Files that the user put there count. This never goes online."""
    remote, place = REMOTES[name], folder(name)
    if not is_downloaded(name):
        raise UserError(f'{absent(name)}: press Download in the window, or run "gradwire download {name}".')
    if remote.classes and not (place / CLASS_LIST).exists():
        (place / CLASS_LIST).write_text("\n".join(remote.classes), "utf-8")
    if not all((place / member).is_file() for member in remote.members):
        _unpack(place / next(iter(remote.files)), remote.members, progress)
    return place


def download(name: str, progress: Progress | None = None) -> Path:
    """Fetch whatever is missing or damaged, check it, and give the set's folder."""
    import pooch
    import requests

    if name not in REMOTES:
        raise UserError(f'There is no data set "{name}" to download: there are {some(list(REMOTES))}.')
    progress = progress or silent
    remote, title = REMOTES[name], BUILTIN[name].title
    pooch.get_logger().setLevel("WARNING")
    for file, checksum in remote.files.items():
        for url in remote.urls:
            gauge, step = Gauge(), f"Downloading {title}: {file}"
            downloader = partial(_transfer, gauge)
            fetch = partial(pooch.retrieve, url + file, f"md5:{checksum}", file, folder(name), downloader=downloader)
            try:
                watched(fetch, step, progress, gauge)
                progress(step, 1.0)
                break
            except requests.RequestException:
                fault = "could not be downloaded"
            except ValueError:
                fault = "arrived with the wrong checksum and was discarded"
            except OSError as error:
                raise UserError(f"{title} cannot be saved in {folder(name)}: {error.strerror}.") from None
        else:
            by_hand = f"put {some(list(remote.files))} from {remote.urls[0]} in {folder(name)}"
            raise UserError(f"{title}'s {file} {fault}: try again, or {by_hand}.")
    return local(name, progress)


def _unpack(archive: Path, members: tuple[str, ...], progress: Progress) -> None:
    """Only the expected names are written, and each appears whole or not at all."""
    missing = set(members)
    try:
        with tarfile.open(archive, "r|gz") as tar:
            for entry in tar:
                name = entry.name.rpartition("/")[2]
                if name in missing and entry.isfile() and (content := tar.extractfile(entry)):
                    progress(f"Unpacking {archive.name}", 1 - len(missing) / len(members))
                    with replacing(archive.with_name(name)) as scratch, scratch.open("wb") as file:
                        shutil.copyfileobj(content, file)
                    missing.remove(name)
    except (tarfile.TarError, EOFError):
        pass
    if missing:
        raise UserError(f"{archive} is damaged: download it again.")


def _transfer(gauge: Gauge, url: str, path: str, _pooch: object) -> None:
    """In place of pooch's own downloader, which cannot be made to hang up."""
    import requests

    with requests.get(url, stream=True, timeout=15) as response, Path(path).open("wb") as file:
        response.raise_for_status()
        total = int(response.headers.get("content-length", 0))
        for chunk in response.iter_content(1 << 16):
            if gauge.cancelled:
                raise CancelledError
            file.write(chunk)
            gauge.share = min(1.0, file.tell() / total) if total else None
