"""A programmatic dependent launch must wait for the kernel before it."""

from pathlib import Path

SOURCE = Path(__file__).with_name("dependent_launches.cu")


def test_one_waiting_thread_and_a_barrier_are_enough(run):
    result = run("check", f"{SOURCE}:waits", "--cases", 20)
    assert (result["verdict"], result["warnings"]) == ("accept", [])


def test_a_kernel_that_does_not_wait_races_with_the_one_before(run):
    [finding] = run("check", f"{SOURCE}:does_not_wait", "--cases", 20)["findings"]
    assert finding["kind"] == "race"
    assert "cudaGridDependencySynchronize" in finding["fix"]
