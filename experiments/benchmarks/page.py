"""Time the review page in headless Chromium, for many pictures and for many words.

python -m experiments.benchmarks.page   # It needs the extra `dev`, and chromium on the path.

The findings are made up, with a fifth of the pictures and a twentieth of the words flagged.
"""

import json
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from jaxnoise import audit, data, reports

RESULTS = Path(__file__).parents[1] / "results" / "benchmarks" / "cpu-page.json"
REPEATS = 7
# Milliseconds until the screen shows what an action did.
TIMED = """async (action) => {
    const start = performance.now();
    const press = (key) => document.body.dispatchEvent(
        new KeyboardEvent("keydown", { key, bubbles: true }));
    if (action.length === 1) press(action);
    else Object.assign(document.querySelector("#search"), { value: action })
        .dispatchEvent(new Event("input", { bubbles: true }));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - start;
}"""
PAINTED = """() => new Promise((resolve) =>
    requestAnimationFrame(() => setTimeout(() => resolve(performance.now()))))"""


def words(folder: Path, count: int = 200_000) -> data.Dataset:
    rng = np.random.default_rng(0)
    tags = np.tile(["B-PER", "I-PER", *"OOOOOO", "B-LOC", *"OOOOOOO"], count // 16)
    lines = [f"word{n} {tag}\n" for n, tag in zip(rng.zipf(1.3, count), tags, strict=True)]
    sentences = ("".join(lines[start : start + 16]) for start in range(0, count, 16))
    (path := folder / "words.conll").write_text("\n".join(sentences))
    return data.load(path).train


def findings(dataset: data.Dataset, share: float) -> audit.Findings:
    rng, classes = np.random.default_rng(0), np.array(dataset.classes)
    score, labels = rng.random(len(dataset)), np.asarray(dataset.labels)
    flagged = score > 1 - share
    return audit.Findings(
        classes=dataset.classes,
        ids=dataset.ids,
        labels=classes[labels],
        suggested=classes[(labels + flagged) % len(classes)],
        score=score,
        flag=np.where(flagged, "likely", ""),
        noise_rate=share,
        confusion=np.eye(len(classes)),
        neighbours=rng.integers(len(dataset), size=(len(dataset), 3)),
    )


def measure(browser: Any, dataset: data.Dataset, share: float, path: Path) -> dict[str, float]:
    start = time.perf_counter()
    reports.write_audit(findings(dataset, share), dataset, path)
    figures = {"writing_s": time.perf_counter() - start, "megabytes": path.stat().st_size / 1e6}
    page = browser.new_page()

    def opened() -> float:
        page.goto(path.as_uri())
        return float(page.evaluate(PAINTED))

    for stage in ("", "_after_bulk"):
        figures[f"open{stage}_ms"] = statistics.median(opened() for _ in range(REPEATS))
        page.select_option("#tier", "" if stage else "2")
        page.click(f"#views [value={'spot' if stage else 'suspects'}]")
        page.locator(".ready").scroll_into_view_if_needed()
        keys = [page.evaluate(TIMED, "k") for _ in range(REPEATS)]
        figures[f"key{stage}_ms"] = statistics.median(keys)
        if not stage:
            for button in ("#bulk-open", "#bulk-all", "#bulk-apply"):
                page.click(button)
    figures["first_search_ms"] = page.evaluate(TIMED, "12")
    figures["search_ms"] = page.evaluate(TIMED, "123")
    return {name: round(value, 1) for name, value in figures.items()}


def main() -> None:
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as name, sync_playwright() as driver:
        folder, pictures = Path(name), data.load("cifar10").train
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        figures = {
            "cores": os.cpu_count(),
            "chromium": browser.version,
            "50,000 pictures": measure(browser, pictures, 0.2, folder / "pictures.html"),
            "200,000 words": measure(browser, words(folder), 0.05, folder / "words.html"),
        }
    print(text := json.dumps(figures, indent=1))
    RESULTS.write_text(text + "\n")


if __name__ == "__main__":
    main()
