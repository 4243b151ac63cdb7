import copy
import io
import pickle

import numpy as np
import pandas as pd
import pytest

from sklearn_traffic import read_traffic
from sklearn_traffic.records import Record, describe, find_ports, records_of, related

pytestmark = pytest.mark.filterwarnings("error")


def ports(*names):
    return find_ports(related(dict.fromkeys(names, Record())))


@pytest.mark.parametrize(
    ("first", "second", "port"),
    [
        ("Inbound", "Outbound", "in and out"),
        ("Traffic In", "Traffic Out", "Traffic"),
        ("en0 rx", "en0 tx", "en0"),
        ("ae1_in_bps", "ae1_out_bps", "ae1 bps"),
        ("ifHCInOctets", "ifHCOutOctets", "ifHC Octets"),
        ("ifhcinoctets", "ifhcoutoctets", "ifhc octets"),
        ("INOCTETS", "OUTOCTETS", "OCTETS"),
        ("recv eth0", "trans eth0", "eth0"),
        ("eth0 rxkB/s", "eth0 txkB/s", "eth0 kB/s"),
        ("Bytes Received", "bytes sent", "Bytes"),
        ("wan down", "wan up", "wan"),
        ("Eingang (Mbit/s)", "Ausgang (Mbit/s)", "in and out"),
        ("Gi0/1 bytes-received", "Gi0/1 bytes-sent", "Gi0/1 bytes"),
        ("link in Berlin (in)", "link in Berlin (out)", "link in Berlin"),
    ],
)
def test_directions_are_paired_by_name(first, second, port):
    assert ports(second, "other", first) == {port: {"in": first, "out": second}}


@pytest.mark.parametrize(
    "names", [["ae1 in", "ae2 out"], ["spin", "spout"], [0, 1], ["internet", "transit"]]
)
def test_other_names_are_not_paired(names):
    assert ports(*names) == {}


def test_a_maximum_is_one_only_beside_its_mean():
    records = related(dict.fromkeys(["in_avg", "in_max", "in_min", "Max Planck"], Record()))
    assert [(each.statistic, each.of) for each in records.values()] == [
        ("mean", None),
        ("max", "in_avg"),
        ("min", "in_avg"),
        ("mean", None),
    ]


@pytest.mark.parametrize(
    ("name", "bits"),
    [
        ("rxkB/s", 8192),
        ("eth0 txbyt/s", 8),
        ("KB/s in", 8000),
        ("InMbps", 1e6),
        ("wanMbps", 1e6),
        ("rxbps", 1),
        ("ifInBitsPerSec", 1),
        ("bytesPerSecond", 8),
        (r"\\web1\Network Interface(eth0)\Bytes Received/sec", 8),
        ("bytes_recv_per_sec", 8),
        ("kbit_s", 1e3),
        ("Traffic Mbits/sec", 1e6),
        ("in [MiB/s]", 8 * 2**20),
        ("Débit Mo/s", 8e6),
        ("Eingang (Bits pro Sekunde)", 1),
        ("Трафик (Мбит/с)", 1e6),  # noqa: RUF001
        ("rxkB/s (bit/s)", 1),
        ("rate(ifHCInOctets[5m])", 8),
        ('8 * sum without (job) (irate(ifHCInOctets{ifName=~"a|b*"}[$__rate_interval]))', 1),
        ("rate(node_network_receive_bytes_total[5m]) * 8 / 10^6", 1e6),
        ("-rate(ifHCOutOctets[5m] offset 1h) / 1024 / 1024", 8 * 2**20),
        ("increase(ifHCInOctets[10m])", 8 / 600),
        ("increase(ifHCInOctets[10m]) * 8 / 600", 1),
        ('label_replace(rate(ifHCInOctets[5m]) * 8, "a", "b", "", "")', 1),
    ],
)
def test_a_unit_is_found_however_it_is_spelled(name, bits):
    record = describe(name)
    assert (record.unit, record.scale) == ("bit/s", pytest.approx(bits))


@pytest.mark.parametrize(
    "name",
    [
        "10Gbps uplink",
        "uplink 100 Mbit/s",
        "apps",
        "https",
        "maps",
        "ups",
        "backups",
        "BranchOps",
        "in_bps * 8",
        "job:node_network_receive_bytes_total:rate5m",
        "rate(ifHCInOctets[5m]) * 8 / ifSpeed",
        "rate(sflow_bytes[5m]) * 2000",
        "rate(ifHCInOctets[5m]) * 8 + rate(ifHCOutOctets[5m])",
        "rate(ifHCInOctets[5m]",
        "increase(ifHCInOctets[$__interval])",
    ],
)
def test_a_unit_is_never_invented(name):
    assert describe(name).unit is None


@pytest.fixture
def log():
    ends = 1_710_374_400 + np.append(-1800 * np.arange(48)[::-1], 300 * np.arange(1, 25))
    rows = "".join(f"{end} {n} {2 * n} {3 * n} {4 * n}\n" for n, end in enumerate(ends, 1))
    return read_traffic(io.StringIO(f"{ends[-1]} 1 1\n" + "".join(rows.splitlines(True)[::-1])))


def test_records_follow_a_frame_through_pandas(log):
    whole = records_of(log)["out"]
    for frame in (log["out"], log.tz_convert("Asia/Tokyo"), copy.deepcopy(log)):
        assert records_of(frame)["out"] == whole
    assert len(records_of(pickle.loads(pickle.dumps(log)))["out"].rows) == 72
    assert len(records_of(log[:10])["out"].rows) == 58
    assert len(records_of(log[10:])["out"].rows) == 14
    stored = pd.read_parquet(io.BytesIO(log.to_parquet()))
    assert records_of(stored)["out"].stamp == "end"


def test_what_no_longer_holds_is_dropped(log):
    assert records_of(log * 1.3)["in"].rows is None
    assert records_of(log.resample("1h").mean())["in"].stamp is None
    assert records_of(log.shift(-1, freq="5min"))["in"].stamp is None
