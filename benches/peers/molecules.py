"""Trains and predicts here and with Chemprop, both at their defaults: python molecules.py EMBERGRAPH DATA FOLDER

Both get the same three scaffold splits of each file in DATA, and their times are those of the whole commands. Chemprop's
results are kept in FOLDER, and are not computed again.
"""

import json
import random
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from rdkit import Chem
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles
from sklearn.metrics import roc_auc_score

TASKS = {"delaney": "regression", "bbbp": "classification", "tox21": "classification"}
SEEDS = (0, 1, 2)
CHEMPROP = str(Path(sys.executable).with_name("chemprop"))
PREDICTED_ROWS = 40_000


def timed(*words: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in words], check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout


def with_split(path: Path, seed: int) -> pd.DataFrame:
    """A tenth each for the test and for validation, from the scaffolds that are at most half of that."""
    table = pd.read_csv(path)
    table = table[[Chem.MolFromSmiles(text) is not None for text in table.smiles]].reset_index(drop=True)
    groups = list(table.groupby([MurckoScaffoldSmiles(text) for text in table.smiles]).indices.values())
    random.Random(seed).shuffle(groups)
    table["split"], room = "train", dict.fromkeys(("test", "val"), len(table) // 10)
    for rows in (rows for rows in groups if len(rows) <= len(table) // 20):
        for part in [part for part in room if len(rows) <= room[part]][:1]:
            table.loc[rows, "split"] = part
            room[part] -= len(rows)
    return table


def score(truth: pd.DataFrame, found: pd.DataFrame, task: str) -> float:
    """The RMSE, or the mean ROC AUC of the targets."""
    if task == "regression":
        return float(np.sqrt(((truth.to_numpy() - found.to_numpy()) ** 2).mean()))
    known = {name: truth[name].notna().to_numpy() for name in truth if truth[name].nunique() == 2}
    return statistics.mean(roc_auc_score(truth[name][rows], found[name][rows]) for name, rows in known.items())


def with_chemprop(data: Path, folder: Path, name: str, seed: int) -> dict[str, float]:
    run = folder / f"{name}_{seed}"
    path, kept = run.with_suffix(".csv"), run.with_suffix(".json")
    if not kept.exists():
        table = with_split(data / f"{name}.csv", seed)
        table.to_csv(path, index=False)
        targets = list(table.columns[1:-1])
        flags = ["-t", TASKS[name], "--splits-column", "split", "--pytorch-seed", seed, "--target-columns", *targets]
        seconds, _ = timed(CHEMPROP, "train", "-i", path, "-o", run, *flags)
        found = pd.read_csv(run / "model_0/test_predictions.csv")[targets]
        result = score(table[table.split == "test"][targets], found, TASKS[name])
        kept.write_text(json.dumps({"score": result, "seconds": seconds}))
    return json.loads(kept.read_text())


def compare_training(command: str, data: Path, folder: Path, name: str) -> None:
    gaps, key = [], "test_rmse_mean" if TASKS[name] == "regression" else "test_roc_auc_mean"
    for seed in SEEDS:
        peer = with_chemprop(data, folder, name, seed)
        files = ["--smiles", folder / f"{name}_{seed}.csv", "--save", folder / f"{name}.model"]
        seconds, report = timed(command, "train", *files, "--split", "split", "--seed", seed, "--json")
        ours = json.loads(report)[key]
        gaps.append(ours - peer["score"])
        print(f"{name} {seed}: {ours:.3f} in {seconds:.1f} s, peer {peer['score']:.3f} in {peer['seconds']:.1f} s")
    print(f"{name}: ours less the peer's {statistics.mean(gaps):.3f} ± {statistics.stdev(gaps) / len(gaps) ** 0.5:.3f}")


def compare_predicting(command: str, folder: Path) -> None:
    path, out = folder / "library.csv", folder / "predictions.csv"
    pd.read_csv(folder / "tox21_0.csv").smiles.sample(PREDICTED_ROWS, replace=True, random_state=0).to_csv(
        path, index=False
    )
    ours, _ = timed(command, "predict", "--model-file", folder / "tox21.model", "--smiles", path, "--out", out)
    peer, _ = timed(CHEMPROP, "predict", "--model-paths", folder / "tox21_0/model_0/best.pt", "-i", path, "-o", out)
    print(f"molecules a second: {PREDICTED_ROWS / ours:.0f}, peer {PREDICTED_ROWS / peer:.0f}")


def main(command: str, data: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for name in TASKS:
        compare_training(command, data, folder, name)
    compare_predicting(command, folder)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
