import numpy as np
import pandas as pd
import pytest

from sklearn_traffic.records import records_of

pytestmark = pytest.mark.filterwarnings("error")
START = 1_710_374_400


def rows(seconds, *volumes):
    table = pd.DataFrame(dict(zip(["in", "out"], volumes, strict=False)), START + np.array(seconds))
    return table.to_csv(index_label="time")


@pytest.mark.parametrize("stamp", ["start", "end"])
@pytest.mark.parametrize(
    "lengths",
    [
        [300] * 3 + [60] * 10,
        [300] * 100 + [60] * 20,
        [60] * 100 + [300] * 100,
        [3600] * 30 + [300] * 60 + [3600] * 20,
        [300] * 20 + [600] + [300] * 20,
    ],
    ids=range(5),
)
def test_each_volume_is_over_its_own_interval(read, lengths, stamp):
    lengths = np.array(lengths)
    rates = np.random.default_rng(0).uniform(0.97e8, 1.03e8, len(lengths))
    seconds = lengths.cumsum() - lengths * (stamp == "start")
    frame = read(rows(seconds, rates * lengths / 8), unit="bytes")
    np.testing.assert_allclose(frame["in"], 1e8, rtol=0.03)
    assert (records_of(frame)["in"].stamp or "start") == stamp
    assert frame["in"].mean() == pytest.approx(np.average(rates, weights=lengths), rel=1e-3)


def test_a_lost_row_is_a_gap_and_does_not_halve_its_neighbour(read):
    seconds = np.delete(300 * np.arange(30), [7, 20, 21])
    frame = read(rows(seconds, np.full(27, 3.75e9)), unit="bytes")
    assert frame["in"].fillna(0).tolist() == [1e8 * (n not in (7, 20, 21)) for n in range(30)]


@pytest.mark.parametrize("counted", ["between the polls", "on time"])
def test_late_stamps_do_not_shake_the_rate(read, counted):
    seconds = 300 * np.arange(50) + np.random.default_rng(0).integers(0, 20, 50)
    lengths = (
        np.diff(seconds, prepend=0)[1:] if counted == "between the polls" else np.full(49, 300)
    )
    frame = read(rows(seconds[1:], 1.25e7 * lengths), unit="bytes")
    np.testing.assert_allclose(frame["in"][1:], 1e8)


@pytest.mark.parametrize("late", [0, 3])
def test_the_ports_of_one_bill_add_up(read, late):
    seconds = np.repeat(300 * np.arange(5), 2) + np.tile([0, late], 5)
    text = rows(seconds, np.tile([7.5e9, 0], 5), np.tile([2.25e10, 7.5e9], 5))
    assert read(text, unit="bytes").to_dict("list") == {"in": [2e8] * 5, "out": [8e8] * 5}


def test_rows_that_are_copies_count_once(read, found):
    frame = read(rows([0, 300, 600, 300, 600, 900], np.full(6, 3.75e9)), unit="bytes")
    assert frame["in"].tolist() == [1e8] * 4
    assert "2 rows that came twice" in found(frame)


def test_the_hour_that_comes_twice_is_not_added_up(read):
    stamps = pd.date_range("2024-10-27", periods=60, freq="5min", tz="Europe/Berlin")
    volumes = pd.Series(3.75e9 + np.arange(60) % 7, stamps.tz_localize(None), name="in")
    np.testing.assert_allclose(read(volumes.to_csv(), unit="bytes")["in"], np.full(60, 1e8))


def test_a_short_day_is_divided_by_its_23_hours(read):
    edges = pd.date_range("2024-03-28", periods=8, freq="D", tz="Europe/Berlin")
    volumes = pd.Series((edges[1:] - edges[:-1]).total_seconds() * 1.25e7, edges[:-1], name="in")
    np.testing.assert_allclose(read(volumes.to_csv(), unit="bytes")["in"], np.full(7, 1e8))
