"""Finds image files, and reads them as 8-bit grey."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

MAX_PIXELS = 160_000_000

_BITS_PER_SAMPLE, _PHOTOMETRIC, _WHITE_IS_ZERO = 258, 262, 0  # from the TIFF standard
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


def count_pixels(path: Path) -> int:
    with _opened(path) as image:
        return image.width * image.height


def read_grey(path: Path) -> np.ndarray:
    """uint8 `[row, column]`, upright, and laid on white. An animation gives its first frame."""
    with _opened(path) as image:
        has_16_bits = re.search(r";16[BLN]|\b65535\b", str([tile[3] for tile in image.tile]))
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith(("I", "F")):  # Pillow's own conversion clips these
            values = np.asarray(image, np.float32)
            is_clear = values == image.info.get("transparency", np.nan)
            return _flattened(_deep_levels(image, values), np.where(is_clear, 0, 255))
        if has_16_bits:  # in colour, of which Pillow keeps the high bytes
            _require_16_bits(256 * int(np.max(image.convert("RGB"))) + 255)
        if not image.has_transparency_data:
            colour = image if image.mode in ("L", "RGB") else image.convert("RGBA")
            return np.asarray(colour.convert("L"))
        return _flattened(*map(np.asarray, image.convert("RGBA").convert("LA").split()))


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Whatever goes wrong with the image becomes a `ValueError` with its name and the cause."""
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            # Given a name, Pillow maps an uncompressed TIFF into memory and garbles a turned one.
            path.open("rb") as file,
            Image.open(file, formats=_FORMATS) as image,
        ):
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise ValueError(f"{path}: larger than the limit of {MAX_PIXELS:,} pixels") from None
    except Image.UnidentifiedImageError:
        raise ValueError(f"{path}: {_why_unidentified(path)}") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise ValueError(f"{path}: cannot read this image: {error}") from error


def _why_unidentified(path: Path) -> str:
    from PIL.TiffImagePlugin import TiffImageFile

    try:
        TiffImageFile(path).close()
    except (OSError, SyntaxError, ValueError) as error:
        if "unknown pixel mode" in str(error):
            return (
                "a TIFF with an unsupported kind of pixel, such as 64-bit floats (float64); "
                "save it as 8-bit or 16-bit integers, or as grey 32-bit floats"
            )
    return f"corrupt, or not a {_FORMAT_NAMES} image"


def _flattened(grey: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """On white, or on black if white would leave nothing to see."""
    image, mask = Image.fromarray(grey), Image.fromarray(alpha.astype(np.uint8))
    background = 0 if grey[alpha > 0].min(initial=255) == 255 else 255
    return np.asarray(Image.composite(image, Image.new("L", image.size, background), mask))


def _deep_levels(image: Image.Image, values: np.ndarray) -> np.ndarray:
    tags = getattr(image, "tag_v2", {})
    white = 4095 if tags.get(_BITS_PER_SAMPLE) == (12,) else _white(image, values)
    if white == 65535 and (values % 257).any():  # multiples of 257 lose nothing in 8 bits
        _require_16_bits(values.max())
    levels = np.rint(values * (255 / white)).astype(np.uint8)
    return 255 - levels if tags.get(_PHOTOMETRIC) == _WHITE_IS_ZERO else levels


def _white(image: Image.Image, values: np.ndarray) -> int:
    """The value of white. 32-bit files do not state it, so it has to show in their values."""
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        return 65535
    low, high = values.min(), values.max()
    for white in (1, 255, 65535):
        if low >= 0 and white / 16 < high <= white * 1.001:
            return white
    raise ValueError(f"its values run from {low} to {high}; scale them to 0..1, 0..255 or 0..65535")


def _require_16_bits(brightest: float) -> None:
    """Cameras put 10 to 14 bits into such files, and a guess at how many would often be wrong."""
    if brightest < 2**14:
        raise ValueError(
            f"its values use only {int(brightest).bit_length()} of 16 bits, so few grey levels "
            "would be left; scale them to 0..65535, or save the image with 8 bits"
        )


def _refuse_folder(error: OSError) -> None:
    raise ValueError(f"{error.filename}: cannot read this folder: {error.strerror}")
