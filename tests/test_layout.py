import re
from pathlib import Path

BENCHMARKS = sorted((Path(__file__).parents[1] / "benchmarks").rglob("*.py"))


def test_tests_may_import_benchmarks_but_no_benchmark_imports_a_test():
    assert BENCHMARKS
    assert [path.name for path in BENCHMARKS if re.search(r"\b(from|import) (py)?tests?\b", path.read_text())] == []
