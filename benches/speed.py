"""Speed and memory beside the peers. `benches/run speed` installs them and runs this."""

import argparse
import itertools
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import logs
import one_fit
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

    @cached_property
    def clicks_file(self) -> Path:
        return streams.cached(self.work / "clicks.csv", logs.click_lines)

    def public_or_like(self, name: str, rows: int, features: int, classes: int) -> Path:
        if self.data:
            return self.data / f"{name}.libsvm"
        return streams.cached(self.work / f"like-{name}.libsvm", lambda: streams.dense_lines(rows, features, classes))

    @cached_property
    def ijcnn1(self) -> Path:
        return self.public_or_like("ijcnn1", 141_691, 22, 2)

    @cached_property
    def cadata(self) -> Path:
        return self.public_or_like("cadata", 20_640, 8, 0)

    def train(self, data: Path, flags: str) -> Callable[[], Sample]:
        return partial(timing.train, self.onlearn, data, flags)

    def learners(self, data: Path, *names: str) -> list[tuple[str, Callable[[], Sample]]]:
        return [(f"`{name}`", self.train(data, f"-a {name}")) for name in names]

    def with_log_losses(self, data: Path, *names: str) -> list[tuple[str, Callable[[], Sample]]]:
        return [(f"`{name}`", partial(timing.train, self.onlearn, data, f"-a {name}", True)) for name in names]

    def vw(self, libsvm: Path, flags: str = "") -> Callable[[], Sample]:
        return partial(peers.vowpal_wabbit, streams.as_vw(libsvm, self.work), flags)

    def converted(self, libsvm: Path, suffix: str) -> Path:
        path = self.work / f"{libsvm.stem}{suffix}"
        command(self.onlearn, "convert", libsvm, path)
        return path

    def clicks(self) -> Iterator[Race]:
        table = self.clicks_file
        named = logs.clicks_as_vw(table)
        entries = self.with_log_losses(table, "logistic", "auto-linear", "ftrl", "pa1")
        entries += [(f"{name}, from the same VW text", run) for name, run in self.with_log_losses(named, "pa1")]
        yield Race("Click log as CSV: Vowpal Wabbit", partial(peers.vowpal_wabbit, named, peers.LOGISTIC), entries)

    def gzip(self) -> Iterator[Race]:
        table = self.clicks_file
        peer = partial(peers.vowpal_wabbit, logs.gzipped(logs.clicks_as_vw(table)), peers.LOGISTIC)
        yield Race("Click log in gzip: Vowpal Wabbit", peer, self.with_log_losses(logs.gzipped(table), "logistic"))

    def formats(self) -> Iterator[Race]:
        table = self.clicks_file
        forms = {
            "Click log as plain CSV: `logistic`": table,
            "CSV with every code in quotes": logs.quoted(table),
            "JSON Lines": logs.clicks_as_json_lines(table),
            "Parquet": logs.clicks_as_parquet(table),
        }
        plain, *others = [(form, self.with_log_losses(path, "logistic")[0][1]) for form, path in forms.items()]
        yield Race(*plain, others)

    def reviews(self) -> Iterator[Race]:
        if self.data:
            table = logs.repeated(self.data / "app_reviews.csv", 10, self.work)
        else:
            table = streams.cached(self.work / "reviews.csv", logs.review_lines)
        peer = partial(peers.vowpal_wabbit, logs.reviews_as_vw(table), peers.LOGISTIC)
        yield Race("Reviews as CSV: Vowpal Wabbit", peer, self.with_log_losses(table, "logistic", "auto-linear", "pa1"))

    def numbers(self) -> Iterator[Race]:
        for name, title, spelling in [("repr", "with 17 digits", ""), ("seven", "written by `%.7g`", ".7g")]:
            data = streams.cached(self.work / f"{name}.libsvm", partial(streams.sparse_lines, spelling, decades=5))
            entries = self.with_log_losses(data, "pa1", "arow")
            yield Race(f"Sparse stream {title}: Vowpal Wabbit", self.vw(data, peers.LOGISTIC), entries)

    def sparse(self) -> Iterator[Race]:
        text, cache = self.sparse_file, self.converted(self.sparse_file, ".olb")
        entries = [
            *self.learners(text, "pa1", "arow", "auto-linear"),
            ("`pa1`, from the same VW text", self.train(streams.as_vw(text, self.work), "-a pa1")),
            ("For scale: only reading the file", partial(peers.plain_read, text)),
        ]
        yield Race("Sparse stream from text: Vowpal Wabbit", self.vw(text), entries)
        cached = self.learners(cache, "pa1", "arow")
        yield Race("Sparse stream from a cache: Vowpal Wabbit", self.vw(text, "-c"), cached)

    def memory(self) -> Iterator[Race]:
        def tenfold(data: Path) -> Sample:
            return timing.train(self.onlearn, data, f"-a pa1 {f'{data} ' * 9}").times(0.1)

        for title, data in [("Sparse stream", self.sparse_file), ("Click log", self.clicks_file)]:
            entry = ("Ten times the rows, for each tenth", partial(tenfold, data))
            yield Race(f"{title}: `pa1`", self.train(data, "-a pa1"), [entry])

    def dense(self) -> Iterator[Race]:
        data = self.ijcnn1
        yield Race(f"{data.stem}: Vowpal Wabbit", self.vw(data), self.learners(data, "pa1", "scw1", "auto-linear"))

    def compare(self) -> Iterator[Race]:
        def compare() -> Sample:
            sample = command(self.onlearn, "compare", self.ijcnn1, "--json", "--quiet")
            best = min(result["mistake_rate"]["mean"] for result in json.loads(sample.output)["results"])
            return replace(sample, error=f"{best:.2%} at best")

        one_pass = self.vw(self.ijcnn1)
        yield Race(
            f"{self.ijcnn1.stem}: 25 Vowpal Wabbit passes",
            lambda: one_pass().times(25),
            [("`compare`, tuned, 20 runs", compare)],
        )

    def auto(self) -> Iterator[Race]:
        name = f"{self.ijcnn1.stem}: River's scaler and logistic regression"
        yield Race(name, peers.river(self.ijcnn1), [("`auto`", self.train(self.ijcnn1, ""))])
        entries = [
            ("`auto`", self.train(self.ijcnn1, "")),
            ("`auto`, on one thread", self.train(self.ijcnn1, "--threads 1")),
        ]
        yield Race(f"{self.ijcnn1.stem}: Vowpal Wabbit's linear pass", self.vw(self.ijcnn1), entries)

    def trees(self) -> Iterator[Race]:
        return (one_fit.race(self.onlearn, data, self.work) for data in (self.ijcnn1, self.cadata))

    def csv(self) -> Iterator[Race]:
        libsvm = streams.cached(self.work / "wide.libsvm", lambda: streams.dense_lines(200_000, 50, 2))
        table = self.converted(libsvm, ".csv")
        train, to_same_bytes = self.train(table, "-a pa1"), libsvm.stat().st_size / table.stat().st_size
        entry = ("CSV, for as many bytes", lambda: train().times(to_same_bytes))
        yield Race("50 dense columns: `pa1` on LIBSVM", self.train(libsvm, "-a pa1"), [entry])

    def covariance(self) -> Iterator[Race]:
        def arow() -> Sample:
            sample = command(self.onlearn.parent / "examples" / "full_covariance")
            result = json.loads(sample.output)
            return Sample(result["seconds"], error=f"{result['mistakes'] / result['rows']:.2%}", output=sample.output)

        work = json.loads(arow().output)
        blas = partial(peers.dsymv_and_dsyr, work["features"], work["rows"], work["updates"])
        yield Race(
            "256 dense features in memory: OpenBLAS `dsymv` and `dsyr`", blas, [("`arow`, full covariance", arow)]
        )

    def kernel(self) -> Iterator[Race]:
        cadata = self.cadata
        slides = "--scale minmax --no-intercept -p width=8 -p alpha=0.1 -p gamma=10 -p curvature=2 -p clip=1"
        entries = [
            ("`pros-n-kons`, as on the slides", self.train(cadata, f"-a pros-n-kons {slides}")),
            ("`pros-n-kons`, defaults", self.train(cadata, "-a pros-n-kons --scale minmax")),
        ]
        yield Race(f"{cadata.stem}: Vowpal Wabbit's linear pass", self.vw(cadata), entries)
        # The peer's pass is so short that its start-up blurs it.
        longer = streams.cached(self.work / f"{cadata.stem}-10-times.libsvm", lambda: [cadata.read_text()] * 10)
        entry = (entries[0][0], self.train(longer, f"-a pros-n-kons {slides}"))
        yield Race(f"{cadata.stem} ten times over: Vowpal Wabbit's linear pass", self.vw(longer), [entry])
        krls = self.train(self.ijcnn1, "-a krls -p budget=400")
        flops = 4 * 400**2 * json.loads(krls().output)["rows"]
        name = f"{self.ijcnn1.stem}: one thread of `dgemm`, for 4 x 400² flops a row"
        yield Race(name, partial(peers.dgemm, flops), [("`krls`, budget 400", krls)])

    def ksvm(self) -> Iterator[Race]:
        with self.ijcnn1.open() as rows:
            head = streams.cached(
                self.work / f"{self.ijcnn1.stem}-20000.libsvm", lambda: itertools.islice(rows, 20_000)
            )
        ksvm = partial(peers.slow_vowpal_wabbit, streams.as_vw(head, self.work), "--ksvm --kernel rbf")
        entry = ("`krls`, budget 400", self.train(head, "-a krls -p budget=400"))
        yield Race(f"{head.stem}: Vowpal Wabbit `--ksvm --kernel rbf`", ksvm, [entry])

    def python(self) -> Iterator[Race]:
        import python_speed  # The other groups need no Python package.

        return python_speed.races(self.sparse_file)


READING = ["clicks", "gzip", "formats", "reviews", "numbers", "sparse", "memory", "dense", "csv"]
GROUPS = [*READING, "covariance", "kernel", "ksvm", "trees", "auto", "compare", "python"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"some of: {', '.join(GROUPS)}; all by default")
    parser.add_argument(
        "--data",
        type=Path,
        help="a folder with ijcnn1.libsvm, cadata.libsvm and app_reviews.csv; else they are imitated",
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
