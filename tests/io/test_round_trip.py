"""One known series, written in every format and spelling, reads back as the same rates."""

import gzip
import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sklearn_traffic import read_traffic
from sklearn_traffic.records import records_of

pytestmark = pytest.mark.filterwarnings("error")
STEP, ROWS = pd.Timedelta("5min"), 40
UNITS = {"bit/s": 1, "kbps": 1e3, "Mbit/s": 1e6, "Gb/s": 1e9, "B/s": 8, "MB/s": 8e6, "KiB/s": 8192}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
LAYOUTS = [
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%Y%m%d%H%M%S", "epoch"),
    *("%d.%m.%Y %H:%M", "%d.%m.%y %H.%M", "%d/%m/%Y %H:%M", "%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M"),
]


@st.composite
def known_series(draw):
    """Rates in bit/s, of whole bytes a second, stamped at their starts and across a midnight."""
    day = pd.Timestamp(draw(st.dates(pd.Timestamp("2015").date(), pd.Timestamp("2030").date())))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    octets = 10.0 ** draw(st.integers(3, 9)) * random.uniform(0.5, 2, ROWS)
    return pd.Series(8 * octets.round(), pd.date_range(day - 9 * STEP, periods=ROWS, freq=STEP))


def assert_reads_back(series, text, encoding, **options):
    data = text if isinstance(text, bytes) else text.encode(encoding)
    frame = read_traffic(io.BytesIO(data), **options)
    link, record = next(iter(records_of(frame).items()))
    starts = frame.index.tz_localize(None) - STEP * int(record.stamp == "end")
    assert (list(starts), record.unit) == (list(series.index), "bit/s")
    np.testing.assert_allclose(frame[link], series, rtol=1e-6)
    return link


def epochs(stamps):
    return stamps.as_unit("s").asi8.tolist()


@settings(max_examples=200, phases=[Phase.generate])
@given(
    series=known_series(),
    unit=st.sampled_from(sorted(UNITS)),
    place=st.sampled_from(["header", "cells", "row", "option", "volume", "counter"]),
    separator=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    layout=st.sampled_from(LAYOUTS),
    encoding=st.sampled_from(ENCODINGS),
    title=st.sampled_from(["", "Übersicht\n\n"]),
    newest_first=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n"]),
)
def test_a_table(
    series, unit, place, separator, decimal, layout, encoding, title, newest_first, newline
):
    stamps, name, options = series.index, "Köln", {}
    cells = [f"{value:.12f}".replace(".", decimal) for value in series / UNITS[unit]]
    if place == "header":
        name += f" ({unit})"
    elif place == "cells":
        cells = [f"{cell} {unit}" for cell in cells]
    elif place == "option":
        options["unit"] = unit
    elif place == "volume":
        cells, options["unit"] = [f"{value:.0f}" for value in series * 300 / 8], "bytes"
    elif place == "counter":
        stamps, name = stamps.append(stamps[-1:] + STEP), "Köln ifHCInOctets"
        cells = [str(2**60 + int(count)) for count in [0, *(series * 300 / 8).cumsum()]]
    times = epochs(stamps) if layout == "epoch" else stamps.strftime(layout)
    rows = list(zip(times, cells, strict=True))[:: -1 if newest_first else 1]
    table = pd.DataFrame([("", unit)] * (place == "row") + rows, columns=["time", name])
    text = (title + table.to_csv(sep=separator, index=False)).replace("\n", newline)
    assert assert_reads_back(series, text, encoding, **options) == name


def pairs(stamps, values):
    return list(zip(stamps, values, strict=True))


def lines(head, layout, *columns):
    return head + "".join(layout.format(*row) + "\n" for row in zip(*columns, strict=True))


def binary(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def vnstat(series):
    rows = [
        {"date": {"year": at.year, "month": at.month, "day": at.day}, "rx": 37.5 * rate, "tx": 0}
        | {"time": {"hour": at.hour, "minute": at.minute}}
        for at, rate in series.items()
    ]
    return {"interfaces": [{"name": "eth0", "traffic": {"fiveminute": rows}}]}


def writers(series):
    starts, ends = series.index, series.index + STEP
    bits, octets = series.tolist(), (series / 8).astype(int).tolist()
    table, zulu = series.to_frame("in_bps"), "%Y-%m-%dT%H:%M:%SZ"
    serials = (ends - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)
    polls, counts = epochs(starts[:1].append(ends)), np.cumsum([0, *octets]) * 300
    meta = {"start": polls[1], "end": polls[-1], "step": 300, "legend": ["in (bit/s)"]}
    return {
        "Parquet": lambda: binary(table.to_parquet),
        "xlsx": lambda: binary(table.to_excel),
        "gzip": lambda: gzip.compress(table.to_csv().encode()),
        "Cacti": lambda: lines(
            "Title,a\nVertical Label,bits per second\n\nDate,In\n", "{},{}", ends, bits
        ),
        "PRTG": lambda: lines(
            "Date Time,Date Time(RAW),Traffic In (Speed),Traffic In (Speed)(RAW)\n",
            "{:%m/%d/%Y %I:%M:%S %p} - {:%I:%M:%S %p},{},1 Mbit/s,{}",
            *(starts, ends, serials, octets),
        ),
        "MRTG": lambda: lines(f"{polls[-1]} 1 1\n", "{0} {1} 0 {1} 0", polls[:0:-1], octets[::-1]),
        "fetch": lambda: lines(" INOCTETS\n\n", "{}: {:.10e}", polls[1:], octets),
        "xport JSON": lambda: {"meta": meta, "data": [[rate] for rate in bits]},
        "xport XML": lambda: (
            lines(
                "<xport><legend><entry>in_bps</entry></legend>",
                "<row><t>{}</t><v>{}</v></row>",
                *(polls[1:], bits),
            )
            + "</xport>"
        ),
        "vnStat": lambda: vnstat(series),
        "sar": lambda: lines(
            f"Linux 6.1 (a) {starts[0]:%F}\n\n{starts[0]:%T} IFACE rxkB/s\n",
            "{:%T} eth0 {:.9f}",
            *(ends, series / 8192),
        ),
        "sadf": lambda: lines(
            "# hostname;interval;timestamp;IFACE;rxkB/s\n",
            "a;300;{} UTC;eth0;{:.9f}",
            ends,
            series / 8192,
        ),
        "Prometheus": lambda: {
            "resultType": "matrix",
            "result": [
                {"metric": {"__name__": "ifHCInOctets"}, "values": pairs(polls, map(str, counts))}
            ],
        },
        "VictoriaMetrics": lambda: {
            "metric": {"__name__": "node_network_receive_bytes_total"},
            "values": counts.tolist(),
            "timestamps": [1000 * second for second in polls],
        },
        "Flux": lambda: lines(
            ",result,table,_time,_value,_field\n", ",,0,{},{},in_bps", ends.strftime(zulu), bits
        ),
        "InfluxQL": lambda: {
            "results": [
                {
                    "series": [
                        {
                            "columns": ["time", "in_bps"],
                            "values": pairs(starts.strftime(zulu), bits),
                        }
                    ]
                }
            ]
        },
        "CloudWatch": lambda: {
            "Label": "NetworkIn",
            "Datapoints": [
                {"Timestamp": f"{at:{zulu}}", "Sum": 37.5 * rate} for at, rate in series.items()
            ],
        },
        "Zabbix": lambda: [
            {"itemid": 1, "name": "Bits received", "clock": clock, "value": rate}
            for clock, rate in pairs(polls[1:], bits)
        ],
    }


@pytest.mark.parametrize(
    "format", writers(pd.Series(8.0, pd.date_range("2025", periods=2, freq=STEP)))
)
@settings(max_examples=8, phases=[Phase.generate])
@given(series=known_series(), encoding=st.sampled_from(ENCODINGS))
def test_a_tool_s_own_format(format, series, encoding):
    content = writers(series)[format]()
    assert_reads_back(
        series, content if isinstance(content, str | bytes) else json.dumps(content), encoding
    )
