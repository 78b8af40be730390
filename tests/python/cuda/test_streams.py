"""Waits between streams, and between a stream and the host."""

from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("streams.cu")

NEED_A_WAIT = {
    "reads_another_stream_s_result": (1, "a kernel reads byte 0 of the buffer"),
    "records_too_early": (1, "which a kernel on another stream writes"),
    "clears_on_the_default_stream": (1, "atomic write to byte 0 of y, which cudaMemset on another stream writes"),
    "overwrites_what_is_still_read": (1, "which a kernel on another stream reads"),
    "shares_scratch_between_halves": (2, "a kernel writes byte"),
    "frees_on_another_stream": (1, "cudaFreeAsync frees byte 0"),
    "reads_a_download": (1, "uses the pinned target of a copy"),
    "reuses_an_upload_s_source": (2, "of the pinned source of a copy"),
}
NEED_NONE = [
    "interleaves_its_elements",
    "adds_on_both",
    "copies_the_same_on_both",
    "orders_through_a_third",
    "downloads_to_pageable_memory",
    "works_beside_a_download",
    "doubles_in_a_callback",
    "makes_thousands_of_streams_and_downloads",
    "waits_for_a_flag",
]


@pytest.mark.parametrize("launcher", NEED_A_WAIT)
def test_a_missing_wait_is_a_race_at_its_line(run, monkeypatch, launcher):
    monkeypatch.setenv("LAUNCHER", launcher)
    [finding] = run("check", SOURCE, "--seed", 1, "--cases", 200)["findings"]
    n, words = NEED_A_WAIT[launcher]
    assert (finding["kind"], finding["bug_class"], finding["dims"]) == ("race", "race", {"N": n})
    assert SOURCE.read_text().splitlines()[finding["line"] - 1].endswith(f"<- {launcher}")
    assert words in finding["message"]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("launcher", [*NEED_A_WAIT, *NEED_NONE])
def test_a_launcher_with_every_wait_that_it_needs_is_accepted(run, monkeypatch, launcher, device):
    monkeypatch.setenv("LAUNCHER", launcher)
    monkeypatch.setenv("WAITS", "1")
    result = run("check", SOURCE, "--seed", 1, "--cases", 200, "--device", device)
    assert (result["verdict"], result["reason"], result["warnings"]) == ("accept", None, [])
