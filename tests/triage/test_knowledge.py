import pytest

from ids_core.errors import InputError, NightshiftError
from ids_core.triage.catalogue import Catalogue
from ids_core.triage.knowledge import Knowledge
from ids_core.triage.stix import read_bundle
from ids_core.triage.template import draft_from_template
from ids_core.triage.verify import verify
from tests.reports import evidence_of

PUBLIC_LABELS = """Portscan; PortScan; DoS Hulk; DDoS; DoS GoldenEye; FTP-Patator; DoS slowloris; SSH-Patator;
DoS Slowhttptest; Infiltration; Infiltration - Portscan; Botnet; Bot; Heartbleed; Web Attack - SQL Injection;
Web Attack \ufffd XSS; Web Attack ï¿½ Brute Force; Syn; DDOS attack-HOIC; SSH-Bruteforce; SQL Injection;
Brute Force -XSS; DoS attacks-Slowloris; DoS attacks-Hulk; injection; password; dos; mitm; scanning; xss;
backdoor; Theft; Reconnaissance; External-Attack-to-Device; C&C; C&C-Torii; C&C-FileDownload; FileDownload;
PartOfAHorizontalPortScan"""


@pytest.fixture(scope="module")
def knowledge():
    return Knowledge()


def test_every_label_of_the_public_logs_matches_exactly(knowledge):
    assert len(knowledge.techniques) >= 40
    assert [label for label in PUBLIC_LABELS.split(";") if knowledge.retrieve(label).match != "exact"] == []


@pytest.mark.parametrize(
    ("label", "technique"),
    [
        ("telnet brute force", "T1110"),
        ("NmapPortScan", "T1046"),
        ("crypto miner", "T1496"),
        ("DrDoS_NTP", "T1498"),
    ],
)
def test_other_labels_are_matched_by_their_words(knowledge, label, technique):
    found = knowledge.retrieve(label)
    assert (found.match, found.technique.id[:5]) == ("similar", technique)


@pytest.mark.parametrize("label", ["1", "", "Malicious", "unknown anomaly", "banana bread service", "端口"])
def test_a_label_that_says_nothing_has_no_match(knowledge, label):
    assert knowledge.retrieve(label).match == "no match"


def test_the_user_may_map_a_label():
    assert Knowledge(labels={"DDoS": "T1499"}).retrieve("ddos").technique.id == "T1499"
    with pytest.raises(NightshiftError, match="T9999"):
        Knowledge(labels={"x": "T9999"})


def test_ids_names_and_tactics_are_those_of_mitre(knowledge, datasets):
    official = {t.id: t for t in read_bundle(datasets / "attack/enterprise-attack.json.gz").techniques}
    for technique in knowledge.techniques.values():
        assert (technique.name, technique.tactics) == (
            official[technique.id].name,
            official[technique.id].tactics,
        )
    assert "T1064" not in official  # deprecated
    assert "T1086" not in official  # revoked


def test_every_technique_makes_a_report_that_passes_the_verifier(knowledge, workspace):
    evidence = evidence_of(workspace)
    for technique in knowledge.techniques:
        found = evidence.model_copy(update={"retrieval": knowledge.retrieve(technique)})
        assert verify(draft_from_template(found), found) == []


def test_the_catalogue_offers_what_suits_the_technique(knowledge):
    catalogue = Catalogue()
    assert len(catalogue.entries) >= 25
    keys = [entry.key for entry in catalogue.suited("flow", (knowledge.techniques["T1110.001"],))]
    assert keys.index("review_logins") < keys.index("inspect_zeek_conn")
    assert not {"isolate_host", "inspect_process_tree"} & set(keys)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[call]\nkind = "action"\ntext = "Call us."', r"\[call\] logs"),
        ('[call]\nkind = "action"\ntext = "Call us."\nlogs = ["rota"]', "no check suits"),
        ('kind = "action"', "outside any entry"),
        ("[call", "line 1|end of document"),
    ],
)
def test_a_faulty_catalogue_is_refused_with_the_place(tmp_path, text, cause):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        Catalogue(tmp_path / "own.toml")
