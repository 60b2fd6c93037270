import numpy as np
import pytest

from harness.spec import Case
from harness.training.metadata import Metadata, metadata_of
from harness.training.plot import draw, picture_file
from harness.training.run import Score, Trained
from harness.workloads.network.data import initial_params


def trained(truth, predicted):
    params = [(np.zeros((2, 1)), np.zeros(1))]
    score = Score(np.array(truth), np.array(predicted))
    return Trained(params, {0: 0.9, 1: 0.5, 10: 0.2}, 0.1, 0.2, score, None)


def case_of(X, outputs=1):
    return Case("train", {"params": initial_params((X.shape[1], outputs), "float64"), "X": X}, "")


def right_half(case, like):
    return (case.arguments["X"][:, :1] > 0).astype(float), 0.1


def test_the_boundary_covers_the_data_in_the_users_units():
    X = np.array([[-1.0, 0.0], [1.0, 1.0]])
    units = np.array([100, 0]), np.array([10, 1])
    metadata = Metadata(("a", "b"), ("no", "yes"), *units, "tanh", "sigmoid")
    figure = draw("title", trained([0, 1], [0, 1]), case_of(X), metadata, right_half)
    boundary, losses = figure.axes
    (image,) = boundary.images
    regions = np.asarray(image.get_array())
    left, right = (np.unique(half.reshape(-1, 4), axis=0) for half in np.hsplit(regions, 2))
    assert len(left) == len(right) == 1 and (left != right).any()
    assert image.get_extent() == pytest.approx([85, 115, -0.5, 1.5])
    assert sorted(boundary.collections[0].get_offsets().tolist()) == [[90, 0], [110, 1]]
    assert losses.lines[0].get_xydata().tolist() == [[0, 0.9], [1, 0.5], [10, 0.2]]
    assert picture_file(figure, "png").startswith(b"\x89PNG")


def test_an_outlier_does_not_make_the_grid_huge():
    case = case_of(np.array([[0.0, 0.0], [1e6, 1e6]]))
    figure = draw("title", trained([0, 1], [0, 1]), case, metadata_of(None, case), right_half)
    assert max(figure.axes[0].images[0].get_array().shape) <= 1001


@pytest.mark.parametrize(("features", "classes"), [(1, 3), (3, 3), (3, 50)])
def test_other_widths_get_a_confusion_matrix_with_the_truth_in_rows(features, classes):
    case = case_of(np.zeros((4, features)), classes)
    figure = draw(
        "title", trained([0, 0, 1, 2], [0, 2, 1, 2]), case, metadata_of(None, case), right_half
    )
    assert figure.axes[0].images[0].get_array()[:3, :3].tolist() == [
        [1, 0, 1],
        [0, 1, 0],
        [0, 0, 1],
    ]
    assert "75.00%" in figure.axes[0].get_title()
