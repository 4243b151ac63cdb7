import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sklearn_traffic.operations._links import (
    check_rates,
    on_grid,
    rate_for,
    stamped_links,
)
from sklearn_traffic.records import Record


def test_links_share_one_grid_and_one_with_bad_values_fails_alone():
    stamps = pd.Timestamp("2025-01-01") + pd.to_timedelta([0, 10, 5, 10, 20, 25, 30], "min")
    columns = {"text": "down", ("a", 1): [1, 2, 3, 4, 5, 6, 7], "inf": np.inf, "empty": np.nan}
    links, step = stamped_links(pd.DataFrame(columns, stamps))
    assert (list(links), step) == (list(columns), pd.Timedelta("5min"))
    assert_array_equal(on_grid(links["a", 1]), [1, 3, 3, np.nan, 5, 6, 7])
    for link, reason in [("text", "numbers"), ("inf", "infinite"), ("empty", "no values")]:
        with pytest.raises(ValueError, match=reason):
            on_grid(links[link])


def test_a_name_comes_before_the_last_pattern_that_matches():
    rates = {"xe[1]": "1G", "*": "10G", "ET-*": "100G"}
    speeds = [
        rate_for(link, rates, Record(unit="bit/s"), "speed") for link in ("xe[1]", "ge-0", "et-0")
    ]
    assert speeds == [1e9, 1e10, 1e11]


@pytest.mark.parametrize("rate", ["500", "fast", 0, -1, float("nan"), None, {"a": "1000"}])
def test_a_rate_that_is_unclear_is_refused(rate):
    with pytest.raises(ValueError, match=r"speed"):
        check_rates(rate, "speed")
