"""Remake the train's PNGs and the contact sheet from svg/ and manifest.toml.

Run it from a checkout with the development dependencies: python stimuli/trains/render.py
"""

from io import BytesIO
from pathlib import Path
from typing import Any

import resvg_py
import tomli
from PIL import Image, ImageDraw, ImageFont

HERE = Path(__file__).resolve().parent
SHEET = HERE.parents[1] / "docs" / "images" / "trains-contact-sheet.png"
PIXELS_PER_DEGREE = 80
FORMS = {"a": "A", "b": "B", "novel": "novel"}
SCREEN = (245, 245, 240)
INK = (53, 48, 74)


def pixels(degrees: float) -> int:
    return round(degrees * PIXELS_PER_DEGREE)


def render(source: str, name: str, width: int, height: int) -> None:
    svg = (HERE / "svg" / source).with_suffix(".svg").read_text(encoding="utf-8")
    png = resvg_py.svg_to_bytes(svg_string=svg, width=width, height=height, skip_system_fonts=True)
    Image.open(BytesIO(bytes(png))).convert("RGBA").save(HERE / name, optimize=True)


def train(manifest: dict[str, Any], forms: list[str], outline_aois: bool) -> Image.Image:
    backdrop = manifest["backdrop"]
    image = Image.open(HERE / backdrop["picture"])
    left = backdrop["centre"][0] - backdrop["size"][0] / 2
    top = backdrop["centre"][1] + backdrop["size"][1] / 2

    def box(centre: list[float], size: list[float]) -> tuple[int, int, int, int]:
        x, y = pixels(centre[0] - size[0] / 2 - left), pixels(top - centre[1] - size[1] / 2)
        return x, y, x + pixels(size[0]), y + pixels(size[1])

    for feature, form in zip(manifest["features"].values(), forms, strict=True):
        corner = box(feature["centre"], feature["size"])[:2]
        image.alpha_composite(Image.open(HERE / feature[form]), corner)
        if outline_aois:
            aoi = box(feature["centre"], feature["aoi"])
            ImageDraw.Draw(image).rectangle(aoi, outline=INK, width=4)
    return image


def contact_sheet(manifest: dict[str, Any]) -> Image.Image:
    sheet = Image.new("RGB", (4400, 3560), SCREEN)
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(52)
    for column, (name, feature) in enumerate(manifest["features"].items()):
        for row, (form, label) in enumerate(FORMS.items()):
            x, y = 370 + 610 * column, 410 + 500 * row
            picture = Image.open(HERE / feature[form])
            sheet.paste(picture, (x - picture.width // 2, y - picture.height), picture)
            draw.text((x, y + 24), f"{name}: {label}", INK, font, anchor="ma")
    trains = [(f"All {label}", [form] * 7, False) for form, label in FORMS.items()]
    trains.append(("Mixed, with the AOIs", ["b", "a", "b", "a", "novel", "b", "a"], True))
    for index, (label, forms, outline_aois) in enumerate(trains):
        x, y = 70 + 2180 * (index % 2), 1700 + 970 * (index // 2)
        picture = train(manifest, forms, outline_aois)
        sheet.paste(picture, (x, y), picture)
        draw.text((x + picture.width // 2, y), label, INK, font, anchor="ms")
    return sheet.reduce(2)


def main() -> None:
    manifest = tomli.loads((HERE / "manifest.toml").read_text(encoding="utf-8"))
    sizes = {manifest["backdrop"]["picture"]: manifest["backdrop"]["size"]}
    sizes |= {f[form]: f["size"] for f in manifest["features"].values() for form in FORMS}
    for name, (width, height) in sizes.items():
        render(name, name, pixels(width), pixels(height))
    render("star.svg", "star.png", 320, 320)
    render("star.svg", "target.png", 80, 80)
    SHEET.parent.mkdir(parents=True, exist_ok=True)
    contact_sheet(manifest).save(SHEET, optimize=True)


if __name__ == "__main__":
    main()
