import random

from nd4jops._files.tables import Options
from tests.files.tables.test_layouts import LABELLED
from tests.fuzz.harness import check, seeds

PIECES = [b"", b"\0", b"\xff", b"\x7f\xff\xff\xff", b"\n", b'"', b",", b";", b"[", b"]", b"9" * 30]


def mutated(rng, content):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(content) + 1)
        piece = rng.choice([*PIECES, rng.randbytes(1), rng.randbytes(1)])
        end = start + rng.choice([len(piece), len(piece), 0, rng.randrange(8)])
        content = content[:start] + piece + content[end:]
    return content


def test_mutated_files_load_or_are_refused():
    rng, originals = random.Random(0), seeds()
    assert all(map(check, originals))
    outcomes = [check(mutated(rng, seed)) for seed in originals for _ in range(60)]
    assert 0.1 < sum(outcomes) / len(outcomes) < 0.9


def test_columns_of_mutated_tables_load_or_are_refused():
    rng, choices = random.Random(0), [Options(("b", "a")), Options((-1,), keep_empty_rows=True)]
    outcomes = [
        check(mutated(rng, table.encode()), wanted=rng.choice(choices))
        for table in LABELLED.values()
        for _ in range(60)
    ]
    assert 0.1 < sum(outcomes) / len(outcomes) < 0.9
