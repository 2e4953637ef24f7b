"""Nothing is cut off, overprinted or too faint, at either width and in either scheme."""

import pytest
from browsing import show

# The elements whose content does not fit them, or that leave the window. Only a <pre> may scroll.
CUT_OFF = """
() => [...document.querySelectorAll("body *:not(pre *, input, select, option)")].filter(each => {
  const box = each.getBoundingClientRect();
  const mayScroll = each instanceof SVGElement || each.tagName == "PRE";
  const spills = !mayScroll && each.scrollWidth > each.clientWidth + 1;
  return box.width && (box.left < 0 || box.right > innerWidth || (spills && each.clientWidth));
}).map(each => each.outerHTML.slice(0, 120))"""
OVERPRINTED = """() => {
  const boxes = [...document.querySelectorAll("svg text")].map(each => each.getBoundingClientRect());
  return boxes.some((box, at) => at && box.left < boxes[at - 1].right);
}"""
# The least ratio of contrast, as WCAG defines it, between any of these texts and what is behind it.
CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const paint = colour => { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1) };
  const luminance = () => [0.2126, 0.7152, 0.0722].reduce((sum, weight, at) => {
    const part = canvas.getImageData(0, 0, 1, 1).data[at] / 255;
    return sum + weight * (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
  }, 0.05);
  const texts = [...document.querySelectorAll(".badge, .chip, .soft, small, mark, a, pre span")];
  return Math.min(...texts.map(text => {
    const layers = [];
    for (let each = text; each; each = each.parentElement) layers.unshift(getComputedStyle(each));
    for (const layer of layers) paint(layer.backgroundColor);
    const behind = luminance();
    paint(getComputedStyle(text).color);
    return Math.max(luminance() / behind, behind / luminance());
  }));
}"""
LONG = "a_long_name_" * 8


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_every_page_fits_and_can_be_read(page, served, width, scheme):
    store, viewer = served
    tags = {"cohort": "candidate", "environment": "production", "mode": "agent", "stage": "planning"}
    wide = store.story(2, second=3, labels={"tags": tags, "name": "sha256:" + "a" * 64}).begin()
    wide.call(LONG, {LONG: LONG}, {"status": "error"}, reason=LONG, duration_ms=12_345_678)
    wide.call("llm-request", {}, {"status": "ok"}, alias=LONG, installation_revision="v1")
    wide.evaluate(f"({LONG} {LONG})", status="evaluation_error")
    wide.stop("error", reason="capability_quota_exceeded")
    (store.traces / f"{LONG} copy.jsonl").write_text("{")
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    show(page, served, store.rich(), wide, store.story(3), path=f"run?id={store.ref(1)}")
    tabs = page.locator(".tabs a").evaluate_all("all => all.map(each => each.href)")
    paths = ["", "isolation", "search?q=long", "run?id=latest", f"compare?id=latest&id={store.ref(1)}"]
    for url in [*tabs, *(viewer.url + path for path in paths)]:
        page.goto(url)
        cut_off = page.evaluate(CUT_OFF)
        assert not cut_off, "\n".join([url, *cut_off])
        assert not page.evaluate(OVERPRINTED), url
        assert page.evaluate(CONTRAST) >= 4.5, url
