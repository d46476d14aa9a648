import numpy as np
import pytest

from dynavid_core.clip import Clip
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.field import Flow


def test_a_flow_has_one_frame_more_than_fields_and_cannot_be_changed():
    flow = Flow(np.zeros((4, 6, 8, 2)), fps=12)
    assert flow.clip == Clip(8, 6, 5, 12)
    with pytest.raises(ValueError, match="read-only"):
        flow.vectors[0] = 1


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"vectors": np.zeros((4, 2, 6, 8))}, "height, width, 2"),
        ({"vectors": np.full((1, 2, 2, 2), np.nan)}, "NaN"),
        ({"vectors": np.zeros((1, 2, 2, 2)), "depth": np.ones((1, 2, 2))}, "depth has shape"),
    ],
)
def test_a_wrong_layout_is_refused(parts, cause):
    with pytest.raises(DynaVidError, match=cause):
        Flow(**parts)
