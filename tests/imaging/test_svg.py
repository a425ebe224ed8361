import base64
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pytest
import resvg_py

from app.drawing import svg as svg_drawing
from app.errors import TooLarge, UnreadableImage
from app.imaging import open_document
from app.imaging import svg as svg_reader
from tests.imaging.saved_forms import saved, svg

LEFT_HALF = '<rect id="half" width="50" height="50"/>'


def read(data):
    return open_document(data).render(1, 100)


@pytest.mark.parametrize(
    "data",
    [
        svg(LEFT_HALF),
        svg(LEFT_HALF, 'width="100mm" height="50mm" viewBox="0 0 100 50"'),
        svg(LEFT_HALF, 'width="100%" height="100%" viewBox="0,0,100,50"'),
        svg(LEFT_HALF, 'width="100" height="50"', '\n<?xml version="1.0"?><!-- a comment -->'),
        svg(LEFT_HALF).decode().encode("utf-16"),
        svg(LEFT_HALF).decode().encode("utf-8-sig"),
        f'<svg viewBox="0 0 100 50">{LEFT_HALF}</svg>'.encode(),
        svg(f'<defs>{LEFT_HALF}</defs><use xlink:href="#half"/>'),
        svg(f"<style><![CDATA[g > rect {{fill: black}}]]></style><g fill='none'>{LEFT_HALF}</g>"),
        svg(
            f'<g style="&st0;">{LEFT_HALF}</g>',
            prologue='<!DOCTYPE svg [<!ENTITY st0 "fill:#000">]>',
        ),
    ],
    ids=["plain", "mm", "percent", "prologue", "utf16", "bom", "bare", "use", "css", "illustrator"],
)
def test_as_editors_save_it(data):
    pixels = read(data)
    assert pixels.shape[:2] == (50, 100)
    assert pixels[:, :49].max() == 0 and pixels[:, 51:].min() == 255


@pytest.mark.parametrize("encoding", ["Shift_JIS", "EUC-JP", "GB18030", "Big5", "EUC-KR"])
def test_the_declared_encoding_is_used(encoding):
    prologue = f'<?xml version="1.0" encoding="{encoding}"?>'
    data = svg(f"<title>日本</title>{LEFT_HALF}", prologue=prologue).decode().encode(encoding)
    np.testing.assert_array_equal(read(data), read(svg(LEFT_HALF)))


@pytest.mark.parametrize(("declared", "drawn"), [(24, 1024), (2000, 2000), (10**9, 4096)])
def test_drawn_size_is_bounded(declared, drawn):
    data = svg(LEFT_HALF, f'width="{declared}" height="{declared // 8}"')
    assert open_document(data).page_sizes == [(drawn, drawn // 8)]


@pytest.mark.parametrize(
    "body",
    [
        '<image width="100" height="50" href="{path}"/>',
        '<image width="100" height="50" xlink:href="{path}"/>',
        '<image width="100" height="50" xmlns:a="http://www.w3.org/1999/xlink" a:href="{path}"/>',
        '<image width="100" height="50" href="#/../private.png"/>',
        '<image width="100" height="50" href="data:image/svg+xml;base64,{nested}"/>',
        '<filter id="f"><feImage href="{path}"/></filter>'
        '<rect width="99" height="50" filter="url(#f)"/>',
    ],
)
def test_local_files_are_never_read(body, tmp_path, monkeypatch):
    path = tmp_path / "private.png"
    path.write_bytes(saved(np.zeros((50, 100), np.uint8), "PNG"))
    (tmp_path / "#").mkdir()
    monkeypatch.chdir(tmp_path)
    nested = base64.b64encode(svg(f'<image width="100" height="50" href="{path}"/>')).decode()
    body = body.format(path=path, nested=nested)
    assert read(svg(LEFT_HALF + body))[:, 51:].min() == 255
    with pytest.raises(UnreadableImage, match="only links to a picture"):
        read(svg(body))


@pytest.mark.parametrize("media_type", ["img/png", "", "image/jpeg;charset=utf-8", "text/plain"])
@pytest.mark.parametrize("format", ["PNG", "GIF", "BMP", "TIFF", "SVG"])
def test_an_embedded_picture_is_known_by_its_content(media_type, format):
    halves = np.repeat(np.uint8([[0, 255]] * 50), 50, axis=1)
    content = svg(LEFT_HALF) if format == "SVG" else saved(halves, format)
    payload = (
        f";base64,{base64.encodebytes(content).decode()}" if media_type else f",{quote(content)}"
    )
    data = svg(f'<image width="100" height="50" href="data:{media_type}{payload}"/>')
    pixels = read(data)
    assert pixels[1:-1, 1:48].max() == 0 and pixels[:, 52:].min() == 255


@pytest.mark.parametrize(
    "content", [b"no picture", saved(np.eye(99, dtype=np.uint8), "PNG")[:60]], ids=["text", "cut"]
)
def test_an_embedded_picture_that_cannot_be_read_is_named(content):
    href = f"data:image/png;base64,{base64.b64encode(content).decode()}"
    with pytest.raises(UnreadableImage, match="inside the SVG"):
        read(svg(f'{LEFT_HALF}<image width="9" height="9" href="{href}"/>'))


@pytest.mark.parametrize("family", ["DejaVu Serif", None])
def test_text_is_drawn_in_what_font_there_is_or_refused(family, monkeypatch):
    installed = Path("/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf")
    if family and not installed.exists():
        pytest.skip("the DejaVu fonts are not installed")
    fonts = {"skip_system_fonts": True, "font_files": [str(installed)] if family else []}
    real = resvg_py.svg_to_bytes
    monkeypatch.setattr(resvg_py, "svg_to_bytes", lambda svg, **given: real(svg, **given | fonts))
    monkeypatch.setattr(svg_drawing, "_fonts", svg_drawing._fonts.__wrapped__)
    text = svg('<text y="40" font-size="40" font-family="Frutiger">Ab</text>').decode()
    file = svg_drawing.SvgFile(text, has_text=True)
    if family:
        assert read(file.draw(100)).min() == 0
    else:
        with pytest.raises(UnreadableImage, match="no font"):
            file.draw(100)


@pytest.mark.parametrize(
    "declarations", ['<!ENTITY b SYSTEM "private.txt">', '<!ENTITY a "ha"><!ENTITY b "&a;&a;">']
)
def test_entities_that_fetch_or_multiply_are_refused(declarations):
    with pytest.raises(UnreadableImage, match=r"(?i)entity"):
        read(svg("<text>&b;</text>", prologue=f"<!DOCTYPE svg [{declarations}]>"))


@pytest.mark.parametrize(
    "data",
    [
        svg("<g>" * 500 + "</g>" * 500),
        svg("&a;" * 10_000, prologue=f'<!DOCTYPE svg [<!ENTITY a "{"x" * 10_000}">]>'),
    ],
    ids=["nesting", "expansion"],
)
def test_limits(data):
    with pytest.raises(TooLarge):
        read(data)


def test_a_drawing_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(svg_reader, "MAX_DRAWING_S", 1)
    clouds = '<filter id="f"><feTurbulence baseFrequency="1" numOctaves="9"/></filter>'
    with pytest.raises(TooLarge, match="seconds to draw"):
        read(svg(clouds + '<rect width="100" height="50" filter="url(#f)"/>' * 500))
