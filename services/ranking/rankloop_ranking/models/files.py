"""Finding a model's data files, in a folder or on the hub, and taking their digest."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from rankloop_ranking.models.architecture import read_architecture
from rankloop_ranking.models.interface import Pin, Unloadable

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

# Nothing else is downloaded or read. Pins hold a digest of these, so a change here breaks them.
DATA_FILES = [
    "config.json",
    "config_sentence_transformers.json",
    "model.safetensors",
    "modules.json",
    "sentence_bert_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "[0-9]_*/config.json",
    "[0-9]_*/model.safetensors",
]
HUB_SOURCE = re.compile(r"(?P<id>\w[\w.-]*(/\w[\w.-]*)?)(@(?P<revision>\w[\w.-]*))?", re.ASCII)

Stamp = tuple[tuple[str, int, int], ...]


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    pin: Pin
    stamp: Stamp
    """As it was before the digest was taken."""


def is_folder(source: str) -> bool:
    return Path(source).is_absolute()


def is_allowed(source: str, allowed: Iterable[str]) -> bool:
    """Whether a source that a user gave is inside an allowed folder, or an allowed hub id."""
    if is_folder(source) and "\0" not in source:
        real = Path(os.path.realpath(source))
        return any(real.is_relative_to(Path(it).resolve()) for it in allowed if is_folder(it))
    hub = HUB_SOURCE.fullmatch(source)
    return hub is not None and any(
        fnmatchcase(source, it) or fnmatchcase(hub["id"], it) for it in allowed
    )


def stamp_of(folder: Path) -> Stamp:
    """Something cheap that changes whenever the data files do."""
    try:
        stats = {path: path.stat() for pattern in DATA_FILES for path in folder.glob(pattern)}
    except OSError as error:
        raise Unloadable(f"its folder can't be read ({error.strerror})") from error
    return tuple(
        sorted(
            (path.relative_to(folder).as_posix(), stat.st_size, stat.st_ctime_ns)
            for path, stat in stats.items()
        )
    )


def find_files(source: str, model_dir: Path | None) -> ModelFiles:
    """The files of a source. The hub is asked only for what isn't on this machine."""
    if is_folder(source):
        folder = Path(source)
        if not folder.is_dir():
            raise Unloadable("there is no such folder")
    else:
        folder = _cached(source, model_dir) or _fetch_missing(source, model_dir)
        source = f"{source.partition('@')[0]}@{folder.name}"
    stamp = stamp_of(folder)
    digest = hashlib.sha256()
    for name, _, _ in stamp:
        with (folder / name).open("rb") as file:
            digest.update(name.encode() + hashlib.file_digest(file, "sha256").digest())
    return ModelFiles(folder, Pin(source, digest.hexdigest()), stamp)


def download(source: str, to: Path | None) -> Path:
    """Bring a hub model up to date in `to`, or else in the hub client's own cache."""
    from huggingface_hub import snapshot_download

    repo, revision = _parse(source)
    try:
        # The config comes first, so that no weights are fetched for a model that can't run.
        folder = Path(
            snapshot_download(repo, revision=revision, cache_dir=to, allow_patterns="config.json")
        )
        read_architecture(folder)
        snapshot_download(repo, revision=folder.name, cache_dir=to, allow_patterns=DATA_FILES)
    except Unloadable:
        raise
    except Exception as error:  # The client's errors share no class, and their text has URLs.
        raise Unloadable(
            f"it couldn't be downloaded from the hub ({type(error).__name__}). Check its name and "
            "the network, or use `rankloop models pull`"
        ) from error
    return folder


def _cached(source: str, model_dir: Path | None) -> Path | None:
    from huggingface_hub import get_cached_repo_tree, snapshot_download
    from huggingface_hub.errors import CachedRepoTreeNotFoundError, LocalEntryNotFoundError

    repo, revision = _parse(source)
    with suppress(CachedRepoTreeNotFoundError, LocalEntryNotFoundError):
        # Without the listing, a part that another program left would pass for the whole model.
        get_cached_repo_tree(repo, revision=revision, cache_dir=model_dir)
        return Path(
            snapshot_download(
                repo,
                revision=revision,
                cache_dir=model_dir,
                allow_patterns=DATA_FILES,
                local_files_only=True,
            )
        )
    return None


def _fetch_missing(source: str, model_dir: Path | None) -> Path:
    if model_dir:
        raise Unloadable("it isn't in RANKLOOP_MODEL_DIR. Add it with `rankloop models pull`")
    return download(source, None)


def _parse(source: str) -> tuple[str, str | None]:
    hub = HUB_SOURCE.fullmatch(source)
    if not hub:
        raise Unloadable("its source is neither a hub id nor a folder's absolute path")
    return hub["id"], hub["revision"]
