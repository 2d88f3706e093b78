"""The bundled train artwork, checked from its files alone."""

from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import tomli
from PIL import Image

TRAINS = Path(__file__).resolve().parents[1] / "stimuli" / "trains"
MANIFEST = tomli.loads((TRAINS / "manifest.toml").read_text(encoding="utf-8"))
FEATURES = MANIFEST["features"]
FORMS = ("a", "b", "novel")
SIZES = {f[form]: f["size"] for f in FEATURES.values() for form in FORMS}
SIZES |= {MANIFEST["backdrop"]["picture"]: MANIFEST["backdrop"]["size"]}
SIZES |= {"star.png": [4, 4]}
PAIRS = [(f[x], f[y]) for f in FEATURES.values() for x, y in combinations(FORMS, 2)]

# Linear RGB as seen with full colour vision and, approximately, by red-green dichromats.
VISION = {
    "typical": np.eye(3),
    "protanopia": np.array([[0.11, 0.89, 0], [0.11, 0.89, 0], [0, 0, 1]]),
    "deuteranopia": np.array([[0.29, 0.71, 0], [0.29, 0.71, 0], [-0.02, 0.02, 1]]),
}


def rgba(name):
    with Image.open(TRAINS / name) as image:
        assert image.mode == "RGBA"
        return np.asarray(image) / 255


def silhouette(name):
    return rgba(name)[..., 3] > 0.5


def mean_colour(name, vision):
    linear = rgba(name)[silhouette(name), :3] ** 2.2
    return 255 * ((linear @ VISION[vision].T).clip(0, 1) ** (1 / 2.2)).mean(axis=0)


def test_seven_features_have_three_pictures_each():
    assert list(FEATURES) == ["smoke_stack", "cab", "wheels", "car_1", "car_2", "car_3", "flag"]
    assert len({(TRAINS / f[form]).read_bytes() for f in FEATURES.values() for form in FORMS}) == 21


@pytest.mark.parametrize("name", SIZES)
def test_picture_and_its_source_have_the_manifests_proportions(name):
    width, height = SIZES[name]
    alpha = rgba(name)[..., 3]
    assert alpha.shape == (round(80 * height), round(80 * width))
    source = ElementTree.parse((TRAINS / "svg" / name).with_suffix(".svg")).getroot()
    _, _, source_width, source_height = map(float, source.attrib["viewBox"].split())
    assert source_width / source_height == pytest.approx(width / height)


@pytest.mark.parametrize("name", SIZES)
def test_no_drawing_is_cut_off_by_its_canvas(name):
    alpha = rgba(name)[..., 3]
    assert max(alpha[[0, -1]].max(), alpha[:, [0, -1]].max()) < 0.9


def test_calibration_target_is_80_pixels_square():
    assert rgba("target.png").shape == (80, 80, 4)


def test_pictures_fit_their_aois_and_aois_keep_apart():
    for feature in FEATURES.values():
        assert np.less_equal(feature["size"], feature["aoi"]).all()
    for one, other in combinations(FEATURES.values(), 2):
        distance = np.abs(np.subtract(one["centre"], other["centre"]))
        assert (distance - np.add(one["aoi"], other["aoi"]) / 2).max() >= 0.5


@pytest.mark.parametrize(("one", "other"), PAIRS)
def test_forms_differ_in_silhouette(one, other):
    first, second = silhouette(one), silhouette(other)
    assert (first & second).sum() / (first | second).sum() < 0.7


@pytest.mark.parametrize("vision", VISION)
@pytest.mark.parametrize(("one", "other"), PAIRS)
def test_forms_differ_in_mean_colour(one, other, vision):
    assert np.linalg.norm(mean_colour(one, vision) - mean_colour(other, vision)) > 40
