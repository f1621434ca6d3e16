"""Finds image files, and reads them as 8-bit grey."""

import os
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

MAX_PIXELS = 160_000_000

_FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM"]
_FORMAT_NAMES = "PNG, JPEG, TIFF, BMP, GIF, WebP or PGM"
_SUFFIXES = ".png .jpg .jpeg .jpe .jfif .tif .tiff .bmp .gif .webp .pgm .ppm .pbm .pnm".split()
# Photos too, so passing over them in silence would shrink the user's data set.
_UNSUPPORTED_SUFFIXES = (
    ".heic .heif .avif .jxl .jp2 .psd .exr .hdr .tga "
    ".raw .dng .cr2 .cr3 .nef .arw .orf .raf .rw2 .pef .srw"
).split()


def find_photos(path: Path) -> list[Path]:
    """The image at `path`, or those anywhere below it. Hidden and other files are passed over."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise ValueError(
            f"scenes must be 'photos', 'noise', an image or a folder; {path} does not exist"
        )
    files, visited = [], set()
    for parent, folders, names in os.walk(path, onerror=_refuse_folder, followlinks=True):
        if Path(parent).resolve() in visited:  # through a link
            folders.clear()
            continue
        visited.add(Path(parent).resolve())
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    for file in files:
        if file.suffix.lower() in _UNSUPPORTED_SUFFIXES:
            raise ValueError(f"{file}: unsupported photo format; convert it to {_FORMAT_NAMES}")
    photos = sorted(file for file in files if file.suffix.lower() in _SUFFIXES)
    if not photos:
        raise ValueError(f"{path} holds no images ({_FORMAT_NAMES})")
    return photos


def read_grey(path: Path) -> np.ndarray:
    """uint8 `[row, column]`, upright. Alpha is dropped; an animation gives its first frame."""
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            # Given a name, Pillow maps an uncompressed TIFF into memory and garbles a turned one.
            path.open("rb") as file,
            Image.open(file, formats=_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            ImageOps.exif_transpose(image, in_place=True)
            return _grey_levels(image)
    except Image.DecompressionBombError:
        raise ValueError(f"{path}: larger than the limit of {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise ValueError(f"{path}: corrupt, or not a {_FORMAT_NAMES} image") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise ValueError(f"{path}: cannot read this image: {error}") from error


def _grey_levels(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these
        values = np.asarray(image, np.float32)
        return np.rint(values * (255 / _white(image, values))).astype(np.uint8)
    colour = image if image.mode in ("L", "RGB") else image.convert("RGBA")
    return np.asarray(colour.convert("L"))


def _white(image: Image.Image, values: np.ndarray) -> int:
    """The value of white. 32-bit files do not state it, so it has to show in their values."""
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        return 65535
    low, high = values.min(), values.max()
    for white in (1, 255, 65535):
        if low >= 0 and white / 16 < high <= white * 1.001:
            return white
    raise ValueError(f"its values run from {low} to {high}; scale them to 0..1, 0..255 or 0..65535")


def _refuse_folder(error: OSError) -> None:
    raise ValueError(f"{error.filename}: cannot read this folder: {error.strerror}")
