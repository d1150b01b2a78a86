"""Writes one matrix in each of SciPy's and MATLAB's forms, beside this file: python write_samples.py"""

from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse


def main(folder: Path) -> None:
    dense = np.array([[1.5, 0, 0, 2, 0, 0], [0, 0, 0, 0, 0, 0], [0, -3, 0, 0, 0, 0], [4, 0, 0, 0, 5, 0]])
    matrix = scipy.sparse.csc_matrix(dense)
    for name in ("csr", "csc", "coo", "dia"):
        scipy.sparse.save_npz(folder / f"{name}.npz", matrix.asformat(name), compressed=name != "csc")
    scipy.sparse.save_npz(folder / "bsr.npz", matrix.tobsr((2, 3)).astype(np.float32))
    scipy.sparse.save_npz(folder / "complex.npz", matrix * 1j)
    np.savez_compressed(folder / "dense.npz", x=dense)
    problem = {"title": "a title", "Zeros": matrix.T, "A": matrix, "b": dense, "aux": {"note": "nested"}}
    scipy.io.savemat(folder / "problem.mat", {"Problem": problem}, do_compression=True)
    scipy.io.savemat(folder / "plain.mat", {"before": dense, "matrix": matrix})
    scipy.io.savemat(folder / "two.mat", {"first": matrix, "second": matrix}, do_compression=True)
    scipy.io.savemat(folder / "complex.mat", {"A": matrix * 1j}, do_compression=True)


if __name__ == "__main__":
    main(Path(__file__).parent)
