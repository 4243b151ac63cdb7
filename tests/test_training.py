"""The generator still feeds the network that the package runs."""

import numpy as np
import pytest

from sklearn_traffic.forecasting._default._evidence import Description
from sklearn_traffic.forecasting._default._network import predict_quantiles
from training.examples import LESSONS, draw_examples


@pytest.mark.parametrize("lesson", LESSONS)
def test_the_shipped_weights_are_calibrated_on_new_links_of_each_lesson(lesson):
    examples = draw_examples(2027, lesson, 25)
    inputs = Description._make(
        examples[name] if name == "known" else examples[name].astype(np.float32)
        for name in Description._fields
    )
    scores = (predict_quantiles(inputs) - inputs.centre[:, None]) / inputs.unit[:, None]
    low, high = scores[:, [9, -10]].T  # The 5% and 95% points.
    actual = examples["actual"]
    held = ((low <= actual) | (actual <= examples["floor"])) & (actual <= high)
    assert 0.8 < held.mean() < 0.98


def test_a_seed_fixes_the_examples():
    first, second = (draw_examples(1, "traffic", 3) for _ in range(2))
    for name, values in first.items():
        np.testing.assert_array_equal(values, second[name])
