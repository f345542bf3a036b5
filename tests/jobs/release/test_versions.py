"""Moving the champion. Versions here are copies of one model, entered with a given verdict."""

import shutil
from pathlib import Path

import pytest

from ids_core.evaluation.verdict import GateVerdict
from ids_core.jobs import audit
from ids_core.jobs.release.champion import find_version, load_record
from ids_core.jobs.release.promotion import approve, reject
from ids_core.jobs.release.versions import enter
from ids_core.jobs.workspace import Workspace
from tests.registered import SOURCE, flows, with_champion


@pytest.fixture
def ws(home, monkeypatch):
    return with_champion(home, monkeypatch)


def enter_copy(ws, run_id, faults=(), model="stack", **changes):
    first = find_version(ws, SOURCE, "stack", 1)

    def prepare(folder, earlier):
        shutil.copytree(ws.registry.address(first, ""), folder, dirs_exist_ok=True)
        champion = next((version.number for version in earlier if version.champion), None)
        verdict = GateVerdict(champion=champion, faults=faults)
        return load_record(ws, first).model_copy(
            update={"run_id": run_id, "model": model, "verdict": verdict, **changes}
        )

    return enter(ws, SOURCE, model, run_id, prepare)


def standing(ids):
    return [(each["status"], each["champion"]) for each in ids("models", "list", "--json").json]


def test_promotion_and_rollback_by_hand_are_audited(ws, ids):
    assert enter_copy(ws, "second").promoted
    assert not enter_copy(ws, "third", ["it is worse"]).promoted
    assert "it is worse" in ids("models", "show", 3).out

    promoted = ids("models", "promote", 3, "--reason", "labels checked", "--json").json
    assert promoted["reasons"] == ["promoted by hand, although it is worse"]
    assert standing(ids) == [("promoted", False), ("promoted", False), ("promoted", True)]
    assert ids("models", "rollback", "--json").json["version"] == 2
    assert "version 1 (SIMULATED) is the champion" in ids("models", "rollback").out
    assert standing(ids) == [("promoted", True), ("rolled back", False), ("rolled back", False)]
    assert "none to go back to" in ids("models", "rollback").err

    entries = audit.list_entries(ws, "cicflow-stack")
    actions = ["promoted", "promoted", "refused", "promoted", "rolled back", "rolled back"]
    assert [entry["action"] for entry in entries] == [f"model {action}" for action in actions]
    assert entries[3]["detail"] == {"version": 3, "reason": "labels checked", "overruled": ["it is worse"]}
    assert entries[3]["actor"] != audit.SYSTEM


def test_a_rerun_does_not_undo_a_rollback(ws, ids):
    enter_copy(ws, "second")
    ids("models", "rollback")
    again = enter_copy(ws, "second")
    assert (again.version, again.promoted, again.existing) == (2, False, True)


def test_a_paper_model_is_not_promoted_but_can_be_used_by_its_version(ws, ids, tmp_path):
    held = enter_copy(ws, "paper", model="dnn", recipe="paper")
    assert (held.status, held.promoted) == ("held", False)
    flows(1, 200).write_csv(file := tmp_path / "flows.csv")
    refused = ids("evaluate", file, "--model", "dnn")
    assert (refused.status, "--version 1" in refused.err) == (1, True)
    assert ids("evaluate", file, "--model", "dnn", "--version", 1, "--json").json["rows"] == 200


def test_an_approval_that_comes_after_a_newer_promotion_changes_nothing(ws, monkeypatch):
    monkeypatch.setenv("IDS_GATE__APPROVAL", "true")
    ws = Workspace()
    for night in ("monday", "tuesday", "wednesday"):
        enter_copy(ws, night)
    assert reject(ws, SOURCE, "stack", 4, "the approver").status == "rejected"
    assert not approve(ws, SOURCE, "stack", 4, "the approver").promoted
    assert approve(ws, SOURCE, "stack", 3, "the approver").promoted
    assert approve(ws, SOURCE, "stack", 2, "the approver").status == "superseded"
    assert find_version(ws, SOURCE).number == 3


def test_a_damaged_or_unknown_version_is_not_promoted(ws, ids):
    folder = Path(enter_copy(ws, "second", ["it is worse"]).card).parent
    (folder / "model/artifacts/detector/network.safetensors").write_bytes(b"half a file")
    damaged, unknown = ids("models", "promote", 2), ids("models", "promote", 9)
    assert (damaged.status, "network.safetensors" in damaged.err) == (1, True)
    assert (unknown.status, "has no version 9" in unknown.err) == (1, True)
    assert find_version(ws, SOURCE).number == 1


def test_mlflow_holds_the_lineage_the_figures_and_the_card(ws, ids):
    shown, client = ids("models", "show", "--json").json, ws.registry._client
    run = client.get_run(client.get_model_version_by_alias("cicflow-stack", "champion").run_id)
    assert [each.dataset.digest for each in run.inputs.dataset_inputs] == shown["batches"]
    assert run.data.metrics["macro_f1"] == shown["metrics"]["macro_f1"]
    assert "pgd_macro_f1" in run.data.metrics
    assert (run.data.tags["data"], run.data.params["seed"]) == ("SIMULATED", "0")
    files = {file.name for file in Path(shown["card"]).parent.rglob("*")}
    assert {"card.html", "card.json", "MLmodel"} <= files
    assert not [name for name in files if name.endswith((".pkl", ".lock"))]
