import numpy as np
import pytest
from PIL import Image

from dynavid_core.pictures import read_image, read_mask
from support.motion import square_flow, texture

MARKED = square_flow()[1][0] * np.uint8(255)


def test_a_photo_is_turned_by_its_exif_tag(tmp_path):
    picture, exif = texture(40, 24), Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(picture).save(tmp_path / "photo.png", exif=exif)
    np.testing.assert_array_equal(read_image(tmp_path / "photo.png"), np.rot90(picture, -1))


@pytest.mark.parametrize(
    "levels",
    [
        pytest.param(MARKED, id="white on black"),
        pytest.param(MARKED * np.uint16(257), id="16 bits"),
        pytest.param(np.dstack([MARKED] * 3 + [MARKED | 255]), id="opaque"),
        pytest.param(np.dstack([texture(96, 64), MARKED]), id="cut-out"),
        pytest.param(np.dstack([texture(96, 64), ~MARKED]), id="mask editor"),
    ],
)
def test_a_mask_is_the_same_however_it_was_saved(tmp_path, levels):
    Image.fromarray(levels).save(tmp_path / "mask.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "mask.png"), MARKED / 255)
