"""The incident report: LEXIS's eight fields, and what the drafter would need to say more."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from ids_core.triage.evidence import Gap, Record

Prose = Annotated[str, Field(min_length=1, max_length=2000)]
Keys = Annotated[list[str], Field(min_length=1, max_length=50)]
Fallback = Literal[
    "rate limited",
    "unavailable",
    "timed out",
    "refused",
    "blocked",
    "empty reply",
    "cut off",
    "nightly cap reached",
    "failed verification",
]


class EvidenceItem(Record):
    feature: str = Field(description="The column's name in the log.")
    value: float | str | None = Field(description="Its raw value in the incident's representative row.")
    shap: float = Field(description="Its SHAP attribution to the predicted label.")
    sign: Literal[1, -1] = Field(description="1 if it raises the label's score, -1 if it lowers it.")
    qualitative_token: str = Field(description="The fixed phrase for this feature at this value.")
    interpretation: Prose = Field(description="One sentence: the value beside benign rows, and its effect.")


class Report(Record):
    """One incident, as told to an analyst. Every claim in it must follow from the incident's evidence."""

    model_config = ConfigDict(
        title="Nightshift incident report",
        json_schema_extra={"$schema": "https://json-schema.org/draft/2020-12/schema"},
    )

    version: Literal[1] = 1
    alert_summary: Prose = Field(description="The headline: what was flagged, between whom, and when.")
    predicted_label: str = Field(description="The model's label, exactly.")
    top_evidence: list[EvidenceItem] = Field(max_length=10, description="The strongest features.")
    threat_hypothesis: Prose = Field(description="What the evidence suggests, with the ATT&CK technique.")
    confidence_notes: Prose = Field(description="The model's confidence, and the explanation's stability.")
    false_positive_checks: Keys = Field(description="Keys of checks in the catalogue.")
    recommended_actions: Keys = Field(description="Keys of actions in the catalogue. None is carried out.")
    required_logs: Keys = Field(description="The logs that those checks and actions need.")
    needs_context: list[Gap] = Field(default=[], description="What the evidence lacks; never guessed.")
    drafted_by: Literal["template", "gemini", "openai"] = "template"
    fallback: Fallback | None = Field(default=None, description="Why the template stood in for the LLM.")


class Violation(Record):
    """One thing in a report that its evidence does not bear out."""

    field: str
    kind: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}"
