"""PDF pages, drawn by PDFium."""

import math
from contextlib import closing
from functools import cached_property
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from app.drawing.sizes import Region, Size, check_page_count, check_size
from app.errors import UnreadableImage

PIXELS_PER_POINT = 300 / 72
# A logo may be exported on a page of a centimetre, and a scan on one of two metres.
MIN_SIDE_PX, MAX_SIDE_PX = 1024, 8192
MASK_TRIAL_SIDE_PX = 256
UNSEEN_ANNOTATIONS = (pdfium_c.FPDF_ANNOT_LINK, pdfium_c.FPDF_ANNOT_POPUP)


class _WithFields(pdfium.PdfDocument):
    def get_formtype(self) -> int:
        """Merging files often loses the list of fields. Viewers still show those on the pages."""
        return pdfium_c.FORMTYPE_ACRO_FORM


class PdfFile:
    def __init__(self, source: bytes | Path) -> None:
        self._source = source

    @cached_property
    def _pdf(self) -> pdfium.PdfDocument:
        try:
            pdf = _WithFields(self._source)
        except pdfium.PdfiumError as error:
            if error.err_code in (pdfium_c.FPDF_ERR_PASSWORD, pdfium_c.FPDF_ERR_SECURITY):
                raise UnreadableImage(
                    "The PDF needs a password. Save a copy without one."
                ) from None
            raise
        pdf.init_forms()
        pdfium_c.FPDF_RemoveFormFieldHighlight(pdf.formenv)  # as they print, with no viewer's tint
        return pdf

    def __del__(self) -> None:
        if "_pdf" in vars(self):
            self._pdf.close()

    def page_sizes(self) -> list[Size]:
        check_page_count(len(self._pdf))
        return [_size_px(*self._pdf.get_page_size(index)) for index in range(len(self._pdf))]

    def scan_filters(self, index: int) -> list[str] | None:
        with closing(self._pdf[index]) as page:
            shown = [item for item in page.get_objects() if not _is_recognised_text(item)]
            shown = [item for item in shown if item.type != pdfium_c.FPDF_PAGEOBJ_FORM]
            if not shown or not all(isinstance(item, pdfium.PdfImage) for item in shown):
                return None
            return [name for image in shown for name in image.get_filters()]

    def draw(self, index: int, region: Region, scale: float) -> tuple[Size, bytearray]:
        """Rows of RGB, with no padding."""
        page_width, page_height = _size_px(*self._pdf.get_page_size(index))
        with closing(self._pdf[index]) as page:
            scale = _finest_scale(page, page_width, min(scale, 1))
            x, y, width, height = (round(length * scale) for length in region)
            width, height = max(width, 1), max(height, 1)
            whole = max(round(page_width * scale), 1), max(round(page_height * scale), 1)
            flags = pdfium_c.FPDF_ANNOT | pdfium_c.FPDF_REVERSE_BYTE_ORDER
            with closing(
                pdfium.PdfBitmap.new_native(width, height, pdfium_c.FPDFBitmap_BGR)
            ) as bitmap:
                bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
                pdfium_c.FPDF_RenderPageBitmap(bitmap, page, -x, -y, *whole, 0, flags)
                pdfium_c.FPDF_FFLDraw(page.formenv, bitmap, page, -x, -y, *whole, 0, flags)
                return (width, height), bytearray(bitmap.buffer)


def _size_px(width_pt: float, height_pt: float) -> Size:
    longer = max(width_pt, height_pt)
    scale = min(max(longer * PIXELS_PER_POINT, MIN_SIDE_PX), MAX_SIDE_PX) / longer
    return max(round(width_pt * scale), 1), max(round(height_pt * scale), 1)


def _finest_scale(page: pdfium.PdfPage, page_width_px: int, wanted: float) -> float:
    """A page that is nothing but a scan holds no more detail than the scan's own pixels."""
    shown = [item for item in page.get_objects() if not _is_recognised_text(item)]
    images = [item for item in shown if isinstance(item, pdfium.PdfImage)]
    for image in images:
        check_size(*image.get_px_size())
    if len(shown) != 1 or not images:
        return wanted
    a, b, c, d, _, _ = images[0].get_matrix().get()
    if a * d == b * c:
        return wanted
    width, height = images[0].get_px_size()
    per_point = max(width / math.hypot(a, b), height / math.hypot(c, d))
    own = per_point * page.get_width() / page_width_px
    return wanted if own >= wanted or _is_marked(page) or _is_cut_out(images[0]) else own


def _is_recognised_text(item: pdfium.PdfObject) -> bool:
    """OCR lays invisible text over a scan."""
    return (
        item.type == pdfium_c.FPDF_PAGEOBJ_TEXT
        and pdfium_c.FPDFTextObj_GetTextRenderMode(item) == pdfium_c.FPDF_TEXTRENDERMODE_INVISIBLE
    )


def _is_marked(page: pdfium.PdfPage) -> bool:
    """With a stamp, a signature, a field or the like."""
    for index in range(pdfium_c.FPDFPage_GetAnnotCount(page)):
        annotation = pdfium_c.FPDFPage_GetAnnot(page, index)
        kind = pdfium_c.FPDFAnnot_GetSubtype(annotation)
        pdfium_c.FPDFPage_CloseAnnot(annotation)
        if kind not in UNSEEN_ANNOTATIONS:
            return True
    return False


def _is_cut_out(image: pdfium.PdfImage) -> bool:
    """By a clipping path or a mask, whose outline may be far finer than the image."""
    # PDFium has already dropped a clipping rectangle that cuts nothing off.
    clips = pdfium_c.FPDFClipPath_CountPaths(pdfium_c.FPDFPageObj_GetClipPath(image))
    if clips >= 0 or pdfium_c.FPDFPageObj_HasTransparency(image):
        return True
    # It does not say whether an image has a mask of its own, but it can draw one with it.
    placement = image.get_matrix()
    image.set_matrix(pdfium.PdfMatrix().scale(MASK_TRIAL_SIDE_PX, MASK_TRIAL_SIDE_PX))
    trial = image.get_bitmap(render=True, scale_to_original=False)
    image.set_matrix(placement)
    return min(bytes(trial.buffer)[3::4]) < 255
