"""What time-series databases and cloud services answer, saved to a file."""

import json

import pandas as pd
import pytest

from sklearn_traffic.records import find_ports, records_of

pytestmark = pytest.mark.filterwarnings("error")
START = 1_710_374_400
TIMES = [f"2024-03-14T00:{minute:02}:00Z" for minute in (0, 5, 10)]


def flux(*tables):
    return "\r\n".join(
        f"#datatype,string,long,dateTime:RFC3339,{types}\r\n,result,table,_time,{names}\r\n"
        + "".join(f",,{number},{time},{row}\r\n" for time in TIMES)
        for number, (names, types, row) in enumerate(tables)
    )


def test_flux_tables_may_differ_in_their_columns(read):
    frame = read(
        flux(
            ("_value,_field,ifName", "double,string,string", "2,rx_bps,007"),
            ("ifName,host,_field,_value", "string,string,string,long", "007,,tx_bps,8"),
            ("ifName,rx_mbps,tx_mbps", "string,double,double", "eth1,1,3"),
        )
    )
    assert frame.iloc[0].to_dict() == {
        "007 rx_bps": 2,
        "007 tx_bps": 8,
        "eth1 rx_mbps": 1e6,
        "eth1 tx_mbps": 3e6,
    }
    assert len(find_ports(records_of(frame))) == 2


@pytest.mark.parametrize("times", [TIMES, [(START + 300 * n) * 10**9 for n in range(3)]])
def test_influxql_series_are_named_by_their_tags(read, times):
    series = [
        {
            "name": "snmp",
            "tags": {"ifName": port, "agent_host": "r1"},
            "columns": ["time", "ifHCInOctets"],
            "values": [[time, size * n] for n, time in enumerate(times)],
        }
        for port, size in (("ae0", 300), ("ae1", 600))
    ]
    frame = read(json.dumps({"results": [{"statement_id": 0, "series": series}]}))
    assert frame.to_dict("list") == {"ae0": [8, 8], "ae1": [16, 16]}
    assert frame.index[0].timestamp() == START + 300


def test_a_victoriametrics_series_may_be_on_several_lines(read):
    metric = {"__name__": "ifHCInOctets", "ifName": "ae0", "instance": "r1"}
    lines = [
        {
            "metric": metric,
            "values": [300 * n for n in rows],
            "timestamps": [1000 * (START + 300 * n) for n in rows],
        }
        for rows in ([2, 3], [0, 1])
    ]
    frame = read("\n".join(map(json.dumps, lines)))
    assert frame.to_dict("list") == {"ae0": [8, 8, 8]}
    assert records_of(frame)["ae0"].labels == (("ifName", "ae0"), ("instance", "r1"))


def metric_data(label, value, **more):
    result = {"Id": "m1", "Label": label, "Timestamps": TIMES[::-1], "Values": [value] * 3}
    return json.dumps({"MetricDataResults": [result], **more})


def statistics(**values):
    points = [{"Timestamp": TIMES[n], "Unit": "Bytes", **values} for n in (1, 2, 0)]
    return json.dumps({"Label": "NetworkOut", "Datapoints": points})


@pytest.mark.parametrize(
    "text",
    [
        metric_data("NetworkIn", 3.75e9),
        metric_data("nat-01 BytesOutToDestination", 3.75e9),
        metric_data("ConnectionBpsEgress", 1e8),
        statistics(Sum=3.75e9, Maximum=1e9),
        statistics(Average=7.5e8, SampleCount=5),
    ],
    ids=range(5),
)
def test_cloudwatch_gives_bits_per_second_from_each_period_s_start(read, text):
    frame = read(text)
    (record,) = records_of(frame).values()
    assert (frame.iloc[:, 0].tolist(), record.unit, record.stamp) == ([1e8] * 3, "bit/s", "start")
    assert frame.index[0].timestamp() == START


def test_zabbix_trends_are_hourly_means_with_their_maxima(read):
    rows = [
        {"itemid": item, "clock": str(START + 3600 * n), "num": "60", "value_min": "1"}
        | {"value_avg": f"{item}0", "value_max": f"{item}5"}
        for n in range(3)
        for item in ("7", "8")
    ]
    frame = read(json.dumps({"jsonrpc": "2.0", "result": rows, "id": 1}))
    assert frame.to_dict("list") == {"7": [70] * 3, "8": [80] * 3}
    assert records_of(frame)["8"].rows["peak"].tolist() == [85] * 3


def test_zabbix_s_export_names_its_items(read):
    item = {"host": {"name": "r1"}, "name": "Interface ae0: Bits sent", "itemid": 7, "value": 5}
    frame = read("\n".join(json.dumps(item | {"clock": START + 60 * n}) for n in range(3)))
    assert frame.attrs["units"] == {"r1 Interface ae0: Bits sent": "bit/s"}


def test_a_list_of_rows_is_a_table(read):
    rows = pd.DataFrame({"time": TIMES, "in_bps": [1, 2, None]})
    for lines in (False, True):
        assert read(rows.to_json(orient="records", lines=lines))["in_bps"].sum() == 3


MATRIX = {"resultType": "matrix", "result": [{"values": [[START, "1"], [START + 60, "2"]]}]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (metric_data("NetworkIn", 1, NextToken="a"), "partial"),
        (statistics(Average=7.5e8), "export the Sum"),
        ('{"MetricDataResults": []}', "no series"),
        ('{"results": [{"error": "database not found"}]}', "failed: database not found"),
        ('{"results": [{"partial": true}]}', "partial"),
        ('{"results": [{"statement_id": 0}]}', "no series"),
        ("#datatype,string,string\n,error,reference\n,out of memory,5\n", "failed: out of memory"),
        ('{"jsonrpc": "2.0", "error": {"message": "Not authorised."}}', "failed: Not authorised"),
        ('{"jsonrpc": "2.0", "result": []}', "no values"),
        ('{"metric": {}, "values": [1], "timestamps": [1, 2]}', "a number for each stamp"),
        (json.dumps({"status": "success", "isPartial": True, "data": MATRIX}), "partial"),
        (json.dumps({"status": "success", "warnings": ["no store"], "data": MATRIX}), "no store"),
    ],
    ids=range(12),
)
def test_a_failed_or_partial_answer_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
