"""Runs the ladder on the page of a running server, and saves a picture of it.

Usage, from the top folder: python3 -m tests.web.browser.screenshot URL docs/images/page.png
"""

import argparse
import base64
import io
import json
from pathlib import Path

from PIL import Image

from tests.web.browser.browser import Browser


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("picture", type=Path)
    parser.add_argument("--width", type=int, default=1280)
    parser.add_argument("--scheme", choices=["light", "dark"], default="light")
    parser.add_argument("--type", choices=["i32", "f32"], default="f32")
    parser.add_argument("--sweep", choices=["none", "size", "threads"], default="none")
    parser.add_argument("--rung", type=int, default=4, help="the rung to explain")
    parser.add_argument("--data", type=Path, help="a file for Your data, which is then shown too")
    parser.add_argument("--by", help="show only Your data, grouped by a column such as 1:month")
    parser.add_argument(
        "--replay",
        nargs=2,
        type=Path,
        metavar=("DEVICES", "LADDER"),
        help="saved answers of /api/devices and /api/ladder, to show in place of a new run",
    )
    return parser.parse_args()


def recorded_settings(devices: str, ladder: str) -> dict[str, object]:
    """The controls as they stood for a recording, taken to be of the first usable GPU."""
    results = [e for e in map(json.loads, ladder.splitlines()) if e["event"] == "result"]
    kind = "emulator" if any(result["emulated"] for result in results) else "cuda"
    usable = [d for d in json.loads(devices)["devices"] if d["usable"] and d["kind"] == kind]
    settings = {
        "device": usable[0]["id"],
        "count": results[-1]["count"],
        "type": results[0]["type"],
    }
    if len({result["count"] for result in results}) > 1:
        return {**settings, "sweep": "size"}
    if len({result["number"] for result in results}) < len(results):
        return {**settings, "sweep": "threads"}
    for result in results:
        if result["number"] in (5, 6):
            settings.update(threads=result["threads"], blocks=result["blocks"])
    return {**settings, "sweep": "none"}


def photograph(browser: Browser, chosen: argparse.Namespace) -> bytes:
    settings = {"type": chosen.type, "sweep": chosen.sweep}
    recording = {}
    if chosen.replay:
        recording = {
            "devices": chosen.replay[0].read_text(),
            "ladder": chosen.replay[1].read_text(),
        }
        settings = recorded_settings(**recording)
    browser.command("Emulation.setScrollbarsHidden", hidden=True)
    browser.set_screen(chosen.width, chosen.scheme)
    browser.open(chosen.url, **recording)
    outcome = browser.run_ladder(**settings)
    if not outcome.startswith("Done"):
        raise SystemExit(outcome)
    if settings["sweep"] == "none":
        browser.explain(chosen.rung)
    if chosen.data:
        if not chosen.by:
            browser.find("#data-options summary").click()
        browser.find("#file").send_keys(str(chosen.data.resolve()))
        browser.finish("data")
    if chosen.by:
        column, colon, period = chosen.by.partition(":")
        browser.fill(by=column, period=colon + period)
        browser.find("#data-group").click()
        browser.finish("data")
    browser.script("document.activeElement.blur()")
    browser.command("Input.dispatchMouseEvent", type="mouseMoved", x=0, y=0)
    browser.settle()
    last = browser.find("#data" if chosen.data else "#ladder").rect
    top = last["y"] - 24 if chosen.by else 0
    height = last["y"] + last["height"] + 24 - top
    clip = {"x": 0, "y": top, "width": chosen.width, "height": height}
    picture = browser.command(
        "Page.captureScreenshot", clip={**clip, "scale": 1}, captureBeyondViewport=True
    )
    return base64.b64decode(picture["data"])


def main() -> None:
    chosen = parse_arguments()
    browser = Browser(chosen.url)
    with browser.driver:
        picture = Image.open(io.BytesIO(photograph(browser, chosen))).convert("RGB")
    # A palette makes the file a fraction of the size.
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        chosen.picture, optimize=True
    )


if __name__ == "__main__":
    main()
