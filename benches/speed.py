"""Speed and memory beside the peers. `benches/run speed` installs them and runs this."""

import argparse
import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import peers
import streams
import timing
from timing import Race, Sample, command

ROOT = Path(__file__).resolve().parent.parent


class Bench:
    def __init__(self, onlearn: Path, work: Path, data: Path | None) -> None:
        self.onlearn, self.work, self.data = onlearn, work, data

    @cached_property
    def sparse_file(self) -> Path:
        return streams.cached(self.work / "sparse.libsvm", streams.sparse_lines)

    def public_or_like(self, name: str, rows: int, features: int, classes: int) -> Path:
        if self.data:
            return self.data / f"{name}.libsvm"
        return streams.cached(self.work / f"like-{name}.libsvm", lambda: streams.dense_lines(rows, features, classes))

    @cached_property
    def ijcnn1(self) -> Path:
        return self.public_or_like("ijcnn1", 141_691, 22, 2)

    def train(self, data: Path, flags: str) -> Callable[[], Sample]:
        return partial(timing.train, self.onlearn, data, flags)

    def vw(self, libsvm: Path, flags: str = "") -> Callable[[], Sample]:
        return partial(peers.vowpal_wabbit, streams.as_vw(libsvm, self.work), flags)

    def converted(self, libsvm: Path, suffix: str) -> Path:
        path = self.work / f"{libsvm.stem}{suffix}"
        command(self.onlearn, "convert", libsvm, path)
        return path

    def sparse(self) -> Iterator[Race]:
        text, cache = self.sparse_file, self.converted(self.sparse_file, ".olb")
        entries = [
            (f"`{name}`", self.train(text, f"-a {name}"), aim)
            for name, aim in [("pa1", 10), ("arow", 10), ("auto-linear", 2)]
        ]
        from_vw = ("`pa1`, from the same VW text", self.train(streams.as_vw(text, self.work), "-a pa1"), None)
        limit = ("The limit: a plain read of the file", partial(peers.plain_read, text), None)
        yield Race("Sparse stream from text: Vowpal Wabbit", self.vw(text), [*entries, from_vw, limit])
        cached = [(f"`{name}`", self.train(cache, f"-a {name}"), 6) for name in ("pa1", "arow")]
        yield Race("Sparse stream from a cache: Vowpal Wabbit", self.vw(text, "-c"), cached)

    def memory(self) -> Iterator[Race]:
        def tenfold() -> Sample:
            return timing.train(self.onlearn, self.sparse_file, f"-a pa1 {f'{self.sparse_file} ' * 9}").times(0.1)

        yield Race(
            "Sparse stream: `pa1`",
            self.train(self.sparse_file, "-a pa1"),
            [("Ten times the rows, for each tenth", tenfold, None)],
        )

    def dense(self) -> Iterator[Race]:
        data = self.ijcnn1
        aims = [("pa1", 8), ("scw1", 5), ("auto-linear", 2)]
        yield Race(
            f"{data.stem}: Vowpal Wabbit",
            self.vw(data),
            [(f"`{name}`", self.train(data, f"-a {name}"), aim) for name, aim in aims],
        )

    def compare(self) -> Iterator[Race]:
        def compare() -> Sample:
            sample = command(self.onlearn, "compare", self.ijcnn1, "--json", "--quiet")
            best = min(result["mistake_rate"]["mean"] for result in json.loads(sample.output)["results"])
            return replace(sample, error=f"{best:.2%} at best")

        one_pass = self.vw(self.ijcnn1)
        yield Race(
            f"{self.ijcnn1.stem}: 25 Vowpal Wabbit passes",
            lambda: one_pass().times(25),
            [("`compare`, tuned, 20 runs", compare, 1)],
        )

    def auto(self) -> Iterator[Race]:
        name = f"{self.ijcnn1.stem}: River's scaler and logistic regression"
        yield Race(name, peers.river(self.ijcnn1), [("`auto`", self.train(self.ijcnn1, ""), 2)])

    def csv(self) -> Iterator[Race]:
        libsvm = streams.cached(self.work / "wide.libsvm", lambda: streams.dense_lines(200_000, 50, 2))
        table = self.converted(libsvm, ".csv")
        train, to_same_bytes = self.train(table, "-a pa1"), libsvm.stat().st_size / table.stat().st_size
        entry = ("CSV, for as many bytes", lambda: train().times(to_same_bytes), 0.7)
        yield Race("50 dense columns: `pa1` on LIBSVM", self.train(libsvm, "-a pa1"), [entry])

    def covariance(self) -> Iterator[Race]:
        def arow() -> Sample:
            sample = command(self.onlearn.parent / "examples" / "full_covariance")
            result = json.loads(sample.output)
            return Sample(result["seconds"], error=f"{result['mistakes'] / result['rows']:.2%}", output=sample.output)

        work = json.loads(arow().output)
        blas = partial(peers.dsymv_and_dsyr, work["features"], work["rows"], work["updates"])
        yield Race(
            "256 dense features in memory: OpenBLAS `dsymv` and `dsyr`", blas, [("`arow`, full covariance", arow, 2)]
        )

    def kernel(self) -> Iterator[Race]:
        cadata = self.public_or_like("cadata", 20_640, 8, 0)
        slides = "--scale minmax --no-intercept -p width=8 -p alpha=0.1 -p gamma=10 -p curvature=2 -p clip=1"
        entries = [
            ("`pros-n-kons`, as on the slides", self.train(cadata, f"-a pros-n-kons {slides}"), 1),
            ("`pros-n-kons`, defaults", self.train(cadata, "-a pros-n-kons --scale minmax"), None),
        ]
        yield Race(f"{cadata.stem}: Vowpal Wabbit's linear pass", self.vw(cadata), entries)
        krls = self.train(self.ijcnn1, "-a krls -p budget=400")
        flops = 4 * 400**2 * json.loads(krls().output)["rows"]
        name = f"{self.ijcnn1.stem}: one thread of `dgemm`, for 4 x 400² flops a row"
        yield Race(name, partial(peers.dgemm, flops), [("`krls`, budget 400", krls, 0.6)])

    def ksvm(self) -> Iterator[Race]:
        with self.ijcnn1.open() as rows:
            head = streams.cached(
                self.work / f"{self.ijcnn1.stem}-20000.libsvm", lambda: itertools.islice(rows, 20_000)
            )
        ksvm = partial(peers.slow_vowpal_wabbit, streams.as_vw(head, self.work), "--ksvm --kernel rbf")
        entry = ("`krls`, budget 400", self.train(head, "-a krls -p budget=400"), 50)
        yield Race(f"{head.stem}: Vowpal Wabbit `--ksvm --kernel rbf`", ksvm, [entry])

    def python(self) -> Iterator[Race]:
        import python_speed  # The other groups need no Python package.

        return python_speed.races(self.sparse_file)


GROUPS = ["sparse", "memory", "dense", "compare", "auto", "csv", "covariance", "kernel", "ksvm", "python"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"some of: {', '.join(GROUPS)}; all by default")
    parser.add_argument(
        "--data", type=Path, help="a folder with ijcnn1.libsvm and cadata.libsvm; else streams of their shapes"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--onlearn", type=Path, default=ROOT / "target/release/onlearn")
    parser.add_argument("--work", type=Path, default=ROOT / "target/bench-data", help="where generated data is kept")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(GROUPS):
        parser.error(f"unknown group: {', '.join(sorted(unknown))}")
    args.work.mkdir(parents=True, exist_ok=True)
    bench = Bench(args.onlearn, args.work, args.data)
    print(timing.HEADER)
    for group in args.groups or GROUPS:
        for race in getattr(bench, group)():
            timing.run(race, args.rounds)


if __name__ == "__main__":
    main()
