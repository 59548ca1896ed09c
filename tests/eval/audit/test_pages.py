import json
import shutil

import pytest
from playwright.sync_api import sync_playwright

from anonymize import SetupError
from eval.audit import AuditOptions, audit

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
HOSTILE = '<img src=x onerror="alert(1)">|{{7*7}}' + "long" * 30 + ".jpg"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, trouble = browser.new_page(viewport={"width": 375, "height": 700}), []
        page.on("request", lambda request: request.url.startswith("http") and trouble.append(request.url))
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
        yield page
        browser.close()
    assert not trouble


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_report_leads_with_its_verdict_and_shows_faces_only_when_asked(folders, models, page):
    raw, out, report = folders
    shutil.copy(raw / "hopper/1.jpg", out / HOSTILE)
    for shown in (False, True):
        audit(raw, out, report, AuditOptions(models=models, show_originals=shown))
        page.goto((report / "report.html").as_uri())
        assert page.locator("h2").first.inner_text().startswith("Fail")
        assert page.locator("code").first.inner_text() == HOSTILE
        assert page.locator("img").count() >= 1 if shown else page.locator("img").count() == 0
        assert page.locator("figure polyline").count() == 7
        assert fits(page)
    assert page.pdf().startswith(b"%PDF")


def test_blind_scores_come_back_into_the_report(folders, models, page, tmp_path):
    raw, out, report = folders
    assert audit(raw, out, report, AuditOptions(models=models, rating_page=True))["ratings"] is None
    page.goto((report / "rating.html").as_uri())
    assert fits(page)
    assert not any(name in page.locator("form").inner_text() for name in ("output", "blurred", "hopper"))
    for item, (version, question) in json.loads((report / "rating-key.json").read_text())["items"].items():
        if version != "pixelated":
            page.check(f'[name="{item}"][value="{(7 if version == "output" else 2) + (question == "anonymity")}"]')
    assert page.locator("output").inner_text() == "6 of 8 scored"
    with page.expect_download() as download:
        page.get_by_role("button").click()
    download.value.save_as(saved := tmp_path / "scores.json")

    ratings = audit(raw, out, report, AuditOptions(models=models, ratings=[saved, saved]))["ratings"]
    means = {name: [figure["value"] for figure in row.values()] for name, row in ratings["versions"].items()}
    assert (ratings["observers"], means) == (1, {"blurred": [2, 3], "original": [2, 3], "output": [7, 8]})
    page.goto((report / "report.html").as_uri())
    assert page.get_by_role("heading", name="What observers said").is_visible()
    saved.write_text('{"format": 1, "scores": {"unknown": 3}}')
    with pytest.raises(SetupError, match="another audit"):
        audit(raw, out, report, AuditOptions(ratings=[saved]))
