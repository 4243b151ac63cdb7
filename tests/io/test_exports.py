import io
import json
import struct

import dpkt
import numpy as np
import pandas as pd
import pytest

from sklearn_traffic.records import find_ports, records_of

pytestmark = pytest.mark.filterwarnings("error")
START = 1_710_374_400  # 2024-03-14 00:00 UTC


def cacti(stamps, label="bits per second"):
    details = f'"Title:","core - ae1"\n"Vertical Label:","{label}"\n"Start Date:","{stamps[0]}"\n'
    details += f'"End Date:","{stamps[-1]}"\n"Step:","300"\n"Total Rows:","{len(stamps)}"\n""\n'
    rows = "".join(f'"{stamp}","1.5e+03","2e+03","NaN","NaN"\n' for stamp in stamps)
    return details + '"Date","Inbound","Peak","Outbound","Peak"\n' + rows


@pytest.mark.parametrize(
    ("label", "value", "unit"),
    [("bits per second", 1500, "bit/s"), ("bytes/sec", 12000, "bit/s"), ("users", 1500, "users")],
)
def test_cacti_takes_its_unit_from_the_label(read, label, value, unit):
    text = cacti(pd.date_range("2024-03-14", periods=2, freq="5min"), label)
    frame = read(text)
    assert frame["Inbound"].tolist() == [value] * 2
    assert frame.attrs["units"] == {"Inbound": unit, "Outbound": unit}
    assert read(text, links="inbound peak").iloc[0, 0] == value * 4 / 3


def test_a_clock_change_in_cacti_is_no_gap(read):
    stamps = pd.date_range("2024-10-27", periods=60, freq="5min", tz="Europe/Berlin")
    assert list(read(cacti(stamps.tz_localize(None))).index) == list(stamps)
    stamps = pd.date_range("2024-03-10", periods=60, freq="5min", tz="America/Chicago")
    with pytest.raises(ValueError, match="--tz"):
        read(cacti(stamps.tz_localize(None)))
    assert list(read(cacti(stamps.tz_localize(None)), tz="America/Chicago").index) == list(stamps)


@pytest.mark.parametrize("date", ["%m/%d/%Y %I:%M:%S %p", "%d/%m/%Y %H:%M:%S"])
@pytest.mark.parametrize(
    ("start", "freq"),
    [("2024-02-03", "h"), ("2024-10-27", "h"), ("2024-10-24", "D"), ("2024-03-28", "D")],
)
def test_prtg_gives_raw_speeds_at_local_starts(read, date, start, freq):
    edges = pd.date_range(start, periods=9, freq=freq, tz="Europe/Berlin")
    serials = (edges[1:] - pd.Timestamp("1899-12-30", tz="UTC")) / pd.Timedelta(days=1)
    names = ("Date Time", "Traffic In (Volume)", "Traffic In (Speed)", "Coverage")
    text = ",".join(f'"{name}","{name}(RAW)"' for name in names) + "\n"
    for first, last, serial in zip(edges, edges[1:], serials, strict=False):
        shown = f"{first:{date}}" + (f" - {last:%H:%M:%S}" if freq == "h" else "")
        text += f'"{shown}","{serial:.10f}","1,030 MB","1e9","","125.5","100 %","0000010000"\n'
    frame = read(text + '"Sums (of 8 values)",,"8,240 MB",,"",,"",\n')
    assert list(frame.index) == list(edges[:-1])
    assert list(frame.index.hour) == list(edges[:-1].hour)
    assert frame.to_dict("list") == {"Traffic In": [1004] * 8}


def mrtg(padding=0):
    ends = [START + 300 * n for n in range(6, 0, -1)] + [START - 1800 * n for n in range(3)]
    rates = [60, 50, 40, 30, 20, 10, 3, 2, 1][: 9 - padding] + [0] * padding
    rows = "".join(f"{end} {r} {2 * r} {r} {2 * r}\n" for end, r in zip(ends, rates, strict=True))
    return f"{ends[0]} 123456789012 98765432\n{rows}"


def test_mrtg_gives_the_finest_rows_or_all_that_fit_the_step(read, found):
    finest, longer = read(mrtg()), read(mrtg(), step="30min")
    assert finest["in"].tolist() == [80, 160, 240, 320, 400, 480]
    assert finest.index[0].timestamp() == START + 300
    assert "--step 30min" in found(finest)
    assert longer["out"].tolist() == [16, 32, 48, 560]
    assert longer.index[-1].timestamp() == START + 1800
    assert read(mrtg(), unit="bit/s")["in"].iloc[0] == 10


def test_the_padding_of_a_new_mrtg_log_is_not_traffic(read):
    assert read(mrtg(padding=7))["in"].tolist() == [400, 480]
    assert read(mrtg(padding=9)).isna().all(axis=None)


XML = "<xport><meta><start>{}</start><step>60</step><end>{}</end><legend><entry>a</entry><entry>b"
XML += "</entry></legend></meta><data><row>{}<v>NaN</v><v>1</v></row><row>{}<v>2.5</v><v>-3</v>"
XML += "</row></data></xport>"
META = {"start": START, "end": START + 60, "step": 60, "legend": ["a", "b"]}


@pytest.mark.parametrize(
    "text",
    [
        f"     a    b\n\n{START}: -nan 1.0e+00\n{START + 60}: 2.5e+00 -3.0e+00\n",
        f"     a    b\n\n{START}: nan 1,0e+00\n{START + 60}: 2,5e+00 -3,0e+00\n",
        XML.format(START, START, f"<t>{START}</t>", f"<t>{START + 60}</t>"),
        XML.format(START, START + 60, "", ""),
        XML.format(START - 60, START + 60, "", ""),
        json.dumps({"meta": META, "data": [[None, 1], [2.5, -3]]}),
        json.dumps({"meta": META, "data": [[str(START), None, 1], [str(START + 60), 2.5, -3]]}),
    ],
    ids=range(7),
)
def test_rrdtool_outputs_agree(read, text):
    frame = read(text)
    np.testing.assert_array_equal(frame, [[np.nan, 1], [2.5, -3]])
    assert [stamp.timestamp() for stamp in frame.index] == [START, START + 60]
    assert frame.attrs["units"] == {"a": None, "b": None}


def test_vnstat_volumes_become_rates(read):
    def at(hour, minute, **more):
        date = {"year": 2024, "month": 3, "day": 14}
        return {"date": date, "time": {"hour": hour, "minute": minute}, **more}

    traffic = {
        "fiveminute": [at(9, 0, rx=300, tx=600), at(9, 10, rx=900, tx=0)],
        "hour": [at(8, 0, rx=3600, tx=0), at(9, 0, rx=1800, tx=0)],
    }
    interface = {"name": "eth0", "updated": at(9, 15), "traffic": traffic}
    text = json.dumps({"jsonversion": "2", "interfaces": [interface]})
    np.testing.assert_array_equal(read(text), [[8, 16], [np.nan, np.nan], [24, 0]])
    assert read(text, step="1h")["eth0 rx"].tolist() == [8, 16]  # The last has run 15 minutes.


def test_vnstat_version_1_counts_kibibytes(read):
    date = {"year": 2018, "month": 3, "day": 14}
    hours = [{"id": hour, "date": date, "rx": 3600, "tx": 0} for hour in (5, 6)]
    updated = {"date": date, "time": {"hour": 6, "minutes": 30}}
    interface = {"id": "br0", "updated": updated, "traffic": {"hours": hours}}
    frame = read(json.dumps({"jsonversion": "1", "interfaces": [interface]}))
    assert frame["br0 rx"].tolist() == [8192, 16384]
    assert frame.index[0] == pd.Timestamp("2018-03-14 05:00")


def prometheus(*series):
    result = [
        {"metric": labels, "values": [[START + 60 * n, str(value)] for n, value in values.items()]}
        for labels, values in series
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}})


def test_prometheus_series_are_named_by_their_labels_and_placed_by_time(read):
    frame = read(prometheus(({"if": "a"}, {0: 2.5, 1: "+Inf", 3: 1}), ({}, {2: 7})))
    assert list(frame) == ["if=a", "value"]
    np.testing.assert_array_equal(frame.fillna(0).T, [[2.5, 0, 0, 1], [0, 0, 7, 0]])


def test_a_prometheus_counter_restarts_and_never_wraps(read):
    labels = {"__name__": "node_network_receive_bytes_total", "device": "eth0"}
    frame = read(prometheus((labels, {0: 4294967000, 1: 4294967060, 2: 5, 3: 125})), links="eth0")
    np.testing.assert_array_equal(frame.iloc[:, 0], [8, np.nan, 16])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"status": "error", "error": "parse error"}', "failed: parse error"),
        ('{"status": "success", "data": {"resultType": "vector"}}', "query_range"),
        ('{"status": "success", "data": {}}', "lacks part"),
        (prometheus(), "no series"),
        (prometheus(({}, {0: 1, 1: "many"})), "JSON.*Expected `float`"),
        (prometheus(({}, {0: 1}))[:-9], "cut short"),
        (XML[:-30], "cut short"),
        (mrtg()[:-5], "cut short"),
        ("<rrd><step>300</step></rrd>", "rrdtool xport"),
    ],
    ids=range(9),
)
def test_a_damaged_export_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


ARRIVALS = np.array([0.001, 0.02, 0.021, 0.09, 0.25, 0.251, 0.299])


@pytest.mark.parametrize(
    ("name", "times", "options"),
    [
        ("arrival_time", ARRIVALS, {}),
        ("time", START + ARRIVALS, {}),
        ("interarrival", np.diff(ARRIVALS, prepend=0), {}),
        ("value", ARRIVALS, {"packets": True}),
    ],
)
def test_arrival_times_are_counted_in_bins(read, name, times, options):
    frame = read(pd.DataFrame({name: times}).to_csv(index=False), step="100ms", **options)
    assert frame["packets"].tolist() == [4, 0, 3]


def test_a_table_of_packets_with_sizes_gives_bits_per_second(read):
    packets = {"No.": range(1, 8), "Time": ARRIVALS, "Protocol": "UDP", "Length": 100}
    frame = read(pd.DataFrame(packets).to_csv(index=False), step="100ms")
    assert frame.to_dict("list") == {"traffic": [32000, 0, 24000]}


def test_a_bin_that_the_trace_covers_in_part_is_left_out(read, found):
    times = np.sort(np.random.default_rng(0).uniform(0, 2.3, 500))
    frame = read("\n".join(map(str, times)))
    assert frame["packets"].tolist() == list(np.histogram(times, [0, 1, 2])[0])
    assert "1 bin" in found(frame)


@pytest.mark.parametrize("kind", ["pcap", "nanosecond pcap", "pcapng"])
def test_a_capture_counts_the_length_on_the_wire(read, found, kind):
    file = io.BytesIO()
    if kind == "pcapng":
        writer = dpkt.pcapng.Writer(file)
    else:
        writer = dpkt.pcap.Writer(file, nano=kind != "pcap")
    for time in ARRIVALS:
        writer.writepkt(b"x" * 61, START + time)
    snapped = file.getvalue().replace(struct.pack("=II", 61, 61), struct.pack("=II", 61, 1500))
    frame = read(snapped, step="100ms")
    assert frame["traffic"].tolist() == [480_000, 0, 360_000]
    assert frame.index[0].timestamp() == START
    assert read(snapped, step="100ms", links="packets")["packets"].tolist() == [4, 0, 3]
    assert "cut short" in found(read(snapped[:-70], step="100ms"))


ENGLISH = ["Title", "Vertical Label", "Start Date", "End Date", "Step", "Total Rows", "Graph ID"]
GERMAN = ["Titel", "Vertikale Beschriftung", "Startdatum", "Enddatum", "Schritt", "Zeilen", "Graph"]


@pytest.mark.parametrize(
    ("keys", "label", "header", "row"),
    [
        (ENGLISH, "bits per second", "Date,col1-cdefa,Inbound,col3-cdeff,Outbound", "3,2,9,8"),
        (ENGLISH, "bits per second", "Date,Inbound,col2-cdefb,Outbound,col4-cdefd", "2,3,8,9"),
        (ENGLISH, "bits per second", "Date,col1-a,Inbound,col3-b,Outbound,col5-c", "3,2,-9,-8,1"),
        (GERMAN, "Bits pro Sekunde", "Datum,col1-cdefa,Eingehend,col3-cdeff,Ausgehend", "3,2,9,8"),
        (GERMAN, "bit/s", "Päivä,Saapuva,Peak,Lähtevä,Peak", "2,3,8,9"),
    ],
)
def test_a_stock_cacti_graph_is_one_port_with_its_peaks(read, keys, label, header, row):
    details = ["core", label, "2024-03-14 00:30:00", "2024-03-14 01:00:00", 1800, 2, 7]
    text = "".join(f'"{key}","{value}"\n' for key, value in zip(keys, details, strict=True))
    frame = read(f'\ufeff{text}""\n{header}\n{details[2]},{row}\n{details[3]},{row}\n')
    records = records_of(frame)
    assert frame.to_numpy().tolist() == [[2, 8]] * 2
    assert find_ports(records) == {"in and out": {"in": frame.columns[0], "out": frame.columns[1]}}
    assert [each.rows["peak"].tolist() for each in records.values()] == [[3, 3], [9, 9]]
    assert {(each.unit, each.stamp) for each in records.values()} == {("bit/s", "end")}


def mrtg_rows(rates):
    rows = [f"{START + 300 * n} {a} {a + 1} {2 * a} {3 * a}\n" for n, a in enumerate(rates)]
    return f"{START} 1 1\n" + "".join(rows[::-1])


def test_mrtg_keeps_its_maxima_and_older_rows(read):
    rows = records_of(read(mrtg()))["out"].rows
    assert rows["mean"].tolist() == [16 * rate for rate in (1, 2, 3, 10, 20, 30, 40, 50, 60)]
    assert (rows["end"] - rows.index).dt.total_seconds().tolist() == [1800] * 3 + [300] * 6
    peaks = read(mrtg_rows([5, 1, 7, 2, 3]), step="10min", links="in peak")
    assert peaks.iloc[:, 0].tolist() == [80, 112, 48]


def test_the_rate_that_mrtg_repeats_after_failed_polls_is_missing(read, found):
    rates = 10**6 + np.arange(40)
    rates[10:20] = rates[10]
    frame = read(mrtg_rows(rates))
    assert np.flatnonzero(frame["in"].isna()).tolist() == list(range(11, 20))
    assert "In 9 rows, from 2024-03-14 00:55 UTC, the last rates are repeated" in found(frame)
    assert read(mrtg_rows([10**6] * 40))["in"].tolist() == [8e6] * 40


def test_fetched_octets_are_a_port_and_its_errors_are_not(read):
    rows = "".join(f"{START + 300 * n}: 2.5e+01 1e+02 3e+03 0\n" for n in range(3))
    frame = read(f" INOCTETS OUTOCTETS INERRORS INUCASTPKTS\n\n{rows}")
    assert frame.iloc[0].to_dict() == {"INOCTETS": 200, "OUTOCTETS": 800}


def vnstat_moment(stamp, **more):
    date = {"year": stamp.year, "month": stamp.month, "day": stamp.day}
    return {"date": date, "timestamp": int(stamp.timestamp()), **more}


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Nuuk"])
@pytest.mark.parametrize("first_day", ["2024-03-28", "2024-03-26", "2024-10-24"])
def test_vnstat_days_count_the_time_that_they_really_had(read, zone, first_day):
    days = pd.date_range(f"{first_day} 12:00", periods=6, freq="D", tz=zone)
    days = days.tz_localize(None).normalize().tz_localize(zone, ambiguous=np.ones(6, dtype=bool))
    created, updated = days[0] + pd.Timedelta("18h"), days[-1] + pd.Timedelta("10h 40s")
    seconds = np.diff([each.timestamp() for each in (created, *days[1:], updated)])
    clock = {"hour": updated.hour, "minute": updated.minute}
    rows = [vnstat_moment(day, rx=100 * n, tx=0) for day, n in zip(days, seconds, strict=True)]
    interface = {"name": "eth0", "created": vnstat_moment(created), "traffic": {"day": rows}}
    interface["updated"] = vnstat_moment(updated, time=clock)
    frame = read(json.dumps({"jsonversion": "2", "interfaces": [interface]}))
    assert frame["eth0 rx"].tolist() == pytest.approx([800] * 6)


def pcapng_block(kind, body):
    return struct.pack("<II", kind, len(body) + 12) + body + struct.pack("<I", len(body) + 12)


def test_each_interface_of_a_capture_has_its_own_name_and_clock(read):
    data = pcapng_block(0x0A0D0D0A, struct.pack("<IHHq", 0x1A2B3C4D, 1, 0, -1))
    for name, digits in ((b"eth0", 6), (b"eth1", 9)):
        options = struct.pack("<HH4sHHB3xI", 2, 4, name, 9, 1, digits, 0)
        data += pcapng_block(1, struct.pack("<HHI", 1, 0, 64) + options)
    for tenth in range(30):
        for number, digits, size in ((0, 6, 100), (1, 9, 400)):
            high, low = divmod((10 * START + tenth) * 10 ** (digits - 1), 2**32)
            data += pcapng_block(6, struct.pack("<5I4x", number, high, low, 4, size))
    frame = read(data)
    assert frame.to_dict("list") == {"eth0": [8000] * 3, "eth1": [32_000] * 3}
    assert frame.index[0].timestamp() == START


SAR = """Linux 6.1.0-18-amd64 (web1) \t{date} \t_x86_64_\t(2 CPU)

{0}  CPU  %user  %idle
{1}  all   1.00  99.00

{0}  IFACE  rxpck/s  txpck/s   rxkB/s   txkB/s  %ifutil
{1}     lo     1.00     1.00     0.00     0.00     0.00
{1}   eth0   900.00   950.00  1000.00  2000.00     1.50

{1}  LINUX RESTART\t(2 CPU)

{1}  IFACE  rxpck/s  txpck/s   rxkB/s   txkB/s  %ifutil
{2}     lo     1.00     1.00     0.00     0.00     0.00
{2}   eth0   900.00   950.00  1000.00  2000.00     1.50
Average:  eth0   900.00   950.00  1000.00  2000.00     1.50
"""


@pytest.mark.parametrize(
    ("date", "clock", "change"),
    [
        ("01/06/2025", "%I:%M:%S %p", ("", "")),
        ("01/06/2025", "%T", ("", "")),
        ("06/01/2025", "%T", (".00", ",00")),
        ("06.01.2025", "%T", (".00", ",00")),
        ("2025-01-06", "%T", ("2000.00", "1.953125M")),
    ],
)
def test_sar_takes_its_date_from_the_banner(read, date, clock, change):
    stamps = pd.date_range("2025-01-06 23:50", periods=3, freq="10min")
    text = SAR.format(*stamps.strftime(clock), date=date).replace(*change)
    frame = read(text.replace("1.50", "1,50") if "," in change[1] else text, links="eth0")
    assert list(frame.index) == list(stamps[1:])
    assert frame.iloc[0].to_dict() == {"eth0 rxkB/s": 8_192_000, "eth0 txkB/s": 16_384_000}


def test_sadf_leaves_out_restarts_and_other_reports(read):
    rows = [f"web1;600;2025-01-06 09:{n}0:00 UTC;eth0;900.00;1000.00;2000.00\n" for n in range(3)]
    header = "# hostname;interval;timestamp;IFACE;rxpck/s;rxkB/s;txkB/s\n"
    restart = "web1;-1;2025-01-06 09:05:00 UTC;LINUX-RESTART\t(2 CPU)\n"
    other = "# hostname;interval;timestamp;CPU;%user\nweb1;600;2025-01-06 09:00:00 UTC;-1;5.00\n"
    frame = read(other + header + rows[0] + restart + header + "".join(rows[1:]))
    assert frame.to_dict("list") == {
        "eth0 rxkB/s": [8_192_000] * 3,
        "eth0 txkB/s": [16_384_000] * 3,
    }
