import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ids_core.robustness.moves import KNOBS, plan_move, random_shares
from ids_core.robustness.realistic import RealisticAttacker, why_not_realistic
from ids_core.robustness.search import search
from ids_core.settings.robustness import AttackerLimits
from ids_core.sources.formats import builtin_schema

LIMITS = AttackerLimits()
EVERYTHING = np.ones((1, KNOBS))


def meter(times, forward, sizes):
    """CICFlowMeter's features, from the packets themselves."""
    sent, answered, seconds = forward.sum(), (~forward).sum(), np.ptp(times) / 1e6
    row = {
        "Flow Duration": np.ptp(times),
        "Total Fwd Packet": sent,
        "Total Bwd packets": answered,
        "Total Length of Fwd Packet": sizes[forward].sum(),
        "Total Length of Bwd Packet": sizes[~forward].sum(),
        "Flow Bytes/s": sizes.sum() / seconds,
        "Flow Packets/s": len(times) / seconds,
        "Fwd Packets/s": sent / seconds,
        "Bwd Packets/s": answered / seconds,
        "Fwd IAT Total": np.ptp(times[forward]),
        "Bwd IAT Total": np.ptp(times[~forward]) if answered else 0,
        "Fwd Header Length": 32 * sent,
        "Fwd Seg Size Min": 32,
        "Fwd Act Data Pkts": np.count_nonzero(sizes[forward][1:]),
        "Down/Up Ratio": answered / sent,
        "Packet Length Variance": sizes.var(ddof=1),
        "Average Packet Size": sizes.mean(),
        "Fwd Segment Size Avg": sizes[forward].mean(),
        "Subflow Fwd Packets": sent // len(times),
        "Subflow Fwd Bytes": sizes[forward].sum() // len(times),
        "Subflow Bwd Packets": 0,
        "Subflow Bwd Bytes": sizes[~forward].sum() // len(times),
    }
    for name, values in {
        "Packet Length": sizes,
        "Fwd Packet Length": sizes[forward],
        "Bwd Packet Length": sizes[~forward],
        "Flow IAT": np.diff(times),
        "Fwd IAT": np.diff(times[forward]),
        "Bwd IAT": np.diff(times[~forward]),
    }.items():
        values = values if len(values) else np.zeros(1)
        spread = values.std(ddof=1) if len(values) > 1 else 0
        parts = {"Mean": values.mean(), "Std": spread, "Min": values.min(), "Max": values.max()}
        row |= {f"{name} {part}": value for part, value in parts.items()}
    return row


def moved(log_format, row, shares, limits=LIMITS):
    attacker = RealisticAttacker(log_format, list(row), limits)
    return dict(zip(row, attacker.moved(np.array([list(row.values())], float), shares)[0], strict=True))


@given(st.integers(0, 10_000), st.integers(2, 30), st.sampled_from(["tail", "spread"]))
def test_a_moved_row_is_what_a_meter_makes_of_the_moved_packets(seed, count, delay):
    random = np.random.default_rng(seed)
    times = random.integers(1, 300_000, count).cumsum().astype(float)
    forward = np.append(True, random.random(count - 1) < 0.5)
    sizes = random.integers(0, 900, count) * (random.random(count) < 0.7) * 1.0
    row, shares = meter(times, forward, sizes), random.random((1, KNOBS))
    shares[0, 1:3] = (1, 0) if delay == "tail" else (0, 1)
    shares[0, 4] = max(shares[0, 4], 0.1)
    flow = (np.array([value]) for value in (np.ptp(times) / 1e6, forward.sum(), sizes[forward].max()))
    move = plan_move(shares, LIMITS, *flow)

    added = int(move.packets[0])
    times = times + 1e6 * move.held * (forward.cumsum() - 1) / max(forward.sum() - 1, 1)
    expected = meter(
        np.append(times, times[-1] + 1e6 * move.tail * np.arange(1, added + 1) / added),
        np.append(forward, np.ones(added, bool)),
        np.append(sizes + forward * move.padding, move.size.repeat(added)),
    )
    found = moved("cicflow", row, shares)
    estimated = ("Flow IAT Std", "Flow IAT Max", "Bwd IAT") if move.held[0] else ()
    for name in (name for name in row if not name.startswith(estimated)):
        assert found[name] == pytest.approx(expected[name], rel=1e-4, abs=1e-3), name


def test_the_largest_move_keeps_to_the_limits():
    row = meter(np.array([0, 1e6, 3e6]), np.array([True, False, True]), np.array([100.0, 50, 1000]))
    found = moved("cicflow", row, EVERYTHING)
    assert found["Flow Duration"] == 3e6 + 7e6
    assert found["Total Fwd Packet"] == 22
    assert (found["Fwd Packet Length Min"], found["Fwd Packet Length Max"]) == (560, 1460)
    assert moved("cicflow", row, EVERYTHING, AttackerLimits(mtu=9000))["Fwd Packet Length Max"] == 2024


def test_a_long_pause_becomes_an_idle_period():
    row = meter(np.array([0, 1e6, 4e6]), np.array([True, False, True]), np.zeros(3))
    found = moved("cicflow", row | {"Idle Max": 0, "Active Max": 0}, np.array([[1.0, 0, 0, 0, 0, 0]]))
    assert (found["Flow IAT Max"], found["Idle Max"], found["Active Max"]) == (12e6, 12e6, 1e6)


@pytest.mark.parametrize(
    ("log_format", "before", "after"),
    [
        (
            "zeek",
            {"duration": 2, "orig_pkts": 3, "orig_bytes": 30, "orig_ip_bytes": 150},
            [7, 23, 30 + 23 * 1024, 150 + 23 * 1024 + 20 * 40],
        ),
        (
            "suricata",
            {"flow.age": 2, "flow.pkts_toserver": 3, "flow.bytes_toserver": 192},
            [7, 23, 192 + 23 * 1024 + 20 * 54],
        ),
    ],
)
def test_zeek_and_suricata_count_the_added_bytes_their_own_way(log_format, before, after):
    assert list(moved(log_format, before, EVERYTHING).values()) == after


@pytest.mark.parametrize("log_format", ["cicflow", "zeek", "suricata"])
def test_whatever_the_row_no_move_is_no_change_and_flags_and_the_other_side_are_kept(log_format):
    random, columns = np.random.default_rng(0), builtin_schema(log_format).features
    names = [column.name for column in columns]
    matrix = random.choice([-1, 0, 0, 1, 2, 50, 1e6, 1e30], (500, len(names))).astype(np.float32)
    attacker = RealisticAttacker(log_format, names, LIMITS)
    attacked = attacker.moved(matrix, random_shares(random, 500))
    others = ("Flag", "Win", "resp_", "toclient", "Bwd Packet Length", "Total Bwd", "Length of Bwd")
    kept = [c.kind == "category" or c.role == "context" or any(o in c.name for o in others) for c in columns]
    assert why_not_realistic(log_format, names) is None
    assert np.isfinite(attacked).all()
    assert (attacked[:, kept] == matrix[:, kept]).all()
    assert (attacker.moved(matrix, np.zeros((500, KNOBS))) == matrix).all()


def test_it_says_where_it_does_not_apply():
    assert "flow format" in why_not_realistic("linux-process", ["duration"])
    assert "orig_pkts" in why_not_realistic("zeek", ["duration", "orig_ip_bytes"])


def test_the_search_beats_blind_draws_within_its_budget_and_spares_fooled_rows():
    random, asked = np.random.default_rng(0), []

    def margin(rows, points):
        asked.extend(rows)
        return np.where(rows == 0, -1, 5 - points.sum(axis=1))

    found = search(np.zeros((200, 6)), margin, lambda rows: random.random((len(rows), 6)), 59, random)
    blind = (random.random((200, 59, 6)).sum(axis=2) > 5).any(axis=1)
    assert (found.sum(axis=1) > 5).mean() > 3 * blind.mean()
    assert (asked.count(0), np.bincount(asked).max()) == (1, 60)
    assert not found[0].any()
