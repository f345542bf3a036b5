"""A real local model's reports, before and after the verifier, beside the template's."""

import argparse
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.measure import print_results, scratch_workspace
from benchmarks.real_evidence import real_evidence
from ids_core.settings.triage import LlmSettings
from ids_core.storage.folder import FolderStore
from ids_core.triage.evidence import Evidence
from ids_core.triage.graph import build_graph
from ids_core.triage.llm.drafter import draft_with_llm
from ids_core.triage.report import Violation
from ids_core.triage.template import draft_from_template
from ids_core.triage.verify import verify

# None stands for a call that gave no whole reply, which passes nothing.
Judged = Sequence[Violation] | None


def _shortened(evidence: Evidence, features: int) -> Evidence:
    signals = evidence.signals[:features]
    graph = build_graph(evidence.label, signals, evidence.techniques)
    return evidence.model_copy(update={"signals": signals, "graph": graph})


def _passes(drafts: Sequence[Judged]) -> list[str]:
    """How many drafts meet the schema, and how many of those have no fault of each other sort."""
    kinds = [{v.kind for v in draft} for draft in drafts if draft is not None]
    valid = [found for found in kinds if "schema" not in found]
    counts = (
        len(valid),
        sum(not found - {"catalogue", "label"} for found in valid),
        sum("catalogue" not in found for found in valid),
        sum("label" not in found for found in valid),
    )
    return [f"{count} of {len(drafts)}" for count in counts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url", help="an OpenAI-compatible endpoint, such as http://127.0.0.1:8080/v1")
    parser.add_argument("--model", default="local")
    parser.add_argument("--incidents", type=int, default=20, help="of as many labels as possible")
    parser.add_argument("--features", type=int, default=10, help="fewer make a slow model's work shorter")
    parser.add_argument("--redrafts", type=int, default=2)
    parser.add_argument("--max-tokens", type=int, default=2000)
    parser.add_argument("--evidence", type=Path, help="keeps the incidents' evidence between runs")
    parser.add_argument("--replies", type=Path, help="a folder that keeps the model's replies between runs")
    options = parser.parse_args()

    everything = real_evidence(options.evidence)
    labels = [evidence.label for evidence in everything]
    order = sorted(range(len(labels)), key=lambda index: labels[:index].count(labels[index]))
    incidents = [_shortened(everything[index], options.features) for index in order[: options.incidents]]
    settings = LlmSettings(
        provider="openai",
        base_url=options.base_url,
        model=options.model,
        redrafts=options.redrafts,
        max_output_tokens=options.max_tokens,
        concurrency=1,
        retries=0,
        timeout_seconds=1800,
    )
    with scratch_workspace() as ws:
        store = FolderStore(options.replies) if options.replies else ws.store
        drafts = draft_with_llm(incidents, settings, store, datetime.now(UTC).date())

    if down := [d.fallback for d in drafts if d.report.fallback in ("unavailable", "timed out", "refused")]:
        raise SystemExit(f"{options.base_url} gave no answer for {len(down)} incidents: {down[0]}")
    first = [None if draft.exchanges[0].failure else draft.exchanges[0].violations for draft in drafts]
    published = [verify(draft.report, evidence) for draft, evidence in zip(drafts, incidents, strict=True)]
    template = [verify(draft_from_template(evidence), evidence) for evidence in incidents]
    again = f"{sum(len(draft.exchanges) > 1 for draft in drafts)} of {len(drafts)}"
    own = f"{sum(not draft.fallback for draft in drafts)} of {len(drafts)}"
    print_results(
        f"{options.model}, on {len(incidents)} real incidents with {options.features} features each",
        ("Reports", "Schema", "Faithful", "Catalogue", "Label", "Redrafted", "Written by the model"),
        (
            ("Model, before the verifier", *_passes(first), "", "all"),
            ("Published, after the verifier", *_passes(published), again, own),
            ("Template", *_passes(template), "", "none"),
        ),
    )


if __name__ == "__main__":
    main()
