"""The stacking paper's recipe written directly on the libraries: the baseline for speed."""

import numpy as np
import torch
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler
from torch import nn
from xgboost import XGBClassifier


class PaperMembers:
    def __init__(self, matrix: np.ndarray, labels: np.ndarray, threads: int) -> None:
        self.scaler = StandardScaler().fit(matrix)
        matrix, labels = SMOTE(random_state=0).fit_resample(self.scaler.transform(matrix), labels)
        self.forest = RandomForestClassifier(n_jobs=threads, random_state=0).fit(matrix, labels)
        self.boosting = XGBClassifier(n_jobs=threads, random_state=0).fit(matrix, labels)
        self.network = _fit_network(torch.tensor(matrix, dtype=torch.float32), torch.tensor(labels))

    @torch.no_grad()
    def votes(self, matrix: np.ndarray) -> np.ndarray:
        scaled = self.scaler.transform(matrix)
        network = self.network(torch.tensor(scaled, dtype=torch.float32)).softmax(dim=1).numpy()
        return np.hstack([self.forest.predict_proba(scaled), self.boosting.predict_proba(scaled), network])


class PaperStack:
    def __init__(self, matrix: np.ndarray, labels: np.ndarray, threads: int) -> None:
        torch.manual_seed(0)
        votes = np.zeros((len(labels), 3 * (labels.max() + 1)))
        for learnt, held in StratifiedKFold(5, shuffle=True, random_state=0).split(matrix, labels):
            votes[held] = PaperMembers(matrix[learnt], labels[learnt], threads).votes(matrix[held])
        self.meta = CatBoostClassifier(thread_count=threads, verbose=False, allow_writing_files=False)
        self.meta.fit(votes, labels)
        self.members = PaperMembers(matrix, labels, threads)

    def probabilities(self, matrix: np.ndarray) -> np.ndarray:
        return self.meta.predict_proba(self.members.votes(matrix))


def _fit_network(rows: torch.Tensor, labels: torch.Tensor) -> nn.Module:
    network = nn.Sequential(
        *(nn.Linear(rows.shape[1], 128), nn.ReLU(), nn.Dropout(0.3)),
        *(nn.Linear(128, 64), nn.ReLU()),
        *(nn.Linear(64, 32), nn.ReLU()),
        nn.Linear(32, int(labels.max()) + 1),
    )
    optimiser = torch.optim.Adam(network.parameters(), lr=0.001)
    for _ in range(20):
        for batch in torch.randperm(len(rows)).split(32):
            optimiser.zero_grad()
            nn.functional.cross_entropy(network(rows[batch]), labels[batch]).backward()
            optimiser.step()
    return network.eval()
