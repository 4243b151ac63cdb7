import io

import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

from sklearn_traffic import apply_inventory, forecast_bill, read_inventory
from sklearn_traffic.cli import main
from sklearn_traffic.datasets import make_traffic
from sklearn_traffic.records import find_ports, records_of

CLEAN = "link,name,speed,commit,price,overage_price,billing_day,group\n"
CLEAN += "ae1,Zürich,10G,2.5G,0.35,0.5,15,isp\n"
NAMES = ["ae1 in", "ae1 out", "ae1 out max", "ae2 in", "ae2 out", "xe0"]
TRAFFIC = pd.DataFrame({name: make_traffic(59, step="1h", random_state=0) for name in NAMES})
TRAFFIC.attrs["units"] = dict.fromkeys(NAMES, "bit/s")


def read(text, encoding="utf-8"):
    return read_inventory(io.BytesIO(text.encode(encoding)))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (
            "Port;Short Name;SPEED;Commit;Price;Overage price;Billing day;Bill group\r\n"
            "ae1;Zürich;10 Gbit/s;2,5G;0,35 €;0,5;15.;isp\r\n;;;\r\n",
            "cp1252",
        ),
        (
            "Our links, 2025\n\nlink\tname\tnotes\tspeed (Mbit/s)\tcommit [G]\tprice\toverage"
            "\tstart day\tgroup\n ae1 \tZürich\tx\t10000\t2.5\t$0.35\t.5\t15th\tisp",
            "utf-16",
        ),
        (CLEAN.replace("0.35", "350").replace(",price,", ",price (EUR/Gbit/s),"), "utf-8-sig"),
    ],
)
def test_an_inventory_as_people_save_it_reads_as_a_clean_one(text, encoding):
    assert_frame_equal(
        *(table.reset_index(drop=True) for table in (read(text, encoding), read(CLEAN)))
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ae1,10G\n", "needs a header"),
        ("link,comit\nae1,2G\n", "If that is commit"),
        ("link,speed,capacity\nae1,1G,1G\n", "two columns for the speed"),
        ("link,speed\nae1,1000\n", "Line 2.*needs a unit"),
        ("link;speed\nae1;2,500M\n", "decimal mark or thousands"),
        ("link,price\nae1,0,35\n", "Line 2.*more cells"),
        ("link,price\nae1,cheap\n", "plain number"),
        ("link,billing_day\nae1,32\n", "from 1 to 31"),
        ("link,speed\n,1G\n", "names no link"),
        ("link,speed\nae1,1G\nae11,1G\n", "Line 3.*'ae11', which matches no link"),
        ("link,speed\nae1,1G\nAE1 in,2G\n", "Lines 2 and 3"),
        ("link,name\nae*,Core\n", "one name to all links"),
        ("link,name\nae1,Core\nae2,Core\n", "two links the name"),
    ],
)
def test_a_bad_inventory_names_its_line_and_cause(text, message):
    with pytest.raises(ValueError, match=message):
        apply_inventory(TRAFFIC, read(text))


def test_a_port_is_renamed_with_its_directions_and_a_name_beats_a_pattern():
    traffic, settings = apply_inventory(TRAFFIC, read("link,name,speed\nae1,Transit,40G\n*,,1G\n"))
    records = records_of(traffic)
    assert find_ports(records)["Transit"] == {"in": "Transit in", "out": "Transit out"}
    assert records["ae1 out max"].of == "Transit out"
    assert settings["speed"]["Transit in"] == "40000000000 bit/s"
    assert settings["speed"]["xe0"] == "1000000000 bit/s"
    assert list(TRAFFIC) == list(TRAFFIC.attrs["units"]) == NAMES


@pytest.mark.parametrize("contract", ["ae1,3G,15,isp\nae2,,,isp", "ae?,,,isp\nisp,3G,15,"])
def test_a_group_shares_one_bill(contract):
    traffic, settings = apply_inventory(TRAFFIC, read(f"link,commit,billing_day,group\n{contract}"))
    bills = forecast_bill(traffic, month="2025-01", **settings).table.set_index("link")
    alone = forecast_bill(TRAFFIC[["xe0"]], month="2025-01", start_day=15).table.iloc[0]
    assert bills.loc["isp", ["commit", "so_far"]].tolist() == [3e9, 2 * alone["so_far"]]


@pytest.mark.parametrize(
    ("command", "column", "value"), [("capacity", "speed", 1e10), ("bill", "commit", 2.5e9)]
)
def test_the_commands_take_an_inventory_and_a_flag_comes_first(
    command, column, value, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    TRAFFIC[["ae1 in", "xe0"]].to_csv("in.csv")
    (tmp_path / "links.csv").write_text("link,name,speed,commit\nae1 in,A,10G,2.5G\nxe0,B,1G,1G\n")
    options = command, "in.csv", "--unit", "bit/s", "--inventory", "links.csv", "-o", "t.csv"
    CliRunner().invoke(main, [*options, f"--{column}", "B=7G"])
    assert pd.read_csv("t.csv").set_index("link")[column].to_dict() == {"A": value, "B": 7e9}
    assert CliRunner().invoke(main, [*options, "--link", "ae1"]).exit_code == 0
