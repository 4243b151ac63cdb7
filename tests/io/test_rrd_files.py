"""RRD files, made and read by the real rrdtool."""

import gzip
import shutil
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

from sklearn_traffic import find_anomalies, forecast_bill, forecast_capacity, read_traffic
from sklearn_traffic.cli import main
from sklearn_traffic.datasets import make_traffic
from sklearn_traffic.io.rates import _source_rows
from sklearn_traffic.records import find_ports, records_of

pytestmark = pytest.mark.skipif(not shutil.which("rrdtool"), reason="rrdtool is not installed")

# Bytes a second, stamped at each poll. The last poll ends no longer interval.
TRUTH = (make_traffic(130, start="2025-01-01 00:05", random_state=0)[:-5] / 8).round()
TRUTH = TRUTH.tz_localize("UTC")
ARCHIVES = [
    f"RRA:{function}:0.5:{rows}"
    for function in ("AVERAGE", "MIN", "MAX")
    for rows in ("1:2016", "6:700", "24:775", "288:797")
]


def create(path, sources, series, archives=ARCHIVES):
    path.parent.mkdir(parents=True, exist_ok=True)
    start = int(series.index[0].timestamp()) - 300
    commands = [
        f"create file -b {start - 300} -s 300 "
        + " ".join([*(f"DS:{name}:DERIVE:600:0:U" for name in sources), *archives])
    ]
    counts = np.cumsum([0, *(300 * series).astype(int)])
    polls = [
        f"{start + 300 * n}:" + ":".join(str(count * (k + 1)) for k in range(len(sources)))
        for n, count in enumerate(counts)
    ]
    commands += [
        "update file " + " ".join(polls[at : at + 100]) for at in range(0, len(polls), 100)
    ]
    done = subprocess.run(
        ["rrdtool", "-"],
        input="\n".join(commands) + "\n",
        text=True,
        cwd=path.parent,
        capture_output=True,
    )
    assert "ERROR" not in done.stdout + done.stderr
    return path.with_name("file").rename(path)


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    path = tmp_path_factory.mktemp("rrd") / "port-id7.rrd"
    return create(path, ["INOCTETS", "OUTOCTETS", "INERRORS", "INUCASTPKTS"], TRUTH)


def test_each_period_has_its_finest_rows_and_their_maxima(port):
    frame = read_traffic(port)
    records = records_of(frame)
    assert find_ports(records) == {"port-id7": {"in": "INOCTETS", "out": "OUTOCTETS"}}
    assert list(frame.index) == list(TRUTH.index)
    np.testing.assert_allclose(frame[-2016:], np.outer(TRUTH[-2016:], [8, 16]))
    assert frame["INOCTETS"].mean() == pytest.approx(8 * TRUTH.mean())
    rows = records["INOCTETS"].rows
    assert list(rows.index[1:]) == list(rows["end"][:-1])
    assert {300, 1800, 7200, 86_400} <= set((rows["end"] - rows.index).dt.total_seconds())
    polls = (8 * TRUTH).groupby(rows["end"].searchsorted(TRUTH.index))
    np.testing.assert_allclose(rows["mean"], polls.mean(), rtol=1e-7)
    assert np.isclose(rows["peak"], polls.max()).sum() >= len(rows) - 3  # But for the three seams.


def test_a_step_a_source_and_a_stream_can_be_chosen(port, read):
    daily = read(gzip.compress(port.read_bytes()), step="1d", links="INERRORS")
    expected = 3 * TRUTH.shift(freq="-5min").resample("D").mean()
    np.testing.assert_allclose(daily["INERRORS"], expected, rtol=1e-7)


def test_capacity_goes_by_the_maxima(port):
    loads = forecast_capacity(read_traffic(port), "100G").loads["INOCTETS"]
    peaks = 8 * TRUTH.shift(freq="-5min").resample("D").max()
    np.testing.assert_allclose(loads, peaks)


def test_a_bill_on_longer_means_is_never_final(port):
    result = forecast_bill(read_traffic(port), month="2025-04")
    assert result.table[["link", "status"]].to_numpy().tolist() == [["port-id7", "coarse"]]
    with pytest.raises(ValueError, match="no values in this month"):
        forecast_bill(read_traffic(port), month="2025-01")


def test_anomalies_are_judged_on_the_polls_themselves(port):
    band = find_anomalies(read_traffic(port, links="INOCTETS")).bands["INOCTETS"]
    assert 2016 <= len(band) <= 2017


@pytest.mark.parametrize("command", ["read", "forecast", "backtest"])
def test_the_commands_take_a_folder(port, command):
    result = CliRunner().invoke(main, [command, str(port.parent), "--link", "INOCTETS"])
    assert result.exit_code == 0, result.output
    assert "port-id7 INOCTETS" in result.output


def test_a_librenms_folder_gives_its_ports(tmp_path, found):
    for name in ("r1/port-id1", "r1/port-id2", "r 2/port-id'3\nquit"):
        create(tmp_path / f"{name}.rrd", ["INOCTETS", "OUTOCTETS", "INERRORS"], TRUTH[:30])
    create(tmp_path / "r1/ipSystemStats-ipv4.rrd", ["InOctets"], TRUTH[:30])
    (tmp_path / "r1/port-id9.rrd").touch()
    frame = read_traffic(tmp_path)
    assert set(find_ports(records_of(frame))) == {
        "r1 port-id1",
        "r1 port-id2",
        "r 2 port-id'3\nquit",
    }
    assert frame.shape == (30, 6)
    assert "cannot read them: r1 port-id9" in found(frame)
    assert list(read_traffic(tmp_path, links="port-id2")) == [
        "r1 port-id2 INOCTETS",
        "r1 port-id2 OUTOCTETS",
    ]


@pytest.mark.parametrize("sources", [["traffic_in", "traffic_out"], ["ds0", "ds1"]])
def test_cacti_s_and_mrtg_s_files_hold_bytes_a_second(tmp_path, sources):
    create(tmp_path / "core_12.rrd", sources, TRUTH[:30], ARCHIVES[:2])
    create(tmp_path / "core_cpu_13.rrd", ["cpu"], TRUTH[:30])
    frame = read_traffic(tmp_path)
    np.testing.assert_allclose(frame, np.outer(TRUTH[:30], [8, 16]))
    assert list(find_ports(records_of(frame))) == ["core_12"]


def test_a_large_folder_repeats_fewer_old_means(port, monkeypatch):
    monkeypatch.setattr(_source_rows, "_MOST_REPEATED", 10_000)
    frame = read_traffic(port)
    assert 4990 < len(frame) < 5030
    assert len(forecast_capacity(frame, "100G").loads["INOCTETS"]) == 130


def test_what_goes_wrong_gets_one_line(port, read, tmp_path, monkeypatch):
    with pytest.raises(ValueError, match="rrdtool cannot read the RRD file"):
        read(port.read_bytes()[:5000])
    with pytest.raises(ValueError, match=r"holds no \.rrd files"):
        read_traffic(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    for path in (port, port.parent):
        with pytest.raises(FileNotFoundError, match="apt install rrdtool"):
            read_traffic(path)
