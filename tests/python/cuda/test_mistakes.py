"""Launchers that CUDA's rules for streams, graphs and resources condemn, each beside its repair."""

from pathlib import Path

import pytest

# By file and launcher: the kind of finding, the least N, and some of its words.
MISTAKES = {
    "streams": {
        "reads_another_stream_s_result": ("race", 1, "a kernel reads byte 0 of the buffer"),
        "records_too_early": ("race", 1, "which a kernel on another stream writes"),
        "clears_on_the_default_stream": ("race", 1, "byte 0 of y, which cudaMemset on another stream writes"),
        "overwrites_what_is_still_read": ("race", 1, "which a kernel on another stream reads"),
        "shares_scratch_between_halves": ("race", 2, "a kernel writes byte"),
        "frees_on_another_stream": ("race", 1, "cudaFreeAsync frees byte 0"),
        "reads_a_download": ("race", 1, "without waiting for cudaMemcpy, which writes it"),
        "reuses_an_upload_s_source": ("race", 2, "without waiting for cudaMemcpy, which reads it"),
        "uploads_pageable_memory": ("race", 1, "which cudaMemcpy on another stream writes"),
        "replaces_a_constant": ("race", 1, "of constant_factor, which a kernel on another stream reads"),
        "leaves_the_per_thread_stream": ("race", 1, "which a kernel on another stream writes"),
        "allocates_on_another_stream": ("race", 1, "which cudaMallocAsync on another stream allocates"),
        "frees_pool_memory_at_once": ("race", 1, "cudaFree does not wait for stream-ordered memory"),
        "reads_a_managed_sum": ("race", 1, "without waiting for a kernel, which makes an atomic write"),
        "reads_a_managed_variable": ("race", 1, "uses byte 0 of managed_factor"),
        "reads_mapped_memory": ("race", 1, "without waiting for a kernel, which writes it"),
        "refills_managed_memory": ("race", 1, "without waiting for a kernel, which reads it"),
        "reads_beside_and_then_too_early": ("mismatch", 1, "y[0]"),
        "uses_a_destroyed_stream": ("launch_error", 1, "a stream that is destroyed"),
        "passes_host_memory": ("out_of_bounds", 1, "in no device memory"),
    },
    "graphs": {
        "ignores_the_stream": ("race", 1, "reads byte 0 of x without waiting for `stream`"),
        "forks_and_does_not_join": ("race", 1, "on which the caller reads it, does not wait"),
        "joins_a_branch_too_late": ("race", 1, "on another branch of a graph writes"),
        "leaves_a_branch_unjoined": ("launch_error", 1, "before its first stream has waited"),
        "captures_the_legacy_stream": ("launch_error", 1, "cannot be captured"),
        "allocates_in_a_capture": ("launch_error", 1, "cudaStreamCaptureModeRelaxed"),
        "waits_in_a_capture": ("launch_error", 1, "this call cannot be captured"),
        "clears_beside_a_capture": ("launch_error", 1, "the legacy default stream is used"),
        "waits_for_an_outside_event": ("launch_error", 1, "recorded outside its capture"),
        "omits_an_edge": ("race", 1, "a memcpy node writes byte"),
        "keeps_old_pointers": ("out_of_bounds", 1, "a tensor of an earlier call"),
    },
    "resources": {
        "takes_too_many_registers": ("launch_error", 641, "96 registers for each, so only 640 fit"),
        "splits_a_cluster": ("launch_error", 1, "no multiple of the cluster (2, 1, 1)"),
        "asks_for_a_large_cluster": ("launch_error", 1, "more blocks than the 8"),
        "cooperates_too_widely": ("launch_error", 1, "than the 264 that can run at once"),
        "meets_in_too_large_a_grid": ("deadlock", 132 * 32 + 1, "only 132 of the grid's 133 blocks fit"),
    },
}
CORRECT = {
    "streams": [
        "polls_a_mapped_flag",
        "fills_managed_memory_ahead",
        "works_beside_registered_memory",
        "interleaves_its_elements",
        "adds_on_both",
        "copies_the_same_on_both",
        "orders_through_a_third",
        "downloads_to_pageable_memory",
        "works_beside_a_download",
        "doubles_in_a_callback",
        "makes_thousands_of_streams_and_downloads",
        "waits_for_a_flag",
    ],
    "graphs": [
        "instantiates_again_if_an_update_fails",
        "edits_a_captured_node",
        "replays_with_pool_memory",
        "builds_every_kind_of_node",
    ],
    "resources": ["meets_in_a_fixed_grid", "waits_for_lower_blocks"],
}


def each(*tables):
    return [(file, launcher) for table in tables for file in table for launcher in table[file]]


def source(file):
    return Path(__file__).with_name(f"{file}.cu")


@pytest.mark.parametrize(("file", "launcher"), each(MISTAKES))
def test_a_mistake_is_found_at_its_line_and_smallest_size(run, monkeypatch, file, launcher):
    monkeypatch.setenv("LAUNCHER", launcher)
    [finding] = run("check", source(file), "--seed", 1, "--cases", 500)["findings"]
    kind, n, words = MISTAKES[file][launcher]
    assert (finding["kind"], finding["dims"]) == (kind, {"N": n})
    assert words in finding["message"]
    lines = enumerate(source(file).read_text().splitlines(), 1)
    assert [number for number, line in lines if line.endswith(f"<- {launcher}")] in ([], [finding["line"]])


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize(("file", "launcher"), each(MISTAKES, CORRECT))
def test_a_launcher_without_its_mistake_is_accepted(run, monkeypatch, file, launcher, device):
    monkeypatch.setenv("LAUNCHER", launcher)
    monkeypatch.setenv("RIGHT", "1")
    result = run("check", source(file), "--seed", 1, "--cases", 60, "--device", device)
    assert (result["verdict"], result["reason"], result["warnings"]) == ("accept", None, [])


def test_a_kernel_that_waits_for_the_host_is_unknown(run, monkeypatch):
    monkeypatch.setenv("LAUNCHER", "sets_a_flag_after_the_launch")
    result = run("check", source("streams"), "--seed", 1, "--cases", 5)
    assert result["verdict"] == "unknown" and "waiting for the host" in result["reason"]


SMALL = """
__constant__ float table[TABLE];
__global__ void copy(const float* x, float* y, int n) {
  for (int i = threadIdx.x; i < n; i += 32) y[i] = x[i] + table[i];
}
template <class Real> void same(const Real* x, Real* y, int n) { for (int i = 0; i < n; ++i) y[i] = x[i]; }

// kwitness: run
//   in  x: f32[N]
//   out y: f32[N]
//   N <= 100
//   ref same
//   call run(x, y, N, stream)
void run(const float* x, float* y, int n, cudaStream_t stream) {
  cudaStream_t own;
  cudaStreamCreate(&own);
  cudaStreamSynchronize(stream);
  cudaMemsetAsync(y, 1, n * 4);
  copy<<<1, 32, 0, own>>>(x, y, n);
  cudaDeviceSynchronize();
}
"""


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("-DTABLE=16384", None),
        ("-DTABLE=16385", "65540 bytes of __constant__ data"),
        ("-DTABLE=100 --default-stream per-thread", "which cudaMemset on another stream writes"),
    ],
)
def test_how_a_file_is_compiled_decides_its_verdict(run, monkeypatch, tmp_path, flags, words):
    monkeypatch.setenv("NVCC_APPEND_FLAGS", flags)
    (tmp_path / "small.cu").write_text(SMALL)
    result = run("check", "small.cu", "--seed", 1, "--cases", 30)
    assert result["verdict"] == ("reject" if words else "accept")
    assert all(words in finding["message"] for finding in result["findings"])
