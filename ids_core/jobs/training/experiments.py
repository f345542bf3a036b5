"""A study's experiments, all on the folds of one run."""

from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from ids_core.evaluation.metrics import confusion_matrix, macro_auc, macro_f1, precision_recall_f1
from ids_core.features.examples import Examples
from ids_core.jobs.training.fitter import Fitter
from ids_core.jobs.training.study_record import Findings, Scores, Treatment, Trial
from ids_core.models.architectures import ARCHITECTURES
from ids_core.models.network_training import fit_network
from ids_core.models.search import search_network
from ids_core.models.stack import MEMBERS, fit_meta
from ids_core.models.thresholds import class_thresholds, decide
from ids_core.models.tree_learners import fit_catboost


def screen_stack(fitter: Fitter, fold_votes: Sequence[np.ndarray]) -> Findings:
    """The stack and its members. Each fold meets a meta-learner fitted on the other folds' votes."""
    training, run = fitter.training, fitter.run
    votes, held = np.concatenate(fold_votes), training.examples[training.by_fold]
    learners: dict[str, list[Scores]] = {name: [] for name in ("stack", *MEMBERS)}
    for fold in training.filled_folds:
        rest, rows = training.folds[training.by_fold] != fold, training.held_out(fold)
        meta = fit_meta(
            votes[rest], held.labels[rest], held.weights[rest], run.plan, run.seed, fitter.threads
        )
        said = softmax(meta.logits(fold_votes[fold]), axis=1), *fold_votes[fold].swapaxes(0, 1)
        for scores, probabilities in zip(learners.values(), said, strict=True):
            scores.append(_scores(rows, probabilities))
    return Findings(learners=learners)


def screen_learner(fitter: Fitter, learner: str) -> Findings:
    """A learner that is not in the stack, given in each fold the very rows that the members get."""
    training, run, scores = fitter.training, fitter.run, []
    for fold in training.filled_folds:
        learnt, rows = fitter.enlarged(fitter.outside(fold)), training.held_out(fold)
        if learner == "catboost":
            logits = fit_catboost(learnt, run.plan.screened_catboost, run.seed, fitter.threads).predict(
                rows.matrix
            )
        else:
            logits = fit_network(
                learnt.matrix,
                learnt.labels,
                learnt.n_classes,
                training.encoder,
                run.plan.member,
                run.seed,
                weights=learnt.weights,
                layers=ARCHITECTURES[learner],
            ).logits(rows.matrix)
        scores.append(_scores(rows, softmax(logits, axis=1)))
    return Findings(learners={learner: scores})


def try_treatment(fitter: Fitter, name: str, judged: Examples) -> Findings:
    """The DNN under a loss, or with SMOTE; then with per-class thresholds tuned on the validation fold."""
    run, (learnt, validation) = fitter.run, fitter.training.with_validation()
    if name == "smote":
        learnt = fitter.training.balanced(learnt, run.seed)
    network = fit_network(
        learnt.matrix,
        learnt.labels,
        learnt.n_classes,
        fitter.training.encoder,
        run.plan.dnn.model_copy(update={"loss": "plain" if name == "smote" else name}),
        run.seed,
        weights=learnt.weights,
        validation=(validation.matrix, validation.labels),
    )
    tuned = class_thresholds(network.probabilities(validation.matrix), validation.labels, validation.weights)
    probabilities, treatments = network.probabilities(judged.matrix), []
    for thresholds in (None, tuned):
        predicted = decide(probabilities, thresholds)
        f1 = precision_recall_f1(
            confusion_matrix(judged.labels, predicted, judged.n_classes, judged.weights)
        )[2]
        treatments.append(
            Treatment(
                name=name,
                class_thresholds=thresholds is not None,
                scores=_scores(judged, probabilities, predicted),
                class_f1={run.classes[label]: f1[label] for label in np.unique(judged.labels)},
            )
        )
    return Findings(treatments=treatments)


def search(fitter: Fitter, trials: int) -> Findings:
    run, training = fitter.run, fitter.training
    found = search_network(*training.with_validation(), training.encoder, run.plan.dnn, trials, run.seed)
    return Findings(trials=[Trial(recipe=recipe, loss=loss) for recipe, loss in found.trials])


def _scores(rows: Examples, probabilities: np.ndarray, predicted: np.ndarray | None = None) -> Scores:
    predicted = probabilities.argmax(axis=1) if predicted is None else predicted
    confusion = confusion_matrix(rows.labels, predicted, rows.n_classes, rows.weights)
    precision, recall, f1 = (by_class @ rows.mix for by_class in precision_recall_f1(confusion))
    auc = macro_auc(rows.labels, probabilities, rows.weights)
    return Scores(
        accuracy=np.trace(confusion) / confusion.sum(),
        precision=precision,
        recall=recall,
        f1=f1,
        macro_f1=macro_f1(rows.labels, predicted, rows.weights),
        macro_auc=None if np.isnan(auc) else auc,
    )
