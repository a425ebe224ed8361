"""The figures on one page, as regions that are worth searching with."""

from contextlib import AbstractContextManager

import numpy as np

from app.catalog.catalog import Catalog
from app.catalog.images import get_image, open_original
from app.catalog.reading import NamedFile
from app.catalog.reuse_models import Figures, FiguresParameters
from app.errors import InvalidRequest
from app.imaging import Document, open_document
from app.matching.grouping.figures import SIDE_PX, find_figures


def figures_on_page(catalog: Catalog, file: NamedFile | None, asked: FiguresParameters) -> Figures:
    opened: AbstractContextManager[Document]
    if file is not None and asked.image_id is None:
        opened = open_document(file.source)
    elif file is None and asked.image_id is not None and asked.collection is not None:
        opened = open_original(catalog, get_image(catalog, asked.collection, asked.image_id))
    else:
        raise InvalidRequest("Send a `file`, or give an `image_id` and its `collection`.")
    with opened as document:
        found = find_figures(document.render(asked.page, SIDE_PX))
        size = np.tile(document.page_sizes[asked.page - 1], 2)
    boxes = [np.rint(f.box * size).astype(int).tolist() for f in found if f.kind != "page"]
    regions = [[left, top, right - left, bottom - top] for left, top, right, bottom in boxes]
    return Figures(regions=sorted(regions, key=lambda region: -region[2] * region[3]))
