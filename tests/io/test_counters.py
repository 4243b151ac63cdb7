import io

import numpy as np
import pandas as pd
import pytest

pytestmark = pytest.mark.filterwarnings("error")
START = 1_710_373_800


def polls(readings, seconds=None, name="ifInOctets"):
    seconds = 300 * np.arange(len(readings)) if seconds is None else seconds
    rows = zip(seconds, readings, strict=True)
    return f"time,{name}\n" + "".join(f"{START + at},{reading}\n" for at, reading in rows)


@pytest.mark.parametrize("options", [{}, {"counters": True}])
@pytest.mark.parametrize(
    ("readings", "octets", "report"),
    [
        ([4294967196, 50], [150], "1 wrap and 0 restarts"),
        ([1000000000000, 50], [np.nan], "0 wraps and 1 restart"),
        ([2**64 - 100, 50], [150], "1 wrap"),
        ([2**53, 2**53 + 1], [1], "0 wraps"),
        ([2**63 + 1, "", 2**63 + 3, 2**63 + 4], [1, 1, 1], "0 wraps"),
        ([10**9, 10**9 + 300, 50, 350], [300, np.nan, 300], "1 restart"),
        ([10**9, 10**9 + 300, 0, 10**9 + 900], [300, 300, 300], "0 restarts"),
    ],
)
def test_counters_become_bits_per_second(read, found, readings, octets, report, options):
    frame = read(polls(readings), **options)
    np.testing.assert_allclose(frame["ifInOctets"], np.array(octets) * 8 / 300, rtol=1e-12)
    assert frame.index[0].timestamp() == START + 300
    assert frame.attrs["units"] == {"ifInOctets": "bit/s"}
    assert report in found(frame)


def test_parquet_counters_with_a_null_stay_exact(read):
    readings = pd.array([2**60, None, 2**60 + 2, 2**60 + 3], dtype="Int64")
    file = io.BytesIO()
    pd.DataFrame({"time": START + 8 * np.arange(4), "ifHCInOctets": readings}).to_parquet(file)
    assert read(file.getvalue())["ifHCInOctets"].tolist() == [1, 1, 1]


def test_a_missed_poll_gets_the_average_over_the_real_interval(read):
    frame = read(polls([0, 300, 1500, 1800], [0, 300, 900, 1200]))
    assert frame["ifInOctets"].tolist() == [8, 16, 16, 8]


def test_a_long_silence_is_a_gap(read):
    frame = read(polls([1, 301, 601, 9000, 9300], [0, 300, 600, 7800, 8100]))
    np.testing.assert_array_equal(frame["ifInOctets"], [8, 8, *[np.nan] * 24, 8])


@pytest.mark.parametrize("megabits", [1, 30, 100])
def test_jittered_polls_of_a_wrapping_counter_give_the_true_rate(read, megabits):
    seconds = 300 * np.arange(200) + np.random.default_rng(0).integers(0, 9, 200)
    frame = read(polls((seconds * megabits * 125_000 + 10**9) % 2**32, seconds))
    assert frame.index.freq == "5min"
    np.testing.assert_allclose(frame["ifInOctets"], np.full(199, megabits * 1e6))


def test_a_rate_above_the_link_speed_is_missing_and_reported(read, found):
    frame = read(polls([0, 300, 10**12, 10**12 + 300]), link_speed="1G")
    np.testing.assert_array_equal(frame["ifInOctets"], [8, np.nan, 8])
    assert "1.00 Gbit/s, now missing: 1" in found(frame)


def test_a_longer_step_averages_the_intervals_that_end_in_it(read):
    frame = read(polls(np.cumsum([0, 300, 900, 600, 1800])), step="10min")
    assert frame["ifInOctets"].tolist() == [16, 32]
    assert frame.index[0].timestamp() == START + 600


def test_an_unnamed_counter_is_known_by_its_values_and_gets_no_unit(read):
    octets = 300 * np.random.default_rng(0).integers(1000, 9000, 50)
    text = polls(np.cumsum(octets), name="value")
    assert read(text)["value"].tolist() == list(octets[1:] / 300)
    assert read(text).attrs["units"] == {"value": None}
    assert read(text, counters=True)["value"].tolist() == list(8 * octets[1:] / 300)
    assert read(text, counters=False)["value"].tolist() == list(np.cumsum(octets))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("value", np.arange(100) * 10**6),
        ("value", [10**6, 3 * 10**6, 4 * 10**6, 9 * 10**6]),
        ("ifInOctets", np.random.default_rng(0).integers(10**6, 10**7, 100)),
        ("ifInOctets", np.tile([0, 0, 0, 500], 20)),
        ("value", (1e9 * 1.001 ** np.arange(100)).astype(int)),
        ("bytes", 1000 + np.arange(100)),
        ("ifInOctets", [0] * 399 + [500, 300, 400, 200, 700, 100]),
        ("bytes", [100, 200, 400]),
        ("bytes", np.random.default_rng(0).integers(0, 2**32, 100)),
    ],
)
def test_rates_are_not_taken_for_counters(read, name, values):
    assert read(polls(values, name=name))[name].tolist() == list(values)


def test_the_column_of_a_long_table_says_what_its_links_count(read):
    rows = (f"{START + 300 * n},{port},{300 * n}\n" for n in range(3) for port in "ab")
    frame = read("time,port,ifHCInOctets\n" + "".join(rows))
    assert frame.to_dict("list") == {"a": [8, 8], "b": [8, 8]}


def test_beside_octet_counters_other_counters_are_read_on_request(read):
    text = "time,port,ifHCInOctets,ifInUcastPkts\n" + "".join(
        f"{START + 300 * n},{port},{size * n},{600 * n}\n"
        for n in range(4)
        for port, size in (("busy", 300), ("idle", 0))
    )
    assert read(text).iloc[0].to_dict() == {"busy ifHCInOctets": 8, "idle ifHCInOctets": 0}
    packets = read(text, links="busy ifInUcastPkts")
    assert (packets.iloc[0, 0], *packets.attrs["units"].values()) == (2, "packet/s")


def test_local_polls_across_a_clock_change_need_their_zone(read):
    stamps = pd.date_range("2024-11-03", periods=60, freq="5min", tz="America/Denver")
    text = pd.DataFrame({"ifInOctets": 300 * np.arange(60)}, stamps.tz_localize(None)).to_csv()
    with pytest.raises(ValueError, match="--tz"):
        read(text)
    assert read(text, tz="America/Denver")["ifInOctets"].tolist() == [8] * 59


OCTETS = 3_750_000_000  # 100 Mbit/s for 5 minutes.


@pytest.mark.parametrize("stale", [[3], [1], [3, 4], [2, 5, 9], [2, 4]])
def test_a_stale_poll_is_bridged(read, found, stale):
    readings = pd.Series(10**12 + OCTETS * np.arange(12)).mask(np.isin(range(12), stale)).ffill()
    frame = read(polls(readings.astype(int), name="ifHCOutOctets"))
    assert frame.iloc[:, 0].tolist() == pytest.approx([1e8] * 11)
    assert "not been refreshed" in found(frame)


@pytest.mark.parametrize(("step", "scrape"), [(15, 60), (60, 300), (60, 90), (120, 300), (50, 60)])
@pytest.mark.parametrize("phase", [0, 37])
def test_a_counter_asked_more_often_than_it_is_scraped_is_steady(read, step, scrape, phase):
    seconds = step * np.arange(200)
    readings = 10**12 + (seconds + phase) // scrape * scrape * 12_500_000
    frame = read(polls(readings, seconds, "ifHCInOctets"))
    assert len(frame) > 190
    np.testing.assert_allclose(frame.iloc[:, 0], 1e8)


@pytest.mark.parametrize(
    "octets",
    [
        [300, 300, 0, 0, 300, 300],
        [0, 0, 9000, 0, 0, 0, 300, 0, 0, 60_000, 0],
        np.tile([0] * 11 + [9000], 8),
        300 * (np.random.default_rng(0).random(300) > 0.2),
    ],
    ids=["outage", "bursts", "hourly job", "often idle"],
)
def test_an_idle_port_stays_idle(read, octets):
    octets = 10_000 * np.array(octets)
    frame = read(polls(10**12 + np.cumsum([0, *octets]), name="ifHCInOctets"))
    assert frame.iloc[:, 0].tolist() == pytest.approx(list(octets * 8 / 300))


@pytest.mark.parametrize("name", ["ifHCOutOctets", "eth0"])
@pytest.mark.parametrize(("unit", "size"), [("TB", 1e12), ("GiB", 2**30)])
def test_a_formatted_counter_is_a_counter(read, name, unit, size):
    text = polls([f"{4 + 0.03 * n:.2f} {unit}" for n in range(12)], name=name)
    for options in ({}, {"unit": "bytes"}):
        np.testing.assert_allclose(read(text, **options)[name], [0.03 * size * 8 / 300] * 11)


def test_a_counter_that_is_rounded_too_far_needs_a_longer_step(read):
    text = polls([f"{4 + OCTETS * n / 1e12:.2f} TB" for n in range(800)], name="ifHCInOctets")
    with pytest.raises(ValueError, match=r"rounded too far.*--step"):
        read(text)
    np.testing.assert_allclose(read(text, step="1d").iloc[:, 0], 1e8, rtol=0.02)


@pytest.mark.parametrize(
    "name",
    [
        "rate(ifHCInOctets[5m])*8",
        "node_network_receive_bytes_total:rate5m",
        "instance:ifHCInOctets:irate",
        "ifInOctets_rate",
        "ifInOctets_delta",
        "non_negative_derivative(ifHCInOctets)",
    ],
)
def test_a_name_that_says_rate_is_never_differenced(read, name):
    values = [10**8, 2 * 10**8, 3 * 10**8, 5 * 10**8]
    assert read(polls(values, name=name))[name].tolist() == values


def wrapped(megabits, seconds):
    return polls(
        (10**9 + np.cumsum(megabits * 125_000 * np.diff(seconds, prepend=0))).astype(int) % 2**32,
        seconds,
    )


@pytest.mark.parametrize("shape", ["noisy", "daily", "only at the peak", "steady, polled late"])
def test_a_32_bit_counter_that_wraps_unseen_is_refused(read, shape):
    random, seconds = np.random.default_rng(0), 300 * np.arange(576)
    day = np.sin(2 * np.pi * seconds / 86_400)
    megabits = {
        "noisy": random.normal(275, 40, 576),
        "daily": 275 + 100 * day,
        "only at the peak": 80 + 60 * day,
    }.get(shape, 275)
    late = random.integers(0, 5, 576) * (shape == "steady, polled late")
    with pytest.raises(ValueError, match=r"wraps too often.*ifHCInOctets"):
        read(wrapped(megabits, seconds + late))


def test_a_bursty_fast_ethernet_port_is_within_32_bits(read):
    megabits = np.random.default_rng(0).choice([1, 10, 40, 60, 98], 576)
    frame = read(wrapped(megabits, 300 * np.arange(576)))
    np.testing.assert_allclose(frame["ifInOctets"], megabits[1:] * 1e6)


def test_a_fall_of_the_uptime_is_a_restart(read):
    readings = [3_000_000_000, 3_600_000_000, 4_200_000_000, 400_000_000, 1_000_000_000]
    uptimes = [900_000, 930_000, 960_000, 20_000, 50_000]
    text = polls(
        [f"{a},{b}" for a, b in zip(readings, uptimes, strict=True)], name="ifInOctets,sysUpTime"
    )
    frame = read(text)
    assert list(frame) == ["ifInOctets"]
    np.testing.assert_array_equal(frame["ifInOctets"], [16e6, 16e6, np.nan, 16e6])


@pytest.mark.parametrize("name", ["ifHCInOctets", "rx_bytes"])
@pytest.mark.parametrize("every", [4, 5, 10])
def test_a_counter_that_restarts_often_is_still_a_counter(read, name, every):
    rows = np.arange(60)
    frame = read(polls(OCTETS * (rows % every) + OCTETS // 2, name=name))
    np.testing.assert_array_equal(frame[name], np.where(rows[1:] % every, 1e8, np.nan))


def test_a_change_of_the_poll_period_keeps_the_volume_in_its_own_step(read):
    seconds = np.append(300 * np.arange(40), 11_700 + 60 * np.arange(1, 11))
    frame = read(polls(seconds**2, seconds, "ifHCInOctets"))
    np.testing.assert_allclose(frame.iloc[:, 0], 8 * (600 * np.arange(1, 42) - 300))
