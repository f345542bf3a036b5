import statistics
from datetime import UTC, datetime
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ids_core.features.context import connections, context

SECONDS = st.one_of(st.integers(0, 8000), st.sampled_from([0, 59, 60, 61, 3600, 3660]))
EVENTS = st.lists(
    st.tuples(
        SECONDS, st.sampled_from("ab"), st.sampled_from("xy"), st.sampled_from([22, 80]), st.booleans()
    ),
    min_size=1,
    max_size=30,
)


def as_connections(events):
    rows = [
        (datetime.fromtimestamp(second, UTC), host, peer, port, failed, 1, str(number))
        for number, (second, host, peer, port, failed) in enumerate(events)
    ]
    names = ["_time", "_actor", "_target", "_target_port", "failed", "_actor_port", "_reference"]
    return connections(pl.DataFrame(rows, names, orient="row"), pl.col("failed"))


def by_definition(events, now, host, peer, port):
    expected = {}
    for name, window in (("1m", 60), ("1h", 3600)):
        past = [event for event in events if event[1] == host and now - window < event[0] <= now]
        expected[f"host_connections_{name}"] = len(past)
        expected[f"host_peers_{name}"] = len({event[2] for event in past})
        expected[f"host_ports_{name}"] = len({event[3] for event in past})
        expected[f"host_failure_share_{name}"] = statistics.fmean(event[4] for event in past)
    times = sorted(event[0] for event in past if event[2:4] == (peer, port))
    gaps = [later - earlier for earlier, later in pairwise(times)]
    mean = statistics.fmean(gaps) if gaps else None
    return expected | {
        "channel_connections_1h": len(times),
        "channel_interval_mean_1h": mean,
        "channel_regularity_1h": mean and mean / (mean + statistics.pstdev(gaps)) if len(gaps) > 1 else None,
    }


@given(EVENTS)
def test_features_equal_their_definition(events):
    for event, found in zip(events, context(as_connections(events)).iter_rows(named=True), strict=True):
        assert found == {
            name: v and pytest.approx(v, rel=1e-5) for name, v in by_definition(events, *event[:4]).items()
        }


@given(EVENTS, st.data())
def test_neither_a_cut_nor_a_row_logged_twice_changes_them(events, data):
    everything, cut = as_connections(events), data.draw(st.integers(0, len(events) - 1))
    assert context(everything[cut:], [everything]).equals(context(everything)[cut:])
