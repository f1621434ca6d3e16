"""The sets of grey images that the retina and the camera look at."""

import hashlib
import os
from collections.abc import Sequence
from functools import cached_property, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from smc_envs.core.checks import one_of
from smc_envs.vision.photos import count_pixels, find_photos, read_grey

_PHOTOS = {
    "train": "astronaut.png camera.png rocket.jpg grass.png brick.png coins.png flower.jpg".split(),
    "test": "chelsea.png coffee.png gravel.png china.jpg".split(),
}
_SCIKIT_LEARN_PHOTOS = {"flower.jpg", "china.jpg"}
_NOISE_SCENES, _NOISE_SIDE = 100, 1024
_TEST_SHARE = 0.25

Picture = tuple[str, np.ndarray]  # a name, and uint8 [row, column]


class Scenes:
    """Images in one flat buffer, shared by all lanes and envs.

    Each is extended to the right and below by its own wrapped pixels, so that a view of side
    `view` is a plain rectangle wherever it starts.
    """

    def __init__(self, pictures: Sequence[Picture], view: int) -> None:
        for name, image in pictures:
            if min(image.shape) < view:
                height, width = image.shape
                raise ValueError(
                    f"{name}: too small at {width} x {height} pixels; "
                    f"this env needs at least {view} x {view}"
                )
        self.names = [name for name, _ in pictures]
        self.shapes = np.array([image.shape for _, image in pictures], np.int64)
        padded_shapes = self.shapes + view - 1
        self.strides = padded_shapes[:, 1]
        sizes = padded_shapes.prod(axis=1)
        self.starts = sizes.cumsum() - sizes
        _, stride_numbers = np.unique(self.strides, return_inverse=True)
        self.table = np.column_stack([self.shapes, self.starts, self.strides, stride_numbers])
        self.pixels = np.empty(sizes.sum(), np.uint8)
        for start, size, (_, image) in zip(self.starts, sizes, pictures, strict=True):
            self.pixels[start : start + size] = np.pad(image, (0, view - 1), "wrap").ravel()

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, scene: int) -> np.ndarray:
        """A read-only uint8 `[row, column]`."""
        (height, width), start, stride = self.shapes[scene], self.starts[scene], self.strides[scene]
        image = self.pixels[start : start + height * stride].reshape(height, stride)[:, :width]
        image.flags.writeable = False
        return image

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    @cached_property
    def digest(self) -> str:
        """A hash of the images' pixels, whatever their names and formats."""
        digests = "".join(_digest(self[scene]) for scene in range(len(self)))
        return hashlib.sha256(digests.encode()).hexdigest()


def scenes_name(scenes: str | os.PathLike[str]) -> str:
    """A built-in set's name, or an absolute path."""
    if not isinstance(scenes, str | os.PathLike) or scenes == "":
        raise ValueError(f"scenes must be 'photos', 'noise', an image or a folder; got {scenes!r}")
    return str(scenes if scenes in ("photos", "noise") else Path(scenes).expanduser().absolute())


def typed_scenes(text: str) -> str:
    """`scenes_name` for what a user typed, who may have meant a folder called `photos`."""
    name = text.removeprefix("builtin:")
    if name not in ("photos", "noise"):
        return scenes_name(text)
    if name == text and Path(text).exists():
        raise ValueError(
            f"scenes {text!r} is ambiguous: it names a built-in set and {Path(text).absolute()}; "
            f"write ./{text} for yours, or builtin:{text} for the built-in set"
        )
    return name


def load_scenes(scenes: str, split: str, view: int) -> Scenes:
    """`scenes` is as `scenes_name` gives it."""
    one_of("split", split, ["all", "train", "test"])
    if scenes == "photos":
        return _photo_scenes(split, view)
    if scenes == "noise":
        return _noise_scenes(split, view)
    path = Path(scenes)
    return _user_scenes(path, tuple(map(_stamped, find_photos(path))), split, view)


@lru_cache(maxsize=8)
def _photo_scenes(split: str, view: int) -> Scenes:
    names = _PHOTOS["train"] + _PHOTOS["test"] if split == "all" else _PHOTOS[split]
    return Scenes([(Path(name).stem, read_grey(_installed_photo(name))) for name in names], view)


def _installed_photo(name: str) -> Path:
    # Found without importing either package, which would take a second.
    package, folder = (
        ("sklearn", "datasets/images") if name in _SCIKIT_LEARN_PHOTOS else ("skimage", "data")
    )
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"scenes='photos' reads {name} from the package {package}")
    installed = Path(spec.origin).parent
    moved = installed.with_name(f"_{package}2") / folder / name  # scikit-image, from 0.27 on
    return moved if moved.exists() else installed / folder / name


@lru_cache(maxsize=2)
def _noise_scenes(split: str, view: int) -> Scenes:
    pictures = []
    for seed in range(_NOISE_SCENES)[_share(_NOISE_SCENES, split)]:
        words = np.random.PCG64(seed).random_raw(_NOISE_SIDE**2 // 8).astype("<u8", copy=False)
        pictures.append((f"noise {seed}", words.view(np.uint8).reshape(_NOISE_SIDE, -1)))
    return Scenes(pictures, view)


def _stamped(file: Path) -> tuple[Path, int, int]:
    """Size and time join the cache's key, so that an edited file is read again."""
    if not file.exists():
        raise ValueError(f"{file}: a link to a file that does not exist")
    status = file.stat()
    return file, status.st_size, status.st_mtime_ns


@lru_cache(maxsize=2)
def _user_scenes(
    path: Path, files: tuple[tuple[Path, int, int], ...], split: str, view: int
) -> Scenes:
    from tqdm import tqdm  # built-in scenes start sooner without it

    _require_memory(path, sum(count_pixels(file) for file, _, _ in files))
    # Ordered by content: names cannot move an image between splits, nor copies put it in both.
    by_content: dict[str, Picture] = {}
    for file, _, _ in tqdm(files, "Reading scenes", unit="image", delay=1, leave=False):
        image = read_grey(file)
        by_content.setdefault(_digest(image), (str(file), image))
    if split != "all" and len(by_content) < 2:
        raise ValueError(
            f"{path}: split={split!r} needs two or more different images, and there is one; "
            "add images or use split='all'"
        )
    pictures = [by_content[digest] for digest in sorted(by_content)]
    return Scenes(pictures[_share(len(pictures), split)], view)


def _require_memory(path: Path, pixels: int) -> None:
    import psutil

    needed, memory = 2 * pixels, psutil.virtual_memory().total
    if needed > memory:
        raise ValueError(
            f"{path}: its {pixels:,} pixels need {needed / 2**30:.1f} GiB to load, and this "
            f"machine has {memory / 2**30:.1f} GiB; use fewer or smaller images"
        )


def _share(count: int, split: str) -> slice:
    boundary = count - max(1, int(count * _TEST_SHARE))
    return {"all": slice(None), "train": slice(boundary), "test": slice(boundary, None)}[split]


def _digest(image: np.ndarray) -> str:
    return hashlib.sha256(str(image.shape).encode() + image.tobytes()).hexdigest()
