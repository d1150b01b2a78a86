"""Compares our reading of SMILES with RDKit's: python smiles.py EXAMPLE FILE.csv...

EXAMPLE is the built example `atoms_and_bonds`. Each molecule is also given to it in another atom order, with Kekulé bonds
and with its hydrogens written, and must then give a network the same numbers. Exits with 1 below 99.5% agreement, or if a
SMILES that RDKit reads is refused.
"""

import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from ogb.utils.features import atom_to_feature_vector, bond_to_feature_vector
from rdkit import Chem, RDLogger

LEAST_AGREEMENT = 0.995
CHIRALITY = 1


def read(example: str, texts: list[str]) -> list[dict[str, Any]]:
    done = subprocess.run([example], input="\n".join(texts) + "\n", check=True, capture_output=True, text=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def as_centre(codes: list[int]) -> list[int]:
    """RDKit's sense of a centre depends on the spelling, so only whether there is one is compared."""
    return [min(code, 1) if at == CHIRALITY else code for at, code in enumerate(codes)]


def agrees(ours: dict[str, Any], theirs: Chem.Mol) -> bool:
    places, rings = [atom["position"] for atom in ours["atoms"]], theirs.GetRingInfo()
    atoms = {atom["position"]: as_centre(atom["ogb"]) for atom in ours["atoms"]}
    bonds = {frozenset(places[end] for end in it["ends"]): (it["ogb"], it["ring_size"]) for it in ours["bonds"]}
    their_atoms = {atom.GetIdx(): as_centre(atom_to_feature_vector(atom)) for atom in theirs.GetAtoms()}
    their_bonds = {
        frozenset((it.GetBeginAtomIdx(), it.GetEndAtomIdx())): (
            bond_to_feature_vector(it),
            rings.MinBondRingSize(it.GetIdx()),
        )
        for it in theirs.GetBonds()
    }
    return (atoms, bonds) == (their_atoms, their_bonds)


def as_seen(ours: dict[str, Any]) -> object:
    """All that a network gets, in its order."""
    atoms = [(atom["ogb"], atom["mass"]) for atom in ours.get("atoms", [])]
    return atoms, [(atoms[it["ends"][0]], it["ends"][1], it["ogb"], it["ring_size"]) for it in ours.get("bonds", [])]


def spellings(molecule: Chem.Mol) -> list[str]:
    kekule = Chem.Mol(molecule)
    Chem.Kekulize(kekule, clearAromaticFlags=True)
    shuffled = Chem.MolToRandomSmilesVect(molecule, 1, randomSeed=1)[0]
    return [shuffled, Chem.MolToSmiles(kekule, kekuleSmiles=True), Chem.MolToSmiles(Chem.AddHs(molecule))]


def compare(example: str, path: Path) -> bool:
    with path.open() as file:
        texts = [row["smiles"] for row in csv.DictReader(file)]
    pairs = list(zip(read(example, texts), map(Chem.MolFromSmiles, texts), strict=True))
    valid = [(ours, theirs) for ours, theirs in pairs if theirs is not None]
    counts = Counter(valid=len(valid), refused=sum("error" in ours for ours, _ in valid))
    counts["read_by_us_alone"] = sum("error" not in ours for ours, theirs in pairs if theirs is None)
    counts["agree"] = sum("error" not in ours and agrees(ours, theirs) for ours, theirs in valid)
    others = iter(read(example, [text for _, theirs in valid for text in spellings(theirs)]))
    for ours, _ in valid:
        for way in ("order", "kekule", "hydrogens"):
            counts[f"changed_by_{way}"] += as_seen(next(others)) != as_seen(ours)
    print(path.name, dict(counts))
    return counts["refused"] == 0 and counts["agree"] >= LEAST_AGREEMENT * len(valid)


if __name__ == "__main__":
    RDLogger.DisableLog("rdApp.*")
    outcomes = [compare(sys.argv[1], Path(path)) for path in sys.argv[2:]]
    sys.exit(0 if all(outcomes) else 1)
