"""The default drafter: a report put together from the evidence by fixed rules."""

from ids_core.triage.evidence import Activity, Evidence, Margin, Signal
from ids_core.triage.report import EvidenceItem, Report
from ids_core.triage.wording import counted, listed, percent, quoted

_NAMED = 3
_ACTIONS, _CHECKS = 5, 3
_STABLE = 0.8
_WEIGHTY = 0.1  # of the strongest attribution
_NOUNS = {"flow": "flow", "process": "process record", "row": "row"}


def draft_from_template(evidence: Evidence) -> Report:
    actions = [entry.key for entry in evidence.catalogue if entry.kind == "action"][:_ACTIONS]
    checks = [entry.key for entry in evidence.catalogue if entry.kind == "check"][:_CHECKS]
    return Report(
        alert_summary=_summary(evidence),
        predicted_label=evidence.label,
        top_evidence=[_item(signal, _label(evidence)) for signal in evidence.signals],
        threat_hypothesis=_hypothesis(evidence),
        confidence_notes=_confidence(evidence),
        false_positive_checks=checks,
        recommended_actions=actions,
        required_logs=evidence.logs_for(actions + checks),
        needs_context=evidence.gaps,
    )


def _label(evidence: Evidence) -> str:
    """A class called 1 must not read as a figure."""
    return evidence.label if evidence.label[:1].isalpha() else quoted(evidence.label)


def _summary(evidence: Evidence) -> str:
    activity = evidence.activity
    flagged = f"The model flagged {counted(activity.alerts, _NOUNS[activity.kind])}{_parties(activity)}"
    headline = f"{flagged} as {_label(evidence)}{_when(activity)}."
    unusual = next((s for s in _weighty(evidence, 1) if s.level in ("low", "high", "rare")), None)
    if not unusual:
        return headline
    lead = "The strongest signal" if unusual is evidence.signals[0] else "What stands out"
    return f"{headline} {lead} is the {unusual.meaning}: {unusual.reading}."


def _weighty(evidence: Evidence, sign: int) -> list[Signal]:
    """Those worth a word outside the table."""
    signals = evidence.signals
    return [s for s in signals if s.sign == sign and abs(s.shap) >= _WEIGHTY * abs(signals[0].shap)]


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
    expected = (
        f" The autoencoder expected {signal.expected_reading}." if isinstance(signal.expected, float) else ""
    )
    return EvidenceItem(
        feature=signal.feature,
        value=signal.value,
        shap=signal.shap,
        sign=signal.sign,
        qualitative_token=signal.token,
        interpretation=f"The {signal.meaning} is {signal.reading}; it {effect} the {label} score.{expected}",
    )


def _hypothesis(evidence: Evidence) -> str:
    retrieval, sentences = evidence.retrieval, []
    if not (technique := retrieval.technique):
        sentences.append(f"No ATT&CK technique matches the label {_label(evidence)}.")
    elif retrieval.match == "exact":
        sentences.append(f"If the label is right, this is {technique.name} ({technique.id}).")
    else:
        sentences.append(f"By its wording alone, the label resembles {technique.name} ({technique.id}).")
    if technique and technique.summary:
        sentences.append(f"In this technique, {technique.summary[0].lower()}{technique.summary[1:]}")

    favouring = _weighty(evidence, 1)
    telling = [signal for signal in favouring if signal.level != "typical" or signal.behaviour]
    if favouring:
        sentences.append(f"In favour of the label: {_tokens(telling or favouring)}.")
    if favouring and all(signal.level == "typical" for signal in evidence.signals):
        sentences.append("Each value on its own is within the benign range.")
    if opposing := _tokens(_weighty(evidence, -1)):
        sentences.append(f"Against the label: {opposing}.")
    sentences.extend(f"The command may also point to {t.name} ({t.id})." for t in retrieval.related)
    sentences.append("The evidence does not show whether an attack succeeded.")
    return " ".join(sentences)


def _tokens(signals: list[Signal]) -> str:
    """The strongest sign of each behaviour: five features may all say "large packets"."""
    firsts: dict[str, str] = {}
    for signal in signals:
        firsts.setdefault(signal.behaviour or signal.token, signal.token)
    return listed([*firsts.values()][:_NAMED])


def _probability(evidence: Evidence) -> list[str]:
    label, attack = percent(evidence.confidence), percent(evidence.attack_probability)
    subject = "The model" if evidence.activity.alerts == 1 else "On the most confident alert, the model"
    sentences = [f"{subject} gives {_label(evidence)} a probability of {label}"]
    sentences[0] += "." if label == attack else f", and an attack of any kind {attack}."

    for scope, name in (("class", "this class"), ("sample", "this sample")):
        scores = [f"{s.score:.2f} under {s.attack}" for s in evidence.stability if s.scope == scope]
        lead = "Explanation stability" if scope == "class" else "Stability"
        sentences.append(f"{lead} for {name} {f'is {listed(scores)}' if scores else 'was not measured'}.")
    if any(s.scope == "sample" and s.score < _STABLE for s in evidence.stability):
        sentences.append("Read the order of the features with caution.")
    return sentences


def _margin(evidence: Evidence, margin: Margin) -> list[str]:
    subject = "The" if evidence.activity.alerts == 1 else "On the most confident alert, the"
    confidence = percent(evidence.confidence)
    return [
        f"{subject} reconstruction error is {margin.error:.3f}, and its threshold is {margin.threshold:.3f}.",
        f"The number of alerts and their margin give an uncalibrated confidence of {confidence}.",
    ]


def _confidence(evidence: Evidence) -> str:
    sentences = _margin(evidence, evidence.margin) if evidence.margin else _probability(evidence)
    if evidence.lime and evidence.signals:
        agreed = round(evidence.lime.agreement * evidence.lime.compared)
        sentences.append(f"LIME agrees with SHAP on {agreed} of the top {evidence.lime.compared} features.")

    names = {"times": "times", "addresses": "hosts" if evidence.activity.kind == "process" else "addresses"}
    lacking = [names[gap] for gap in evidence.gaps if gap in names]
    if lacking:
        sentences.append(f"The log has no {' or '.join(lacking)}.")
    return " ".join(sentences)
