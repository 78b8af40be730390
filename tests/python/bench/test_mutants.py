from bench.mutation.mutants import mutants_of

SOURCE = """\
def kernel(p, i, n):
    return load(p, mask=(i < n), other=0.0)  # i < n


def reference(x):
    return x + 1


# kwitness: run
#   N <= 8
"""


def test_each_mutant_changes_one_token_of_the_kernel_and_nothing_else():
    mutants = mutants_of("k.py", SOURCE)
    assert {mutant.line for mutant in mutants} == {
        "return load(p, mask=(i <= n), other=0.0)  # i < n",
        "return load(p, mask=(i < n), other=1.0)  # i < n",
        "return load(p)  # i < n",
    }
    assert all(mutant.source.splitlines()[2:] == SOURCE.splitlines()[2:] for mutant in mutants)
    assert len({mutant.file_name() for mutant in mutants}) == 3
