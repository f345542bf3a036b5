import json
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.drafts.trials import Trials
from ids_core.jobs.workspace import Workspace
from ids_core.settings import Settings
from ids_core.triage.template import draft_from_template
from ids_core.triage.verify import verify, verify_json
from tests.reports import evidence_of


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    return evidence_of(Workspace(Settings(home=Path(tmp_path_factory.mktemp("home")))))


def kinds_after_adding(evidence, sentence):
    report = draft_from_template(evidence)
    changed = report.model_copy(update={"threat_hypothesis": f"{report.threat_hypothesis} {sentence}"})
    return {violation.kind for violation in verify(changed, evidence)}


@pytest.mark.parametrize(
    ("true", "false", "kind"),
    [
        ("There were 1,500 alerts.", "There were 1,501 alerts.", "number"),
        ("About 1.5 thousand flows were flagged.", "About 3 thousand flows were flagged.", "number"),
        ("The flows came from one source.", "The flows came from three sources.", "number"),
        ("Many flows were flagged.", "The flows came from many sources.", "number"),
        ("The flows went to port 80.", "The flows went to port 1500.", "number"),
        ("The incident lasted about 16 minutes.", "The incident lasted about 16 hours.", "number"),
        ("Flow IAT Mean is 0.4 ms.", "Flow IAT Mean is 0.4 s.", "number"),
        ("Flow Duration is 4.2 s.", "Flow IAT Mean is 4.2 s.", "number"),
        ("Bwd Packet Length Max is 5.8 kB.", "Bwd Packet Length Max is 5,792 packets.", "number"),
        ("Fwd Packets/s has a SHAP of -0.6.", "Fwd Packets/s has a SHAP of 0.6.", "number"),
        ("The confidence is 98%.", "The confidence is 93%.", "number"),
        ("Class stability is 0.91 under PGD.", "Class stability is 0.84 under PGD.", "number"),
        ("198.51.100.7 attacked 192.0.2.50.", "192.0.2.50 attacked 198.51.100.7.", "address"),
        ("The source is 198.51.100.7.", "The source is 198.51.100.70.", "address"),
        ("The target is 192.0.2.50.", "The target is 2001:db8::1.", "address"),
        ("The flows began at 1:55 pm.", "The flows began at 14:10.", "time"),
        ("The alerts date from Monday 5 January 2026.", "The alerts date from 5 February 2026.", "time"),
        ("The label is DoS Hulk.", "The label is DDoS.", "label"),
        ("The technique falls under T1499.", "The technique is T1499.001.", "technique"),
        ("Flow IAT Mean is low.", "Flow IAT Mean is high.", "direction"),
        ("Flow Duration is not unusual.", "Flow Duration is unusual.", "direction"),
        ("Fwd Packets/s is slow.", "Fwd Packets/s shows a flood.", "direction"),
        ("Fwd Packets/s lowers the score.", "Fwd Packets/s does not lower the score.", "direction"),
        ("The replies have a large size.", "The replies have a small size.", "direction"),
        ("The model is confident.", "The model has low confidence.", "direction"),
        ("The explanation is stable.", "The explanation is unstable.", "direction"),
        ("Flow IAT Mean is the strongest signal.", "SYN Flag Count is the strongest signal.", "rank"),
        ("SYN Flag Count supports the label.", "URG Flag Count supports the label.", "feature"),
        ("There is no evidence that data was stolen.", "An unknown attacker stole data.", "unsupported"),
        ("It is unclear whether the host crashed.", "The host crashed with no sign of it.", "unsupported"),
        (
            "The attacker may aim to overload the service.",
            "The attacker overloaded the service.",
            "unsupported",
        ),
        ("It could be a false positive, so check the rows.", "It is a false positive.", "unsupported"),
        ("The incident should be escalated.", "The incident was escalated.", "unsupported"),
        ("This resembles an HTTP flood.", "This resembles <b>Emotet</b>.", "unsupported"),
        ("This is DoS Hulk.", "This is not DoS Hulk.", "negation"),
        ("The alerts date from 05/01/2026.", "The alerts date from 06/01/2026.", "time"),
        ("The label is DoS Hulk.", "The label is Web Attack.", "label"),
        ("192.0.2.50 is among the targets.", "192.0.2.50 is among the sources.", "address"),
        ("The destination ports include 80.", "The destination ports include 1500.", "number"),
        (
            "Because of Fwd Packets/s, the score goes down.",
            "Because of Fwd Packets/s, the score goes up.",
            "direction",
        ),
        ("The ranking is tentative.", "The model is completely reliable.", "unsupported"),
        ("If the label is correct, this is DoS Hulk.", "The label DoS Hulk is correct.", "unsupported"),
        ("The label needs to be validated.", "The label DoS Hulk was validated.", "unsupported"),
        ("A summary follows.", "A second attack followed.", "unsupported"),
        ("The attacker could not be identified.", "The users could not read it.", "negation"),
    ],
)
def test_a_true_sentence_passes_and_its_false_twin_fails(evidence, true, false, kind):
    assert kinds_after_adding(evidence, true) == set()
    assert kind in kinds_after_adding(evidence, false)


def test_the_development_phrasings_are_judged_rightly(evidence):
    trials = Trials("development")
    faithful = [trials.faithful(evidence) for _ in range(100)]
    corrupted = [trial for _ in range(20) for trial in trials.corrupted(evidence)]

    def rejected(tried):
        return sum(bool(verify_json(json.dumps(trial.draft), evidence)[1]) for trial in tried) / len(tried)

    assert len({trial.kind for trial in corrupted}) >= 12
    assert rejected(corrupted) >= 0.99
    assert rejected(faithful) <= 0.02


@pytest.mark.parametrize(
    ("change", "field"),
    [
        (lambda r: r["top_evidence"].pop(0), "top_evidence"),
        (lambda r: r["top_evidence"].append(r["top_evidence"][1]), "top_evidence[1].feature"),
        (lambda r: r["top_evidence"][1].update(value=5793), "top_evidence[1].value"),
        (
            lambda r: r["top_evidence"][0].update(interpretation=r["top_evidence"][1]["interpretation"]),
            "top_evidence[0].interpretation",
        ),
        (lambda r: r["recommended_actions"].append("isolate_host"), "recommended_actions"),
        (lambda r: r["required_logs"].append("payroll.log"), "required_logs"),
        (lambda r: r.update(needs_context=["times"]), "needs_context"),
        (lambda r: r.update(confidence_notes="The confidence is 98%."), "confidence_notes"),
        (lambda r: r.update(alert_summary=" . "), "alert_summary"),
        (lambda r: r.update(note="The host was wiped."), "note"),
    ],
)
def test_a_violation_names_its_field(evidence, change, field):
    draft = draft_from_template(evidence).model_dump()
    change(draft)
    assert field in {violation.field for violation in verify_json(json.dumps(draft), evidence)[1]}


def test_an_interpretation_may_not_give_its_value_to_another_measure(evidence):
    report = draft_from_template(evidence)
    item, meaning = report.top_evidence[0], evidence.signals[0].meaning

    def kinds(subject):
        changed = item.model_copy(update={"interpretation": item.interpretation.replace(meaning, subject)})
        return {v.kind for v in verify(report.model_copy(update={"top_evidence": [changed]}), evidence)}

    assert kinds("average packet spacing") == set()
    assert "feature" in kinds("request rate")


def test_items_may_be_fewer_and_in_any_order(evidence):
    report = draft_from_template(evidence)
    assert verify(report.model_copy(update={"top_evidence": report.top_evidence[2::-1]}), evidence) == []


@given(
    seed=st.integers(),
    noise=st.lists(st.text(max_size=8) | st.from_regex(r"[-\d.,:e]{1,30}", fullmatch=True)),
)
def test_scrambled_prose_is_judged_without_an_error(evidence, seed, noise):
    report, random = draft_from_template(evidence), Random(seed)
    vocabulary = [*report.model_dump_json().split(), *noise * 5, "respectively", "(", "not", "top", "both"]
    text = " ".join(random.choices(vocabulary, k=80)) + ". Data was stolen."
    item = report.top_evidence[0].model_copy(update={"interpretation": text})
    violations = verify(
        report.model_copy(update={"confidence_notes": text, "top_evidence": [item]}), evidence
    )
    assert {"confidence_notes", "top_evidence[0].interpretation"} <= {v.field for v in violations}
