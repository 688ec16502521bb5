import numpy as np
import pytest

from course_kit import assert_agree
from lecture_lib import Estimate


def test_the_bound_is_four_combined_errors():
    assert_agree(Estimate(0.0, 3.0), Estimate(19.9, 4.0))
    with pytest.raises(AssertionError, match="disagree"):
        assert_agree(Estimate(0.0, 3.0), Estimate(20.1, 4.0))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (Estimate(np.array([1.0, 2.0]), np.array([0.1, 0.1])), [1.0, 2.5]),
        (Estimate(np.nan, 1.0), 0.0),
        (Estimate(0.0, np.inf), 5.0),
        (1.0, np.inf),
        (1.0, 1.000001),
        (np.ones((2, 1)), np.ones(2)),
    ],
)
def test_disagreeing_or_nonfinite_values_raise(first, second):
    with pytest.raises(AssertionError):
        assert_agree(first, second)
