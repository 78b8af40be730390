"""Markdown and HTML reports. The page is read by a real browser."""

import html
import json
import re
import shutil
import subprocess

import pytest

BROWSERS = ("chromium-headless-shell", "chromium", "google-chrome")

# Uses the page as a person would, and leaves what it saw in the title.
VISITOR = """<script>
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const shown = () => all(".card").filter((card) => card.offsetHeight > 0).map((card) => card.dataset.status);
function choose(name, value) {
  const field = document.querySelector(`[name=${name}]`);
  field.value = value;
  field.dispatchEvent(new Event("input"));
  return shown();
}
const card = all(".card")[0];
const colour = (cell) => getComputedStyle(cell).backgroundColor;
document.title = JSON.stringify({
  title: document.title,
  from_address: shown(),
  all: choose("status", ""),
  races: choose("kind", "race"),
  address: location.hash,
  searched: (choose("kind", ""), choose("text", "Y[70] scale")),
  target: card.querySelector("summary code").textContent,
  claims: all(".claim").map((claim) => claim.textContent),
  foreign: all("img, .source b, .source script, .claim *, [src], [href]").length,
  lines: all(".source tr", card).map((row) => [row.className, row.textContent.trimEnd()]),
  maps: all("figcaption", card).map((caption) => caption.textContent),
  wrong: all(".wrong[title]", card).map((cell) => cell.title),
  colours: new Set(all("figure:last-child td.wrong, td.right", card).map(colour)).size,
});
</script>"""


@pytest.fixture(scope="module")
def seen(project):
    browser = next(filter(shutil.which, BROWSERS), None)
    if browser is None:
        pytest.skip("it needs a browser: apt-get install chromium-headless-shell")
    page = project.root / "visited.html"
    page.write_text(project.report(project.witnesses, "page.html") + VISITOR)
    # As root it starts only without its sandbox.
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    line = [browser, *flags, f"--user-data-dir={project.root / 'profile'}", page.as_uri() + "#status=fixed"]
    dom = subprocess.run(line, capture_output=True, text=True, timeout=300).stdout
    return json.loads(html.unescape(re.search("<title>(.*)</title>", dom)[1]))


def test_filters_hide_the_other_witnesses(seen):
    assert seen["all"] == ["fails", "fixed", "fails"]
    assert (seen["from_address"], seen["races"], seen["searched"]) == (["fixed"], ["fails"], ["fails"])
    assert seen["address"] == "#kind=race"


def test_names_and_source_stay_text_on_the_page(seen, project):
    assert seen["title"] == "kwitness: 3 witnesses: 2 fail, 1 fixed" and seen["foreign"] == 0
    assert seen["target"] == f"{project.folder.name}/scale.cu:run"
    assert seen["claims"][1] == "When it was found: <script>alert(2)</script>\n```\n# heading"
    assert seen["lines"][2][1].endswith("</script><script>document.title = 'owned'</script> @witness@")


def test_the_source_shows_what_ran_and_the_faulty_line(seen):
    assert ["ran", "6    const int i = blockIdx.x * blockDim.x + threadIdx.x;"] in seen["lines"]
    assert any(style == "ran marked" and text.startswith("9        y[i] =") for style, text in seen["lines"])


def test_one_wrong_element_in_a_thousand_shows_in_the_heat_map(seen):
    assert seen["maps"] == ["input x f32[1000]", "expected y f32[1000]", "actual", "error 1 of 1000 wrong"]
    assert seen["wrong"] == ["y[70]: off by 1; limit: ±2.6e-06"] and seen["colours"] == 2


def test_markdown_keeps_users_text_inside_code(project):
    text = project.report(project.witnesses, "report.md")
    assert "| `y[70]` | 3 | 2 | ±2.6e-06 |" in text and text.startswith("## kwitness: 3 witnesses: 2 fail, 1 fixed\n")
    outside = re.sub(r"^(`{3,})\w*\n.*?^ {0,3}\1`*$", "", text, flags=re.S | re.M)
    outside = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", outside)
    assert "<img" in text and "# heading" in text and not re.search("[<`]|# heading", outside)
    assert {len(re.findall(r"(?<!\\)\|", row)) for row in text.splitlines() if row.startswith("|")} == {5}


def test_a_damaged_witness_is_listed_beside_the_others(project):
    (project.root / "mismatch-cut.json").write_text('{"format": "kwitness-witness", ')
    done = project.run("report", "mismatch-cut.json", project.witnesses / "race-3.json", "-o", "some.md")
    assert done.returncode == 2 and "mismatch-cut.json:1" in done.stderr
    assert "2 witnesses: 1 fails, 1 error" in (project.root / "some.md").read_text()


def test_a_saved_run_gives_its_targets_and_their_witnesses(project):
    done = project.run("check", project.folder / "scale.cu", "--cases", "200", "--seed", "1", "--json")
    (project.root / "run.json").write_text(done.stdout)
    [result] = json.loads(done.stdout)["results"]
    for name in ("run.md", "run.html"):
        text = html.unescape(project.report("run.json", name))
        assert f"{result['cases']} case" in text and result["findings"][0]["message"] in text
