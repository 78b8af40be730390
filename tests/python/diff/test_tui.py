"""`diff --tui`, in a terminal that tmux provides."""

import shlex
import subprocess
import time

import pytest


class Terminal:
    def __init__(self, socket):
        self.socket = socket

    def tmux(self, *arguments):
        line = ["tmux", "-f", "/dev/null", "-S", self.socket, *arguments]
        return subprocess.run(line, capture_output=True, text=True, check=True).stdout

    def shows(self, *texts):
        """Waits for a screen with all the texts, whatever their spacing."""
        for _ in range(600):
            screen = self.tmux("capture-pane", "-p")
            if all(text in " ".join(screen.split()) for text in texts):
                return screen
            time.sleep(0.05)
        pytest.fail(f"no screen with {texts}:\n{screen}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)


@pytest.fixture
def terminal(cuda, tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("tmux") / "socket")
    command = shlex.join([str(cuda.command), "diff", "saved/a.kwtrace", "saved/b.kwtrace", "--tui"])
    script = f'{command}; echo "status $?"; read -r line; echo "got $line"; read -r line'
    terminal.tmux("new-session", "-d", "-x", "100", "-y", "30", "-c", cuda.folder, "sh", "-c", script)
    yield terminal
    terminal.tmux("kill-server")


def test_sites_warps_and_lanes_are_browsed_and_the_terminal_is_given_back(terminal, cuda):
    count = len(cuda.beside_33["divergences"])
    terminal.shows(f"site 1 of {count}, warp 0 of block 0 (1 of 5)", "> 1 | 33 70 true | 33 33 false", "q quit")
    terminal.press("Left")
    terminal.shows("> 0 | 32 70 true | 32 33 true", "history of lane 0")
    terminal.press("d", "d")
    terminal.shows("history of lane 2")
    terminal.press("p")
    terminal.shows("in warp 0 of block 4 of row_sum")
    terminal.press("j", "Down", "j")
    terminal.shows("site 4 of", "> sum.cu:9 trips")
    terminal.press("G", "j", "i")
    terminal.shows(f"site {count} of {count}", "x: f32[5, 33] = all 0.5")

    terminal.tmux("resize-window", "-x", "12", "-y", "3")
    terminal.press("g", "NPage", ">", "<")
    terminal.shows("q quit")
    terminal.tmux("resize-window", "-x", "80", "-y", "24")
    terminal.press("g")
    assert terminal.shows("site 1 of", "history of lane 1", "q quit").splitlines()[23].startswith("q quit")

    terminal.press("q")
    assert "site 1" not in terminal.shows("status 1")
    terminal.press("typed", "Enter")
    terminal.shows("typed got typed")


def test_it_needs_a_terminal(cuda):
    done = cuda.run("saved/a.kwtrace", "saved/b.kwtrace", "--tui")
    assert (done.returncode, done.stdout) == (2, "") and "--tui needs a terminal" in done.stderr
