import shutil
import struct
import zlib
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from scipy.stats import chisquare
from skimage.data import camera

from support import CEILING, RETINA, noise_image, truth_of, write_image

GREY = noise_image(0)
PHOTO = Image.fromarray(GREY)
DEEP = GREY.astype(np.uint16) * 257


def scenes(path, split="all"):
    return truth_of(RETINA, scenes=path, split=split).scenes


def digests(loaded):
    return [loaded[index].tobytes() for index in range(len(loaded))]


def test_the_photos_split_by_image():
    assert (
        scenes("photos", "train").names
        == "astronaut camera rocket grass brick coins flower".split()
    )
    assert scenes("photos", "test").names == "chelsea coffee gravel china".split()
    assert np.array_equal(scenes("photos")[1], camera())


def test_noise_scenes_are_uniform_and_split_apart():
    train, test = scenes("noise", "train"), scenes("noise", "test")
    assert (len(train), len(test), test[0].shape) == (75, 25, (1024, 1024))
    assert not set(digests(train)) & set(digests(test))
    assert chisquare(np.bincount(test[0].ravel())).pvalue > 0.001


def exif_turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return PHOTO.transpose(Image.Transpose.ROTATE_90), {"exif": exif}


FORMS = {
    **{f"grey.{suffix}": (PHOTO, {}) for suffix in ("png", "PNG", "tif", "bmp", "gif", "pgm")},
    "lossless.webp": (PHOTO, {"lossless": True}),
    "photo d'été 1.png": (PHOTO.convert("RGB"), {}),
    "alpha.png": (PHOTO.convert("RGBA"), {}),
    "grey alpha.png": (PHOTO.convert("LA"), {}),
    "palette.png": (PHOTO.convert("P"), {"transparency": bytes([255] * 255 + [254])}),
    "cmyk.tiff": (PHOTO.convert("CMYK"), {}),
    **{f"deep.{suffix}": (Image.fromarray(DEEP), {}) for suffix in ("png", "tif", "pgm")},
    "big endian.tif": (Image.frombytes("I;16B", PHOTO.size, DEEP.astype(">u2").tobytes()), {}),
    "unit float.tif": (Image.fromarray(GREY / np.float32(255)), {}),
    "byte float.tif": (PHOTO.convert("F"), {}),
    "integer.tif": (PHOTO.convert("I"), {}),
    "turned.png": exif_turned(),
    "turned.tif": exif_turned(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_lossless_form_gives_the_same_scene(name):
    image, options = FORMS[name]
    image.save(name, **options)
    assert np.array_equal(scenes(".")[0], GREY)


def test_a_turned_cmyk_jpeg_comes_upright():
    image, options = exif_turned()
    image.convert("CMYK").save("photo.JPG", quality=100, **options)
    assert abs(scenes("photo.JPG")[0].astype(int) - GREY).max() <= 3


def test_a_messy_folder_gives_its_photos():
    for seed, name in enumerate(["a/one.png", "a/b/Two.BMP", "three é.tif"]):
        write_image(f"album/{name}", noise_image(seed, (40 + seed, 90 - seed)))
    for stray in [".DS_Store", "._one.png", "notes.txt", "Thumbs.db", ".cache/broken.png"]:
        Path("album", stray).parent.mkdir(exist_ok=True)
        Path("album", stray).write_text("stray")
    for link in ("album/a/up", "album/a/b/up"):
        Path(link).symlink_to(Path("album").absolute())
    assert sorted(scenes(Path("album")).shapes.tolist()) == [[40, 90], [41, 89], [42, 88]]


def test_the_split_goes_by_content_and_never_shares_an_image():
    for seed in range(8):
        write_image(f"first/{seed}.png", noise_image(seed))
        write_image(f"second/{9 - seed}.bmp", noise_image(seed))
        write_image(f"second/copies/{seed}.png", noise_image(seed))
    train, test = scenes("first", "train"), scenes("first", "test")
    assert (len(train), len(test)) == (6, 2)
    assert not set(digests(train)) & set(digests(test))
    assert scenes("second", "test").digest == test.digest != train.digest


def test_envs_share_one_copy_until_a_file_changes():
    write_image("album/a.png", GREY)
    first = scenes("album")
    assert gym.make_vec(RETINA, 3, scenes="album").truth.scenes is first
    write_image("album/a.png", noise_image(1, (50, 50)))
    assert scenes("album")[0].shape == (50, 50)


def giant_png(path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 13_000, 13_000, 8, 0, 0, 0, 0)
    chunks = [
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c))
        for c in (header, b"IDAT")
    ]
    Path(path).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))


def cut_short(path):
    PHOTO.save(path)
    Path(path).write_bytes(Path(path).read_bytes()[:900])


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("text.png", lambda path: Path(path).write_text("hello"), "corrupt"),
        ("cut.jpg", cut_short, "truncated"),
        ("tiny.png", lambda path: write_image(path, GREY[:8]), "too small"),
        ("phone.HEIC", lambda path: Path(path).write_bytes(b"x"), "unsupported photo format"),
        ("giant.png", giant_png, "larger than the limit"),
        ("signed.tif", lambda path: write_image(path, GREY - np.float32(99)), "scale them"),
        ("link.png", lambda path: Path(path).symlink_to("gone.png"), "does not exist"),
    ],
)
@pytest.mark.parametrize("env_id", [RETINA, CEILING])
def test_a_bad_image_is_named_with_its_cause(env_id, name, write, cause):
    write_image("album/good.png", noise_image(1))
    write(f"album/{name}")
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        gym.make(env_id, scenes="album")


def test_an_empty_folder_and_an_impossible_split_are_refused():
    Path("album").mkdir()
    with pytest.raises(ValueError, match="album holds no images"):
        scenes("album")
    shutil.copy(write_image("album/a.png", GREY), "album/b.png")
    with pytest.raises(ValueError, match=r"album.*two or more different images"):
        scenes("album", "test")
