"""The HTML report, as Chromium builds and paints it."""

import html
import json
import re
import subprocess

from kit import conform, planted

# The report runs no script, so a page around it does the looking.
PROBE = """<!DOCTYPE html><iframe src="report.html" width="%d" height="900"></iframe><pre></pre>
<script>
onload = () => {
  const view = frames[0], page = view.document;
  const all = selector => [...page.querySelectorAll(selector)];
  document.querySelector("pre").textContent = JSON.stringify({
    title: page.title,
    text: page.body.innerText,
    foreign: all("script, img, link, iframe, b, [src]").length,
    fetched: view.performance.getEntriesByType("resource").length,
    overflows: page.documentElement.scrollWidth > view.innerWidth,
    colours: Object.fromEntries(all("#kernels td").map(
        cell => [cell.className, view.getComputedStyle(cell).backgroundColor])),
    links: all("a").map(link => !!page.getElementById(decodeURIComponent(link.hash.slice(1)))),
    replays: all(".replay").map(code => code.textContent),
  });
};
</script>"""


def look_at(folder, width):
    (folder / "probe.html").write_text(PROBE % width)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    flags += ["--disable-background-networking", f"--user-data-dir={folder / 'profile'}"]
    done = subprocess.run(
        ["chromium", *flags, "--dump-dom", (folder / "probe.html").as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    return json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout, re.S).group(1)))


def test_the_page_stands_alone_and_shows_a_plugins_markup_as_text(tmp_path):
    report = conform(tmp_path, planted("hostile-text"), "--html", "report.html")
    page = look_at(tmp_path, 1200)
    assert page["title"] == "planted failed: Tenon conformance"
    assert (page["foreign"], page["fetched"]) == (0, 0)
    assert "<script>document.title" in page["text"] and "<img src=x>" in page["text"]
    assert report["plugin"]["sha256"] in page["text"]
    assert page["replays"] == [report["failures"][0]["replay"]]
    assert page["links"] == [True]


def test_the_states_look_different_and_the_page_fits_a_phone(tmp_path):
    conform(tmp_path, planted("own-op"), "--require", "custom", "--html", "report.html")
    page = look_at(tmp_path, 380)
    assert set(page["colours"]) == {"passed", "failed", "untested", "not_registered"}
    assert len(set(page["colours"].values())) == 4
    assert not page["overflows"]
