"""Host code on the stand-in CUDA runtime."""

from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("launchers.cu")


@pytest.fixture
def check(run, monkeypatch):
    def check(launcher, cases):
        monkeypatch.setenv("LAUNCHER", launcher)
        return run("check", SOURCE, "--seed", 1, "--cases", cases)

    return check


def marked_line(mark):
    [number] = [n for n, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(mark)]
    return number


@pytest.mark.parametrize(
    "launcher",
    [
        "through_every_memory",
        "through_symbols",
        "keeps_a_workspace",
        "keeps_a_slot_for_each_sm",
        "sets_bytes_that_look_unwritten",
        "opts_in_to_shared_memory",
        "falls_back_when_it_cannot_opt_in",
    ],
)
def test_a_correct_launcher_is_accepted(check, launcher):
    result = check(launcher, 200)
    assert (result["verdict"], result["reason"], result["warnings"]) == ("accept", None, [])


def test_leaks_do_not_use_up_the_memory_of_a_long_run(kwitness, tmp_path, monkeypatch):
    monkeypatch.setenv("LAUNCHER", "leaks")
    report = kwitness.run("check", SOURCE, "--seed", 1, "--cases", 80, cwd=tmp_path).stdout
    assert report.startswith("accept") and "costly" not in report


def test_what_the_launcher_prints_goes_to_stderr(check):
    assert "said by the launcher" in check("opts_in_to_shared_memory", 2)["stderr"]


@pytest.mark.parametrize(
    ("launcher", "kind", "n", "words"),
    [
        ("empty_grid", "launch_error", 1, "has no blocks"),
        ("block_of_n", "launch_error", 1025, "larger than CUDA's limit"),
        ("past_launch_bounds", "launch_error", 1, "65 threads, where the kernel's __launch_bounds__ allow 64"),
        ("shared_without_opting_in", "launch_error", 2, "48129 bytes of dynamic shared memory"),
        ("opts_in_to_too_much", "launch_error", 1, "can have 231424 on sm_90"),
        ("copies_too_much", "out_of_bounds", 1, "cudaMemcpy reads 8 bytes from byte 0 of x, which has 4"),
        ("clears_the_input", "input_modified", 1, "cudaMemset writes x"),
        ("copies_poison", "uninitialized", 1, "y[0] depends on memory that is uninitialised"),
        ("kernel_uses_freed", "out_of_bounds", 1, "after it was freed"),
        ("frees_twice", "launch_error", 1, "is freed twice"),
        ("reads_device_memory", "crash", 1, "crashes with signal"),
        ("asserts", "exception", 1371, "`n != 1371`"),
        ("exits", "crash", 3, "exits with status 0"),
        ("throws", "exception", 3, "std::invalid_argument: too long"),
        ("swallows_the_fault", "launch_error", 1, "has no blocks"),
        ("launches_for_ever", "hang", 1, "has not returned"),
    ],
)
def test_a_fault_is_found_at_its_line_and_smallest_size(check, launcher, kind, n, words):
    [finding] = check(launcher, 2000)["findings"]
    assert (finding["kind"], finding["line"], finding["dims"]) == (kind, marked_line(f"<- {launcher}"), {"N": n})
    assert words in finding["message"]


def test_a_returned_error_is_a_finding_at_the_call(check):
    [finding] = check("returns_an_error", 100)["findings"]
    assert (finding["kind"], finding["line"]) == ("launch_error", marked_line("kwitness: chosen"))
    assert "cudaErrorInvalidValue" in finding["message"]


def test_a_long_second_grid_axis_within_the_bounds_rejects(check):
    [finding] = check("long_second_axis", 300)["findings"]
    assert (finding["kind"], finding["line"]) == ("index_overflow", marked_line("<- long_second_axis"))


@pytest.mark.parametrize(
    ("launcher", "name"),
    [
        ("calls_cublas", "cublasLtCreate"),
        ("destroys_a_texture", "cudaDestroyTextureObject"),
        ("calls_another_file", "defined_elsewhere(int)"),
    ],
)
def test_a_call_that_nothing_defines_is_unknown_by_name(check, launcher, name):
    result = check(launcher, 3)
    assert result["status"] == 3 and name in result["reason"]


def test_a_seed_repeats_a_search_that_the_launcher_guides(check):
    assert check("asserts", 2000)["cases"] == check("asserts", 2000)["cases"]
