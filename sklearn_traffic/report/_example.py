"""A small generated fleet, with something of each kind to act on."""

import io

import numpy as np
import pandas as pd

from ..datasets import make_traffic
from ..io import read_inventory

_DAYS = 197
# Each link's level at the start, and its growth in a year.
_LINKS = {
    "edge1 xe-0/0/1 in": (4.2e9, 0.5),
    "edge1 xe-0/0/1 out": (1.3e9, 0.5),
    "edge1 xe-0/0/2": (4.3e9, 0.9),
    "core1 ae3": (6e9, 0.1),
    "core1 ge-1/0/7": (3e8, 0.0),
    "core1 ge-1/0/8": (2e8, 0.1),
    "core1 ge-1/0/9": (1e8, 0.0),
}
_INVENTORY = """link,name,speed,commit,price,overage_price
edge1 xe-0/0/1,Transit,40G,4G,0.30,0.45
edge1 xe-0/0/2,Exchange,10G
core1 ae3,Backbone north,10G
core1 ge-1/0/7,Campus,1G
core1 ge-1/0/8,Branch office,1G
core1 ge-1/0/9,New customer,1G
"""


def example_fleet() -> pd.DataFrame:
    """Return links in bit/s: one is full, one filling, one over its commit, one down, one new."""
    frame = pd.DataFrame(
        {
            link: make_traffic(_DAYS, level=level, growth=growth, noise=0.05, random_state=seed)
            for seed, (link, (level, growth)) in enumerate(_LINKS.items())
        }
    )
    days = (frame.index[-1] - frame.index) / pd.Timedelta(days=1)
    frame["core1 ae3"] = np.minimum(frame["core1 ae3"] * np.where(days < 19.5, 1.75, 1), 9.8e9)
    frame.loc[days < 0.2, "core1 ge-1/0/8"] = 0
    frame.loc[days > 2, "core1 ge-1/0/9"] = np.nan
    return frame


def example_inventory() -> pd.DataFrame:
    """Return the names, speeds and contracts of :func:`example_fleet`."""
    return read_inventory(io.StringIO(_INVENTORY))
