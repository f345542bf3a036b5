import csv
import io
import json
import re

import jsonschema
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from ids_core.reporting.exports_siem import OCSF_VERSION, ecs_lines, navigator_layer, ocsf_findings
from ids_core.reporting.exports_text import incidents_csv, night_markdown, spreadsheet_csv
from ids_core.triage.evidence import Technique
from tests.nights import case_of, night_of


def technique(id):
    return Technique(id=id, name="A technique", tactics=("impact",), severity=0.5, summary="Words.")


NOTHING = {"actors": (), "actor_count": 0, "targets": (), "target_count": 0, "ports": (), "port_count": 0}
NIGHT = night_of(
    case_of(0.9, "escalate", "high", technique=technique("T1110.001")),
    case_of(
        technique=technique("T1110.001"), actors=("2001:db8::1", "gateway"), actor_count=40, simulated=True
    ),
    case_of(kind="process", technique=technique("T1105"), actors=("=cmd|' /C calc'!A0",), targets=("web",)),
    case_of(0.2, "auto-close", "low", "row", first_time=None, last_time=None, **NOTHING),
    case_of(decision="suppressed", technique=technique("T1046"), suppressed_by=1),
)


def test_findings_are_valid_against_the_ocsf_schema():
    schema = OcsfJsonSchemaEmbedded(get_ocsf_schema(version=OCSF_VERSION)).get_class_schema(
        "detection_finding"
    )
    validator = jsonschema.Draft202012Validator(schema)
    findings = [json.loads(line) for line in ocsf_findings(NIGHT).splitlines()]
    assert [error.message for finding in findings for error in validator.iter_errors(finding)] == []
    assert not validator.is_valid(findings[0] | {"severity_id": 7})
    assert [(one["severity_id"], one["status_id"]) for one in findings] == [
        (4, 1),
        (3, 1),
        (3, 1),
        (2, 4),
        (3, 3),
    ]
    assert findings[0]["finding_info"]["attacks"][0]["technique"] == {"uid": "T1110"}
    assert findings[0]["start_time"] == 1_772_352_000_000


def test_ecs_events_put_only_addresses_in_address_fields():
    pair, crowd, process, bare, _ = map(json.loads, ecs_lines(NIGHT).splitlines())
    assert pair["destination"] == {"address": "10.0.0.5", "ip": "10.0.0.5", "port": 22}
    assert pair["threat"]["technique"]["subtechnique"]["id"] == ["T1110.001"]
    assert ("source" in crowd, crowd["tags"]) == (False, ["SIMULATED"])
    assert crowd["related"] == {"ip": ["10.0.0.5", "2001:db8::1"]}
    assert (process["host"], "source" in process) == ({"name": "web"}, False)
    assert bare["@timestamp"] == "2026-03-01T08:00:00+00:00"


def test_the_layer_scores_each_technique_by_its_gravest_unsuppressed_incident():
    layer = json.loads(navigator_layer(NIGHT))
    assert (layer["domain"], layer["versions"]["layer"]) == ("enterprise-attack", "4.5")
    by_id = {one.pop("techniqueID"): one for one in layer["techniques"]}
    assert by_id == {
        "T1105": {"score": 60, "comment": "1 incident: Portscan"},
        "T1110": {"showSubtechniques": True},
        "T1110.001": {"score": 90, "comment": "2 incidents: Portscan"},
    }


def test_the_csv_has_a_line_for_each_incident():
    rows = list(csv.DictReader(io.StringIO(incidents_csv(NIGHT).removeprefix("\ufeff"))))
    assert [row["decision"] for row in rows] == [case.decision for case in NIGHT.cases]
    assert (rows[2]["actors"], rows[1]["data"]) == ("'=cmd|' /C calc'!A0", "SIMULATED")


@given(st.text(' =+-@;,"\t\r\nA1', max_size=12), st.sampled_from(",;\t"))
def test_no_cell_is_a_formula_however_a_spreadsheet_splits_the_line(text, delimiter):
    written = spreadsheet_csv(["id", "text"], [["id", text]])
    cells = [
        cell for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter) for cell in row
    ]
    assert not any(re.match(r"\s*[=+\-@]", cell) for cell in cells)


@given(st.lists(st.sampled_from(["<b>", "![a](b)", "|", "`", "*", "\n# ", "&lt;", "\\", "a"]), min_size=1))
def test_log_text_stays_text_in_markdown(pieces):
    label = "".join(pieces)
    tokens = MarkdownIt().enable("table").parse(night_markdown(night_of(case_of(label=label))))
    cells = [token.children for token in tokens if token.type == "inline"][-8:]
    assert [(part.type, part.content) for part in cells[2]] == [("text", " ".join(label.split()))]
