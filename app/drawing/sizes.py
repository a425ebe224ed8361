"""The limits of a single file, of any format."""

from app.errors import TooLarge, UnreadableImage

MAX_PIXELS = 150_000_000
MAX_LENGTH_PX = 65_500  # libjpeg's own limit, so that any page can be shown as a JPEG
MAX_PAGES = 5_000

Size = tuple[int, int]  # width, height
Region = tuple[float, float, float, float]  # x, y, width, height


def check_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise UnreadableImage(f"The image has no pixels: its size is {width} x {height}.")
    if width * height > MAX_PIXELS or max(width, height) > MAX_LENGTH_PX:
        raise TooLarge(
            f"The image is {width:,} x {height:,} pixels. The limit is "
            f"{MAX_PIXELS // 10**6} megapixels, and {MAX_LENGTH_PX:,} pixels a side."
        )


def check_page_count(count: int) -> None:
    if count < 1:
        raise UnreadableImage("The file has no pages: it may be cut short.")
    if count > MAX_PAGES:
        raise TooLarge(f"The file has more than {MAX_PAGES:,} pages. Split it.")
