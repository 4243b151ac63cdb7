"""Polls that repeat a counter's last reading, although traffic went on.

An agent may answer from its cache, and Prometheus repeats a scrape until the next one. The next
reading then holds all that was counted meanwhile. A port that is idle looks the same at first, but
does not make up for the pause.
"""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

# A counter that moves regularly, but less often than this, carries a scheduled job.
_SLOWEST_REFRESH = 900.0
_WINDOW = 32
# With under ten packets' worth between polls, a poll without any is no surprise.
_FEW_OCTETS = 15_000


def rates_between_polls(
    increments: NDArray, seconds: NDArray, longest: float, octets: float
) -> NDArray:
    """Return each interval's rate, or NaN if that is a mean over more than ``longest`` seconds.

    Each count is so many ``octets``. The last polls are left out if no refresh was yet due.
    """
    moves = np.flatnonzero(increments)
    busy = (increments[moves] * octets >= _FEW_OCTETS).sum() > len(moves) / 2
    if len(moves) in (1, len(increments)) or not busy:
        return np.where(seconds > longest, np.nan, increments / seconds)
    clock = seconds.cumsum()
    added, waited = increments[moves], np.diff(clock[moves], prepend=0)
    step = float(np.median(seconds))
    # What a move adds took `took` seconds, and stands for the polls of the last `reach` seconds.
    took, reach = seconds[moves], seconds[moves]
    rows = len(increments)
    if period := _refresh_period(waited[1:], step):
        on_time = waited < period + 1.25 * step
        took = np.where(on_time | (took < period), period, took)
        reach = np.where(on_time, waited, took)
        if _roughness(added[1:] / waited[1:]) < _roughness(added[1:] / took[1:]) - 1e-6:
            took = reach
        if clock[-1] - clock[moves[-1]] < period + step:
            rows = moves[-1] + 1
    caught_up = _makes_up_for_the_pause(added, waited, took, paused=waited > reach + step / 2)
    took, reach = np.where(caught_up, waited, took), np.where(caught_up, waited, reach)

    move = np.minimum(np.searchsorted(moves, np.arange(rows)), len(moves) - 1)
    ahead = clock[moves[move]] - clock[:rows]
    rates = np.where(took > longest, np.nan, added / took)[move]
    idle = np.where(seconds[:rows] > longest, np.nan, 0.0)
    return np.where((ahead >= 0) & (ahead < reach[move] - 1e-6), rates, idle)


def _refresh_period(waited: NDArray, step: float) -> float | None:
    """Return the time between a counter's moves, if they keep a clock that is slower than polls."""
    usual = waited[waited < np.median(waited) + 1.25 * step]
    held = usual > 1.5 * step
    if held.sum() < 2 or held.mean() < 0.15 or len(usual) < 0.8 * len(waited):
        return None
    # On a clock, every stretch of as many moves is equally long, to within a poll.
    count = min(_WINDOW, (len(usual) + 1) // 2)
    stretches = sliding_window_view(usual, count).sum(axis=1)
    if (abs(stretches - np.median(stretches)) <= 1.25 * step).mean() < 0.9:
        return None
    period, error = float(usual.mean()), step / len(usual)
    rounded = (round(period / size) * size for size in (60, 30, 10, 5, 1))
    period = next((each for each in rounded if abs(each - period) <= error), period)
    return period if period <= _SLOWEST_REFRESH else None


def _makes_up_for_the_pause(
    added: NDArray, waited: NDArray, took: NDArray, paused: NDArray
) -> NDArray:
    """Tell the moves whose rate is like those nearby only if it is spread over the pause."""
    spread, sudden = np.log(added / waited), np.log(added / took)
    prompt = pd.Series(np.where(paused, np.nan, sudden))
    sides = pd.concat([prompt.ffill(limit=2), prompt.bfill(limit=2)], axis=1)
    nearby = sides.mean(axis=1).to_numpy()
    steady = sides.sub(spread, axis=0).abs().max(axis=1).to_numpy() < np.log(2)
    return paused & steady & (abs(spread - nearby) < abs(sudden - nearby))


def _roughness(rates: NDArray) -> float:
    return float(np.nansum(abs(np.diff(np.log(rates)))))
