from datetime import UTC, datetime, timedelta

import polars as pl
from hypothesis import given
from hypothesis import strategies as st

from ids_core.features.windows import PADDING, sliding_windows
from ids_core.sources.schema import ACTOR, ENVELOPE, TIME

START = datetime(2026, 1, 5, tzinfo=UTC)


def events(pairs):
    rows = [(host, None if second is None else START + timedelta(seconds=second)) for host, second in pairs]
    return pl.DataFrame(rows, schema={name: ENVELOPE[name] for name in (ACTOR, TIME)}, orient="row")


@given(st.lists(st.tuples(st.sampled_from(["a", "b", None]), st.integers(0, 5)), max_size=30))
def test_a_window_is_the_hosts_last_events_in_time_order(pairs):
    for row, window in enumerate(sliding_windows(events(pairs), 4).tolist()):
        host, second = pairs[row]
        before = sorted((s, at) for at, (h, s) in enumerate(pairs) if h == host and (s, at) <= (second, row))
        wanted = [at for _, at in before[-4:]]
        assert window == wanted + [PADDING] * (4 - len(wanted))


def test_a_log_without_hosts_or_times_is_one_sequence_in_its_own_order():
    assert sliding_windows(events([(None, None)] * 3), 2).tolist() == [[0, PADDING], [0, 1], [1, 2]]
