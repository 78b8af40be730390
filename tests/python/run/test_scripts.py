"""`kwitness run script.py`: exit statuses, and what only a whole program shows."""

import textwrap

import pytest

PRELUDE = "import sys, subprocess, torch, ops\nx = torch.ones(100, device='cuda')\n"


def run_script(project, body, *options):
    (project.folder / "script.py").write_text(PRELUDE + textwrap.dedent(body))
    return project.run(*options, "script.py", "--json", "word")


def test_a_script_gets_its_arguments_and_its_output_stays_out_of_the_json(project):
    status, results, output = run_script(project, "print(__name__, sys.argv, ops.double(x).sum().item())")
    assert (status, list(results)) == (0, ["_double"])
    assert "__main__ ['script.py', '--json', 'word'] 200.0" in output


def test_a_program_that_fails_by_itself_is_an_error(project):
    status, results, _ = run_script(project, "ops.double(x); sys.exit(7)")
    assert (status, results["_double"]["verdict"]) == (2, "accept")
    assert "status 7" in results["script.py"]["reason"]


def test_what_is_not_modelled_is_named(project):
    status, results, _ = run_script(project, "ops.double(x); torch.cuda._lazy_init(); ops.overread(x)")
    assert (status, list(results)) == (3, ["_double", "script.py"])
    assert "needs a real GPU" in results["script.py"]["reason"]


def test_a_sampled_launch_shows_a_bug_in_its_last_program(project):
    body = "ops.iterate(torch.ones(64 * 200_000 - 1, device='cuda'), 2000)"
    status, results, _ = run_script(project, body, "--time", "0.1")
    [finding] = results["_iterate"]["findings"]
    assert (status, finding["kind"]) == (1, "out_of_bounds")
    assert (project.folder / finding["witness"]).stat().st_size < 4096


def test_a_launch_that_a_gpu_refuses_is_found_in_a_child_process(project):
    child = "import torch, ops; ops.double(torch.ones(64))"
    (project.folder / "parent.py").write_text(
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}])"
    )
    status, results, _ = project.run("parent.py")
    [finding] = results["_double"]["findings"]
    assert (status, finding["kind"]) == (1, "launch_error") and finding["witness"]


def test_each_of_unittests_tests_is_a_case_and_os_exit_loses_no_check(project):
    body = """
        import os, unittest
        class Tests(unittest.TestCase):
            def test_large(self):
                ops.iterate(torch.ones(64 * 4096, device="cuda"), 2000)
            def test_parts(self):
                with self.subTest():
                    self.test_large()
            def test_child(self):
                subprocess.run([sys.executable, "-c", "import torch; torch.cuda._lazy_init()"], check=True)
            def test_small(self):
                ops.double(x)
        unittest.main(argv=["script"], exit=False)
        ops.reverse(torch.ones(128, device="cuda"))
        os._exit(0)
    """
    _, results, output = run_script(project, body, "--time", "0.1")
    assert "OK (skipped=3)" in output
    assert [results[name]["verdict"] for name in ("_iterate", "_double", "_reverse")] == ["unknown", "accept", "reject"]


def test_opcheck_runs_after_a_launch(project):
    body = """
        @torch.library.custom_op("mine::double", mutates_args=())
        def double(x: torch.Tensor) -> torch.Tensor:
            return ops.double(x)

        double.register_fake(torch.empty_like)
        torch.library.opcheck(double, (double(x),))
    """
    status, results, _ = run_script(project, body)
    assert (status, results["_double"]["verdict"]) == (0, "accept")


def test_a_race_between_torchs_own_ops_is_no_kernels(project):
    body = """
        y = ops.double(x) + 1
        with torch.cuda.stream(torch.cuda.Stream()):
            y + 1
    """
    status, results, _ = run_script(project, body)
    [finding] = results["script.py"]["findings"]
    assert (status, results["_double"]["verdict"], finding["kind"], finding["witness"]) == (1, "accept", "race", None)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [(["true"], 3, "launched no kernel"), (["gone.py"], 2, "no such file"), (["./gone"], 2, "cannot run")],
)
def test_a_run_that_checks_nothing_does_not_pass(project, line, status, words):
    found, results, _ = project.run(*line)
    assert found == status and words in results[line[0]]["reason"]
