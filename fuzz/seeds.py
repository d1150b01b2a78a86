"""Writes a small valid input for each kind of file to fuzz/corpus, from the tests' samples where they have one."""

import io
import sqlite3
import struct
import zipfile
from pathlib import Path

FUZZ = Path(__file__).parent
TESTS = FUZZ.parent / "tests"

Files = dict[str, bytes]


def joined(files: Files) -> bytes:
    return b"".join(b"\n==> " + name.encode() + b"\n" + contents for name, contents in files.items())


def npy(shape: tuple[int, ...], values: list[int], dtype: str = "<i2") -> bytes:
    header = repr({"descr": dtype, "fortran_order": False, "shape": shape}).ljust(69).encode() + b"\n"
    code = {"<i2": "h", "<f4": "f", "|b1": "?"}[dtype]
    return b"\x93NUMPY\x01\x00" + struct.pack(f"<H{len(header)}s{len(values)}{code}", len(header), header, *values)


def text(value: bytes) -> bytes:
    return b"U" + bytes([len(value)]) + value


def counts(values: list[int]) -> bytes:
    return b"".join(b"K" + bytes([value]) for value in values)


def pickled_array(shape: list[int], values: list[int]) -> bytes:
    dtype = b"cnumpy\ndtype\n" + text(b"i4") + b"\x85R(K\x03" + text(b"<") + b"tb"
    data = text(struct.pack(f"<{len(values)}i", *values))
    return b"cnumpy\n_reconstruct\n)R(K\x01(" + counts(shape) + b"t" + dtype + b"\x89" + data + b"tb"


def pickled_identity(rows: int) -> bytes:
    arrays = {b"indptr": list(range(rows + 1)), b"indices": list(range(rows)), b"data": [1] * rows}
    state = b"".join(text(name) + pickled_array([len(values)], values) for name, values in arrays.items())
    return b"cscipy\ncsr_matrix\n)\x81}q\x01(" + text(b"_shape") + counts([rows, 3]) + b"\x86" + state + b"ub."


def folders() -> list[Files]:
    one_hot = [pickled_array([rows, 2], [1, 0, 0, 1, 1, 0][: 2 * rows]) + b"." for rows in range(4)]
    graph = b"}(" + b"".join(counts([node]) + b"](" + counts([(node + 1) % 5]) + b"e" for node in range(5)) + b"u."
    planetoid = {"allx": pickled_identity(3), "tx": pickled_identity(2), "graph": graph, "test.index": b"4\n3\n"}
    planetoid |= {"y": one_hot[1], "ally": one_hot[3], "ty": one_hot[2]}
    tu = {"A": b"1, 2\n3, 4\n", "graph_indicator": b"1\n1\n2\n2\n3\n", "graph_labels": b"1\n-1\n1\n"}
    tu |= {"node_labels": b"0\n1\n2\n0\n1\n", "edge_labels": b"0\n1\n", "node_attributes": b"1.5,2\n" * 5}
    ogb = {"raw/edge": b"0,1\n1,0\n", "raw/node-feat": b"1,0\n2,1\n" * 3}
    ogb |= {f"split/a/{part}": b"%d\n" % row for row, part in enumerate(["train", "valid", "test"])}
    ogb_nodes = {"raw/num-node-list": b"6\n", "raw/node-label": b"0\n1\n" * 3}
    ogb_graphs = {"raw/num-node-list": b"2\n" * 3, "raw/num-edge-list": b"1\n1\n0\n", "raw/graph-label": b"0\n1\n0\n"}
    arrays = {"src": npy((2,), [0, 1]), "dst": npy((2,), [1, 2]), "labels": npy((3,), [0, 1, 0])}
    arrays |= {"features": npy((3, 1), [1, 2, 3], "<f4"), "train": npy((3,), [1, 0, 0], "|b1")}
    arrays |= {"val": npy((1,), [1]), "test": npy((1,), [2])}
    return [
        {f"ind.a.{part}": contents for part, contents in planetoid.items()},
        {f"a_{part}.txt": contents for part, contents in tu.items()},
        {f"{part}.csv": contents for part, contents in (ogb | ogb_nodes).items()},
        {f"{part}.csv": contents for part, contents in (ogb | ogb_graphs).items()},
        {f"{part}.npy": contents for part, contents in arrays.items()},
        {"train.txt": b'head,relation,tail\na,r,b\n"b",s,c\n', "valid.txt": b"a\ts\tc\n", "test.txt": b"c r d\n"},
    ]


def archives() -> list[Files]:
    zips = [zipfile.ZipFile(io.BytesIO(path.read_bytes())) for path in sorted(TESTS.glob("matrices/*.npz"))]
    listed = {"node_features": npy((3, 1), [1, 2, 3]), "edges": npy((2, 2), [0, 1, 1, 2])}
    listed |= {"node_labels": npy((3,), [0, 1, 0])}
    for node, part in enumerate(["train", "val", "test"]):
        listed[f"{part}_masks"] = npy((1, 3), [other == node for other in range(3)], "|b1")
    csr = {"shape": [3, 3], "indptr": [0, 1, 2, 3], "indices": [1, 2, 0], "data": [1, 1, 1]}
    compressed = {f"{of}_{part}": npy((len(row),), row) for of in ["adj", "attr"] for part, row in csr.items()}
    datasets = [listed, compressed | {"labels": listed["node_labels"]}]
    return [{name: one.read(name) for name in one.namelist()} for one in zips] + [
        {f"{name}.npy": contents for name, contents in arrays.items()} for arrays in datasets
    ]


def tables() -> list[Files]:
    edges = b'# Export\nsrc;dst;w;how;part\n0;1;"1,5";a;train\r\n1;2;2;b;val\n2;3;1.000,5;a;test\n'
    nodes = b'Title\n\nid,t,x,c,y,part\n0,a,1.5,"r\nr",no,train\n1,b,,g,yes,val\n2,a,3,g,no,test\n3,a,NA,g,no,\n'
    typed = b'key,t,day,v,label\n1,a,31/01/2024,"[1, 2]",x\n1,b,01/02/2024 10:00,"[3,4]",X\n2,b,,,y\n'
    flags = b"nodes\nlabel y\ntype t\nweight w\nrelation how\nsplit part"
    return [
        {"flags": flags, "edges": edges, "nodes": nodes},
        {"flags": b"features", "edges": b"% a b\na b\nb c\nc a\n", "features": b'{"a": [0, 2], "b": [1]}'},
        {"flags": b"features", "edges": b"0\t1\n1\t2\n", "features": npy((3, 1), [1, 2, 3], "<f4")},
        {"edges": (TESTS / "tables/edges_snappy.parquet").read_bytes()},
        {"edges": b"when,user_id,item_id\n2024-01-02,1,1\n2024-01-03,1.0,2\n"},
        {"edges": b",a,b,c\na,0,1,0\nb,2.5,0,1\nc,0,0,0\n"},
        {"edges": b"# GMT\n#\n0 1 2 3\n1 2\n2\n3 0\n"},
        {"flags": b"weight weight", "edges": b"0 1 {'weight': 2.5}\n1 2 {'weight': 1, 'a': 'b c'}\n"},
        {"flags": b"nodes\ntype t", "edges": b"from,from_type,to,to_type\n1,a,1,b\n", "nodes": typed},
        {"flags": b"nodes", "edges": b"a,b,c\n0,1,2\n1,0,2\n", "nodes": (TESTS / "tables/kinds.parquet").read_bytes()},
        {"edges": (TESTS / "inputs/edges/workbook.xlsx").read_bytes()},
    ]


def databases() -> list[Files]:
    rides = [(ride, ride % 4, f"2021-0{1 + ride % 7}-11", ride / 2) for ride in range(9)]
    asked = "".join(f"2021-0{3 + row // 3}-01,{row % 3},{row % 2}\n" for row in range(12))
    targets = {"targets": f"when,rider_id,label\n{asked}".encode()}
    folder = targets | {
        "tables/riders.csv": b"id,<b>town\n0,Oslo\n1,Lima\n2,\n",
        "tables/rides.csv": b"ride_id,rider_id,day,km\n"
        + "".join("{},{},{},{}\n".format(*row) for row in rides).encode(),
    }
    tolls = {"tables/tolls.csv": b'a,b,year,sum,note,v\n1,1,2021,$3,a b,"[1,2]"\n2,2,2020,$4.5,1:26.5,"[3,4]"\n'}
    schema = b'[tables.tolls]\nkey=""\ntime_from=["a + b"]\nreferences={"a + b"="rides.ride_id + rider_id"}\n'
    sqlite = sqlite3.connect(":memory:")
    sqlite.executescript(
        "PRAGMA page_size = 512; CREATE TABLE riders (id INTEGER PRIMARY KEY, town);"
        "INSERT INTO riders VALUES (0, 'Oslo'), (1, x'00'), (2, NULL);"
        "CREATE TABLE rides (id, rider REFERENCES riders, day, km, FOREIGN KEY (km, id) REFERENCES rides (id, rider))"
    )
    sqlite.executemany("INSERT INTO rides VALUES (?, ?, ?, ?)", rides)
    sqlite.commit()
    return [
        folder,
        folder | tolls,
        folder | tolls | {"schema": schema},
        folder | {"model": (TESTS / "stored/2/rides.model").read_bytes()},
        targets | {"sqlite": sqlite.serialize()},
    ]


def one_part() -> Files:
    return {path.name: path.read_bytes() for path in (TESTS / "stored/1/one_part").iterdir()}


def samples(pattern: str) -> list[bytes]:
    return [path.read_bytes() for path in sorted(FUZZ.parent.glob(pattern))]


def main() -> None:
    market = [b"coordinate real symmetric\n% a\n3 3 2\n2 1 1.5D0\n3 3 2", b"array integer skew-symmetric\n2 2\n4"]
    edges = [b'{"version":1,"num_src":2,"num_dst":3,"src":[0,1],"dst":[2,0]}']
    edges += [b'{"version":1,"node_types":[{"name":"a","count":2}],"relations":[]}']
    corpora = {
        "folders": list(map(joined, folders())),
        "npz": list(map(joined, archives())),
        "tables": list(map(joined, tables())),
        "database": list(map(joined, databases())),
        "matrix": samples("tests/matrices/*.mat") + [b"%%MatrixMarket matrix " + rest for rest in market],
        "graph": samples("tests/stored/*/*.graph") + edges,
        "model": samples("tests/stored/*/*.model"),
        "checkpoint": [b""],
        "parts": [joined(one_part())],
        "weights": samples("examples/import_weights/model.*"),
    }
    for target, inputs in corpora.items():
        (FUZZ / "corpus" / target).mkdir(parents=True, exist_ok=True)
        for number, contents in enumerate(inputs):
            (FUZZ / "corpus" / target / f"seed-{number}").write_bytes(contents)


if __name__ == "__main__":
    main()
