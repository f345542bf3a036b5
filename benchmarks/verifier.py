"""How many corrupted reports the verifier catches, and how many faithful ones it rejects."""

import argparse
import json
from collections import Counter
from pathlib import Path

from benchmarks.drafts.trials import Trials
from benchmarks.measure import print_results
from benchmarks.real_evidence import real_evidence
from ids_core.triage.verify import verify_json

_FAITHFUL_DRAFTS = 3
_LIGHT, _FREE = "faithful drafts, with synonyms", "faithful drafts, rewritten"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", nargs="*", default=["development", "held_out"], help="files in benchmarks/drafts"
    )
    parser.add_argument("--evidence", type=Path, help="keeps the incidents' evidence between runs")
    parser.add_argument("--every", type=int, default=1, help="use every nth incident")
    parser.add_argument("--mistakes", action="store_true", help="print each draft that was misjudged")
    options = parser.parse_args()
    incidents = real_evidence(options.evidence)[:: options.every]

    for name in options.sets:
        trials, made, rejected = Trials(name), Counter[str](), Counter[str]()
        for evidence in incidents:
            tried = [(_LIGHT, trials.lightly_reworded(evidence)) for _ in range(_FAITHFUL_DRAFTS)]
            tried += [(_FREE, trials.faithful(evidence)) for _ in range(_FAITHFUL_DRAFTS)]
            for kind, trial in tried + [(trial.kind, trial) for trial in trials.corrupted(evidence)]:
                violations = verify_json(json.dumps(trial.draft), evidence)[1]
                made[kind] += 1
                rejected[kind] += bool(violations)
                if options.mistakes and bool(violations) != bool(trial.kind):
                    print(f"missed {kind}: {trial.changed}" if trial.kind else f"rejected: {violations[0]}")
        counts = {kind: (made.pop(kind), rejected.pop(kind)) for kind in (_LIGHT, _FREE)}
        counts[f"all {len(made)} kinds of corruption"] = made.total(), rejected.total()
        counts |= {kind: (made[kind], rejected[kind]) for kind in sorted(made)}
        print_results(
            f"The verifier on the {name} set, {len(incidents)} real incidents",
            ("Drafts", "Made", "Rejected", "Share"),
            ((kind, total, refused, f"{refused / total:.1%}") for kind, (total, refused) in counts.items()),
        )


if __name__ == "__main__":
    main()
