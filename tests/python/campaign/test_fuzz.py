"""`fuzz`, its faults and `corpus merge`. They share a file so that they share one compile."""

import json
import os
import pty
import shutil
import signal
import time
from pathlib import Path

import pytest


def found(result):
    return sorted((finding["kind"], finding["dims"]["N"]) for finding in result["findings"])


def wait_until(condition):
    for _ in range(6000):
        if outcome := condition():
            return outcome
        time.sleep(0.02)
    pytest.fail("it never came about")


def files_under(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize(
    ("faults", "bugs"),
    [
        ({}, []),
        ({"WRONG_FROM": 6}, [("mismatch", 6)]),
        ({"WRONG_FROM": 6, "STRAY_FROM": 100}, [("mismatch", 6), ("out_of_bounds", 100)]),
        ({"AT_SIZES": 1}, [("mismatch", 37), ("mismatch", 53)]),
    ],
)
def test_each_bug_gets_one_witness_and_keeps_it(project, faults, bugs):
    first = project.fuzz(**faults)
    assert (first["status"], first["cases"], found(first)) == (int(bool(bugs)), 400, bugs)
    saved = project.witnesses()
    assert len(saved) == len(bugs)

    again = project.fuzz("--jobs", 2, **faults)
    assert (again["cases"], again["campaign"]["earlier_cases"], found(again)) == (400, 400, bugs)
    project.run("check", "double.kw", "--corpus", project.corpus, "--cases", 400, **faults)
    assert project.witnesses() == saved


def test_a_stride_bug_is_one_bug_whatever_it_looks_like(kwitness, tmp_path):
    source = Path(__file__).with_name("two_bugs.py")
    _, results = kwitness.json("fuzz", source, "--seed", 1, "--cases", 500, cwd=tmp_path)
    [result] = results.values()
    witnesses = [json.loads((tmp_path / finding["witness"]).read_text()) for finding in result["findings"]]
    is_dense = [witness["arguments"][0]["strides"] == [1] for witness in witnesses]
    assert sorted(is_dense) == [False, True]


def test_only_a_smaller_input_replaces_a_witness(project):
    project.fuzz(WRONG_FROM=30)
    [name] = project.witnesses()
    assert found(project.fuzz("--cases", 4000, WRONG_FROM=6)) == [("mismatch", 6)]
    smaller = project.witnesses()
    assert list(smaller) == [name]

    assert project.fuzz()["verdict"] == "accept"
    assert found(project.fuzz(WRONG_FROM=30)) == [("mismatch", 30)]
    assert project.witnesses().items() > smaller.items()  # The one that passes now guards the fix.


def test_it_steers_away_from_a_known_bug(project, tmp_path):
    def share_of_odd_sizes(name, **faults):
        project.fuzz("--cases", 1500, "--corpus", tmp_path / name, LOG_SIZES=tmp_path / f"{name}.log", **faults)
        sizes = [int(line) for line in (tmp_path / f"{name}.log").read_text().split()]
        return sum(size % 4 != 0 for size in sizes) / len(sizes)

    assert share_of_odd_sizes("steered", WRONG_FROM=1) < 0.6 * share_of_odd_sizes("free")


def test_a_seeded_run_repeats_and_a_resumed_one_does_not(project, tmp_path):
    def sizes(corpus, log):
        project.fuzz("--corpus", tmp_path / corpus, LOG_SIZES=tmp_path / log, STRAY_FROM=100)
        return (tmp_path / log).read_text()

    assert sizes("a", "first") == sizes("b", "second") != sizes("a", "resumed")


def test_it_resumes_after_the_source_has_changed(project, tmp_path):
    before = project.fuzz()["campaign"]
    assert project.fuzz("--cases", 1)["campaign"]["features"] >= before["features"] > 0

    project.contract.write_text(project.contract.read_text().replace("200", "100"))
    after = project.fuzz(LOG_SIZES=tmp_path / "sizes")
    assert (after["verdict"], after["campaign"]["earlier_cases"]) == ("accept", 401)
    assert "the source has changed" in after["log"]
    assert max(map(int, (tmp_path / "sizes").read_text().split())) <= 100


def test_it_starts_over_when_the_contract_changes_under_it(project):
    process = project.start_fuzz(STRAY_FROM=100)
    project.await_line(process, "found")
    project.contract.write_text(project.contract.read_text().replace("200", "99"))
    project.await_line(process, "changed")
    process.send_signal(signal.SIGINT)
    assert project.finish(process)["findings"] == []
    assert len(project.witnesses()) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_it_with_its_reports(project, tmp_path, number):
    process = project.start_fuzz("--junit", tmp_path / "junit.xml", WRONG_FROM=6)
    project.await_line(process, "found")
    os.killpg(process.pid, number)
    result = project.finish(process)
    assert (result["status"], found(result)) == (1, [("mismatch", 6)])
    assert " done " in result["log"] and "\x1b" not in result["log"]
    assert "<failure" in (tmp_path / "junit.xml").read_text()


def test_a_terminal_gets_a_live_table(project):
    ours, theirs = pty.openpty()
    process = project.start_fuzz("--time", 600, stderr=theirs)
    os.close(theirs)
    screen = b""
    while b"searching" not in screen:
        screen += os.read(ours, 4096)
    process.kill()
    os.close(ours)
    for word in (b"cases/s", b"coverage", b"findings", b" left", b"double.kw:run", b"\x1b[J"):
        assert word in screen


def test_a_listed_bug_is_passed_over(project):
    [finding] = project.fuzz(WRONG_FROM=6)["findings"]
    (project.folder / "known.txt").write_text(finding["witness"])
    assert project.fuzz("--known", "known.txt", WRONG_FROM=6)["verdict"] == "known"
    result = project.fuzz("--known", "known.txt", WRONG_FROM=6, STRAY_FROM=100)
    assert (found(result), len(result["known"])) == ([("out_of_bounds", 100)], 1)


def test_killing_the_engine_leaves_no_process(project):
    process = project.start_fuzz("--jobs", 2)
    wait_until(lambda: len(project.family(process)) >= 5)
    process.kill()
    wait_until(lambda: not project.family(process))


@pytest.mark.parametrize("victim", ["searcher", "runner"])
def test_killing_a_searcher_or_a_runner_changes_no_verdict(project, tmp_path, victim):
    process = project.start_fuzz("--cases", 3000, LOG_SIZES=tmp_path / "sizes")
    wait_until((tmp_path / "sizes").exists)
    for pid, (_, parent) in project.family(process).items():
        if pid != process.pid and (parent == process.pid) == (victim == "searcher"):
            os.kill(pid, signal.SIGKILL)
    result = project.finish(process)
    assert (result["verdict"], result["cases"]) == ("accept", 3000)


def test_two_campaigns_in_one_folder_save_a_bug_once(project):
    both = [project.start_fuzz("--cases", 400, "--seed", seed, WRONG_FROM=6, STRAY_FROM=100) for seed in (1, 2)]
    reported = [{finding["witness"] for finding in project.finish(one)["findings"]} for one in both]
    assert reported[0] == reported[1]
    assert len(project.witnesses()) == 2
    assert project.fuzz("--cases", 1)["campaign"]["earlier_cases"] >= 800


def test_a_witness_that_the_corpus_cannot_take_is_saved_elsewhere(project):
    project.corpus.write_text("a file, where a folder should be")
    result = project.fuzz(WRONG_FROM=6)
    assert "outside the corpus" in result["reason"] and "search state was not saved" in result["log"]
    assert project.run("replay", result["findings"][0]["witness"], WRONG_FROM=6).returncode == 1


def test_damaged_files_are_named_and_left_out(project):
    project.fuzz(WRONG_FROM=6)
    [(name, text)] = project.witnesses().items()
    [state] = project.corpus.glob(".search/*.state")
    state.write_bytes(state.read_bytes()[:-9] + b"123456789")
    (project.corpus / "double.run/race-0001.json").write_text(text[:99])
    (project.corpus / "double.run/race-0002.json").write_text(text.replace('"version": 1', '"version": 3'))
    result = project.fuzz(WRONG_FROM=6)
    assert result["findings"][0]["witness"].endswith(name) and result["campaign"]["earlier_cases"] == 0
    for words in (state.name, "race-0001.json", "race-0002.json", "format version 3"):
        assert words in result["log"]
    assert project.fuzz("--cases", 1)["campaign"]["earlier_cases"] == 400


def test_a_flood_of_output_is_cut_off(project):
    result = project.fuzz("--search", "random", FLOOD=1)
    assert result["verdict"] == "accept"
    assert "the rest is left out" in result["log"] and len(result["log"]) < 100_000


def test_a_runner_out_of_memory_is_no_accept_and_hides_no_bug(project):
    hog = {"HOG_AT": 200, "KWITNESS_RUNNER_MIB": 64}
    assert "memory" in project.fuzz("--cases", 100, **hog)["reason"]
    assert found(project.fuzz("--cases", 100, WRONG_FROM=6, **hog)) == [("mismatch", 6)]


def test_shards_merge_to_one_corpus_in_any_order(project):
    a, b, c, forth, back = (project.corpus.with_suffix(f".{name}") for name in ("a", "b", "c", "forth", "back"))
    project.fuzz("--shard", "1/2", "--corpus", a, WRONG_FROM=30, STRAY_FROM=100)
    project.fuzz("--shard", "2/2", "--corpus", b, WRONG_FROM=6, STRAY_FROM=100)
    project.fuzz("--corpus", c, AT_SIZES=1)
    # As if it had been fetched from another machine: its paths lead nowhere from here.
    b = shutil.move(b, project.corpus / "fetched")
    faults = {"WRONG_FROM": 2, "STRAY_FROM": 100}

    assert project.run("corpus", "merge", a, b, c, "-o", forth, **faults).returncode == 0
    for some in (c, b, a), (a,), (b,):
        assert project.run("corpus", "merge", *some, "-o", back, **faults).returncode == 0
    assert files_under(forth) == files_under(back)
    sizes = sorted(json.loads(text)["dims"]["N"] for text in project.witnesses(forth).values())
    assert sizes == [6, 37, 53, 100]
    assert project.fuzz("--cases", 1, "--corpus", forth)["campaign"]["earlier_cases"] == 1200

    # Once its bug is fixed, nothing shows that a witness is a spare.
    (a / "double.run/race-0000.json").write_text("{")
    done = project.run("corpus", "merge", a, "-o", forth)
    assert done.returncode == 2 and "race-0000.json" in done.stderr
    assert len(project.witnesses(forth)) == 5


def test_a_merge_leaves_the_output_s_witnesses_as_they_are(project):
    shard = project.corpus.with_suffix(".shard")
    project.fuzz(WRONG_FROM=30)
    [text] = project.witnesses().values()
    (project.corpus / "double.run/renamed.json").write_text(text)
    before = project.witnesses()
    project.fuzz("--corpus", shard, WRONG_FROM=6, STRAY_FROM=100)
    (shard / "double.run/a-copy.json").write_text(text)
    assert project.run("corpus", "merge", shard, "-o", project.corpus, WRONG_FROM=6, STRAY_FROM=100).returncode == 0
    [added] = project.witnesses().items() - before.items()
    assert added[0].startswith("out_of_bounds") and project.witnesses().items() > before.items()


@pytest.mark.parametrize("shard", ["3/2", "1/0", "1", "a/b", "-1/2", "1/2/3"])
def test_a_bad_shard_is_refused(project, shard):
    done = project.run("fuzz", "double.kw", f"--shard={shard}")
    assert done.returncode == 2 and "should be I/N" in done.stderr
