import shutil
import struct
import zlib
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import pytest
import tifffile
from PIL import Image
from scipy.stats import chisquare
from skimage import data

from smc_envs.vision.scenes import typed_scenes
from support import CEILING, RETINA, noise_image, truth_of, write_image

GREY = noise_image(0)
PHOTO = Image.fromarray(GREY)
DEEP = GREY.astype(np.uint16) * 257
COLOUR = np.dstack([DEEP] * 3)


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
    photos = scenes("photos")
    for scene, name in enumerate(photos.names):
        if name not in ("flower", "china"):
            assert np.array_equal(
                photos[scene], Image.fromarray(getattr(data, name)()).convert("L")
            )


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


def twelve_bit_tiff(path):
    bits = np.unpackbits((DEEP >> 4).astype(">u2").view(np.uint8)).reshape(-1, 16)[:, 4:]
    pixels, (height, width) = np.packbits(bits).tobytes(), GREY.shape
    tags = {256: width, 257: height, 258: 12, 262: 1, 273: 8, 278: height, 279: len(pixels)}
    entries = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    header = struct.pack("<2sHI", b"II", 42, 8 + len(pixels))
    Path(path).write_bytes(header + pixels + struct.pack("<H", len(tags)) + entries + bytes(4))


@pytest.mark.parametrize(
    "write",
    [
        twelve_bit_tiff,
        lambda path: tifffile.imwrite(path, COLOUR),
        lambda path: tifffile.imwrite(path, ~GREY, photometric="miniswhite"),
        lambda path: tifffile.imwrite(path, ~DEEP, photometric="miniswhite"),
        lambda path: tifffile.imwrite(path, ~GREY / np.float32(255), photometric="miniswhite"),
    ],
)
def test_a_tiff_is_read_as_its_tags_say(write):
    write("photo.tif")
    assert np.array_equal(scenes("photo.tif")[0], GREY)


def test_a_dark_image_that_loses_nothing_in_eight_bits_is_read():
    assert np.array_equal(scenes(write_image("dark.png", DEEP // 257 // 8 * 257))[0], GREY // 8)


@pytest.mark.parametrize(("ink", "expected"), [(0, ~GREY), (255, GREY)], ids=["black", "white"])
@pytest.mark.parametrize("channels", [1, 3])
def test_ink_on_a_transparent_ground_shows(ink, expected, channels):
    write_image("ink.png", np.dstack([np.full_like(GREY, ink)] * channels + [GREY]))
    assert np.array_equal(scenes("ink.png")[0], expected)


@pytest.mark.parametrize("image", [PHOTO, PHOTO.convert("P"), Image.fromarray(DEEP)])
def test_a_transparent_colour_becomes_white(image):
    image.save("keyed.png", transparency=0)
    assert np.array_equal(scenes("keyed.png")[0], np.where(GREY == 0, 255, GREY))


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


def empty_png(path, side=13_000):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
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
        ("giant.png", empty_png, "larger than the limit"),
        ("signed.tif", lambda path: write_image(path, GREY - np.float32(99)), "scale them"),
        ("ten.png", lambda path: write_image(path, DEEP >> 6), "only 10 of 16 bits"),
        ("fourteen.tif", lambda path: write_image(path, DEEP >> 2), "only 14 of 16 bits"),
        ("wide.tif", lambda path: write_image(path, np.int32(DEEP >> 2)), "only 14 of 16 bits"),
        ("colour.tif", lambda path: tifffile.imwrite(path, COLOUR >> 4), "only 12 of 16 bits"),
        ("double.tif", lambda path: tifffile.imwrite(path, GREY / 255), "64-bit floats"),
        ("half.tif", lambda path: tifffile.imwrite(path, np.float16(GREY)), "kind of pixel"),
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


def test_a_folder_too_large_for_memory_is_refused_before_it_is_decoded():
    Path("album").mkdir()
    for number in range(psutil.virtual_memory().total // 12_000**2):
        empty_png(f"album/{number}.png", 12_000)
    with pytest.raises(ValueError, match="GiB to load"):
        scenes("album")


@pytest.mark.parametrize("name", ["photos", "noise"])
def test_a_typed_name_that_is_also_a_folder_is_ambiguous(name):
    assert typed_scenes(name) == name
    write_image(f"{name}/a.png", GREY)
    with pytest.raises(ValueError, match=f"ambiguous.*./{name}.*builtin:{name}"):
        typed_scenes(name)
    assert typed_scenes(f"builtin:{name}") == name
    assert len(scenes(typed_scenes(f"./{name}"))) == len(scenes(Path(name))) == 1
    assert len(truth_of(RETINA).scenes) == 11
