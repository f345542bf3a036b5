"""The default drafter: a report put together from the evidence by fixed rules."""

from ids_core.triage.evidence import Activity, Evidence, Signal
from ids_core.triage.report import EvidenceItem, Report
from ids_core.triage.wording import counted, listed, percent, quoted

_NAMED = 3
_ACTIONS, _CHECKS = 5, 3
_STABLE = 0.8
_NOUNS = {"flow": "flow", "process": "process record", "row": "row"}


def draft_from_template(evidence: Evidence) -> Report:
    actions = [entry.key for entry in evidence.catalogue if entry.kind == "action"][:_ACTIONS]
    checks = [entry.key for entry in evidence.catalogue if entry.kind == "check"][:_CHECKS]
    return Report(
        alert_summary=_summary(evidence),
        predicted_label=evidence.label,
        top_evidence=[_item(signal, evidence.label) for signal in evidence.signals],
        threat_hypothesis=_hypothesis(evidence),
        confidence_notes=_confidence(evidence),
        false_positive_checks=checks,
        recommended_actions=actions,
        required_logs=evidence.logs_for(actions + checks),
        needs_context=evidence.gaps,
    )


def _summary(evidence: Evidence) -> str:
    activity = evidence.activity
    flagged = f"The model flagged {counted(activity.alerts, _NOUNS[activity.kind])}{_parties(activity)}"
    headline = f"{flagged} as {evidence.label}{_when(activity)}."
    if not evidence.signals or evidence.signals[0].shap < 0:
        return headline
    strongest = evidence.signals[0]
    return f"{headline} The strongest signal is the {strongest.meaning}: {strongest.reading}."


def _some(names: list[str], count: int, noun: str) -> str:
    if count <= min(len(names), _NAMED):
        return listed(names)
    return f"{counted(count, noun)} (including {listed(names[: _NAMED - 1])})"


def _parties(activity: Activity) -> str:
    process = activity.kind == "process"
    text = ""
    if activity.actors:
        actors = _some(
            [*map(quoted, activity.actors)], activity.actor_count, "command" if process else "source"
        )
        text += f" {'of' if process else 'from'} {actors}"
    if activity.targets:
        targets = _some(
            [*map(quoted, activity.targets)], activity.target_count, "host" if process else "target"
        )
        text += f" {'on' if process else 'to'} {targets}"
    if activity.port_count > min(len(activity.ports), _NAMED):
        text += f" across {counted(activity.port_count, 'port')}"
    elif activity.ports:
        text += f" on port{'s' * (len(activity.ports) > 1)} {listed([*map(str, activity.ports)])}"
    return text


def _when(activity: Activity) -> str:
    first, last = activity.first_time, activity.last_time
    if not (first and last):
        return ""
    if first.date() != last.date():
        return f", from {first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S} UTC"
    if f"{first:%X}" == f"{last:%X}":
        return f", at {first:%H:%M:%S} UTC on {first:%Y-%m-%d}"
    return f", between {first:%H:%M:%S} and {last:%H:%M:%S} UTC on {first:%Y-%m-%d}"


def _item(signal: Signal, label: str) -> EvidenceItem:
    effect = "raises" if signal.shap > 0 else "lowers"
    if signal.shap > 0 and signal.level == "typical":
        effect = "still raises"
    return EvidenceItem(
        feature=signal.feature,
        value=signal.value,
        shap=signal.shap,
        sign=signal.sign,
        qualitative_token=signal.token,
        interpretation=f"The {signal.meaning} is {signal.reading}; it {effect} the {label} score.",
    )


def _hypothesis(evidence: Evidence) -> str:
    retrieval, sentences = evidence.retrieval, []
    if not (technique := retrieval.technique):
        sentences.append(f"No ATT&CK technique matches the label {evidence.label}.")
    elif retrieval.match == "exact":
        sentences.append(f"If the label is right, this is {technique.name} ({technique.id}).")
    else:
        sentences.append(f"By its wording alone, the label resembles {technique.name} ({technique.id}).")
    if technique and technique.summary:
        sentences.append(f"In this technique, {technique.summary[0].lower()}{technique.summary[1:]}")

    favouring = [signal for signal in evidence.signals if signal.shap > 0]
    if telling := _tokens([s for s in favouring if s.level != "typical" or s.behaviour]):
        sentences.append(f"In favour of the label: {telling}.")
    elif favouring:
        sentences.append("The values that favour the label are all within the benign range.")
    if opposing := _tokens([signal for signal in evidence.signals if signal.shap < 0]):
        sentences.append(f"Against the label: {opposing}.")
    sentences.extend(f"The command may also point to {t.name} ({t.id})." for t in retrieval.related)
    sentences.append("The evidence does not show whether an attack succeeded.")
    return " ".join(sentences)


def _tokens(signals: list[Signal]) -> str:
    return listed(list(dict.fromkeys(signal.token for signal in signals))[:_NAMED])


def _confidence(evidence: Evidence) -> str:
    label, attack = percent(evidence.confidence), percent(evidence.attack_probability)
    subject = "The model" if evidence.activity.alerts == 1 else "On the most confident alert, the model"
    sentences = [f"{subject} gives {evidence.label} a probability of {label}"]
    sentences[0] += "." if label == attack else f", and an attack of any kind {attack}."

    for scope, name in (("class", "this class"), ("sample", "this sample")):
        scores = [f"{s.score:.2f} under {s.attack}" for s in evidence.stability if s.scope == scope]
        lead = "Explanation stability" if scope == "class" else "Stability"
        sentences.append(f"{lead} for {name} {f'is {listed(scores)}' if scores else 'was not measured'}.")
    if any(s.scope == "sample" and s.score < _STABLE for s in evidence.stability):
        sentences.append("Read the order of the features with caution.")
    if evidence.lime and evidence.signals:
        agreed = round(evidence.lime.agreement * evidence.lime.compared)
        sentences.append(f"LIME agrees with SHAP on {agreed} of the top {evidence.lime.compared} features.")

    lacking = [gap for gap in evidence.gaps if gap != "technique"]
    if lacking:
        sentences.append(f"The log has no {' or '.join(lacking)}.")
    return " ".join(sentences)
