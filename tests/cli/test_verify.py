import gzip
import json

import pytest

from ids_core.triage.template import draft_from_template
from ids_core.triage.verify import verify
from tests.reports import evidence_of


@pytest.fixture
def files(workspace, tmp_path):
    evidence = evidence_of(workspace)
    (tmp_path / "evidence.json").write_text(evidence.model_dump_json(), encoding="utf-8")
    (tmp_path / "report.json").write_text(
        draft_from_template(evidence).model_dump_json(), encoding="utf-8-sig"
    )
    return tmp_path / "report.json", tmp_path / "evidence.json"


def test_verify_passes_a_faithful_report_and_lists_the_faults_of_another(ids, files):
    report, evidence = files
    passed = ids("verify", report, "--evidence", evidence, "--json")
    assert (passed.status, passed.json) == (0, [])
    report.write_bytes(report.read_bytes().replace(b"1,500", b"9,500"))
    failed = ids("verify", report, "--evidence", evidence, "--json")
    assert (failed.status, [violation["field"] for violation in failed.json]) == (1, ["alert_summary"])


@pytest.mark.parametrize("content", ["", "[]", '{"alert_summary": '])
def test_a_malformed_report_is_a_violation_and_malformed_evidence_an_error(ids, files, content):
    report, evidence = files
    report.write_text(content)
    assert ids("verify", report, "--evidence", evidence, "--json").json[0]["kind"] == "schema"
    refused = ids("verify", evidence, "--evidence", report)
    assert (refused.status, "report.json: not an incident's evidence" in refused.err) == (1, True)


def pattern(attack_id, name, **more):
    return {
        "type": "attack-pattern",
        "name": name,
        "description": "Adversaries may [polish](https://example.com) teapots.(Citation: None) They shine.",
        "external_references": [{"source_name": "mitre-attack", "external_id": attack_id}],
        "kill_chain_phases": [{"phase_name": "impact"}],
        **more,
    }


def test_an_import_adds_current_techniques_and_keeps_the_built_in_ones(ids, tmp_path, workspace):
    objects = [
        pattern("T9001", "Teapot Polishing"),
        pattern("T1498", "Network Denial of Service"),
        pattern("T9002", "Old", revoked=True),
        pattern("T9003", "Older", x_mitre_deprecated=True),
    ]
    bundle = tmp_path / "attack.json.gz"
    bundle.write_bytes(gzip.compress(json.dumps({"type": "bundle", "objects": objects}).encode()))
    assert ids("attack", "import", bundle, "--json").json == {"techniques": 2, "left_out": 2}

    listed = {technique["id"]: technique for technique in ids("attack", "list", "--json").json}
    assert listed["T9001"]["summary"] == "Adversaries may polish teapots."
    assert "teapots" not in listed["T1498"]["summary"]
    assert "T9002" not in listed
    assert "T9001" in ids("attack", "match", "teapot").out
    evidence = evidence_of(workspace, label="teapot")
    assert verify(draft_from_template(evidence), evidence) == []


@pytest.mark.parametrize("content", [b"", b"\xff\xfe{", b'{"type": "bundle", "objects": []}', b"a,b\n1,2"])
def test_an_import_refuses_what_is_not_a_bundle(ids, tmp_path, content):
    (tmp_path / "attack.json").write_bytes(content)
    refused = ids("attack", "import", tmp_path / "attack.json")
    assert (refused.status, refused.err.count("\n"), "attack.json" in refused.err) == (1, 1, True)
