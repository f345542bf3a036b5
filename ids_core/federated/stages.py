"""The stages of a run. In each, every site answers and the coordinator merges. The DAG file imports this."""

SURVEY, CALIBRATION, EVALUATION = "survey", "calibration", "evaluation"


def stages(rounds: int) -> list[str]:
    return [SURVEY, *(f"round-{number:02}" for number in range(1, rounds + 1)), CALIBRATION, EVALUATION]


def is_round(stage: str) -> bool:
    return stage.startswith("round-")
