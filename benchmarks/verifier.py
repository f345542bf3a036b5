"""How many corrupted reports the verifier catches, and how many faithful ones it rejects."""

import argparse
import json
from collections import Counter
from pathlib import Path

from benchmarks.drafts.trials import Trials
from benchmarks.measure import print_results
from benchmarks.real_evidence import real_evidence
from ids_core.triage.verify import verify_json

_FAITHFUL_DRAFTS = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sets", nargs="*", default=["development", "held_out"], help="files in benchmarks/drafts"
    )
    parser.add_argument("--evidence", type=Path, help="keeps the incidents' evidence between runs")
    parser.add_argument("--mistakes", action="store_true", help="print each draft that was misjudged")
    options = parser.parse_args()
    incidents = real_evidence(options.evidence)

    for name in options.sets:
        trials, made, rejected = Trials(name), Counter[str](), Counter[str]()
        for evidence in incidents:
            faithful = [trials.faithful(evidence) for _ in range(_FAITHFUL_DRAFTS)]
            for trial in (*faithful, *trials.corrupted(evidence)):
                violations = verify_json(json.dumps(trial.draft), evidence)[1]
                made[trial.kind] += 1
                rejected[trial.kind] += bool(violations)
                if options.mistakes and bool(violations) != bool(trial.kind):
                    print(
                        f"missed {trial.kind}: {trial.changed}"
                        if trial.kind
                        else f"rejected: {violations[0]}"
                    )
        counts = {"faithful drafts": (made.pop(""), rejected.pop(""))}
        counts[f"all {len(made)} kinds of corruption"] = made.total(), rejected.total()
        counts |= {kind: (made[kind], rejected[kind]) for kind in sorted(made)}
        print_results(
            f"The verifier on the {name} set, {len(incidents)} real incidents",
            ("Drafts", "Made", "Rejected", "Share"),
            ((kind, total, refused, f"{refused / total:.1%}") for kind, (total, refused) in counts.items()),
        )


if __name__ == "__main__":
    main()
