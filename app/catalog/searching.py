"""Searching a collection with a file, or with one of its own images."""

from collections.abc import Callable, Hashable, Mapping
from contextlib import AbstractContextManager

from app import matching
from app.catalog.answers import Findings, Json, matching_options
from app.catalog.catalog import Catalog
from app.catalog.conditions import check_grouping, why_nothing_passes
from app.catalog.images import get_image, open_original, sha256_of
from app.catalog.parameters import QueryParameters, SearchParameters, parse_filter
from app.catalog.reading import (
    NamedFile,
    Part,
    Progress,
    Reading,
    map_pages,
    no_progress,
    read_part,
    select_parts,
)
from app.errors import InvalidRequest
from app.imaging import Document, open_document
from app.limits import MAX_QUERY_PAGES
from app.storage import images
from app.storage.attributes import composed, flatten, written
from app.storage.collections import CollectionRow
from app.storage.corpus import StoredCorpus
from app.storage.images import ImageRow


def search(
    catalog: Catalog, collection: str, file: NamedFile | None, parameters: SearchParameters
) -> Json:
    """For a request that waits, so the number of pages is limited."""
    searched = catalog.collection(collection)
    check_grouping(catalog, searched, parameters.group_by)
    opened: AbstractContextManager[Document]
    if file is not None and parameters.image_id is None:
        opened, own_pages, sha256 = open_document(file.source), {}, sha256_of(file.source)
    elif file is None and parameters.image_id is not None:
        image = get_image(catalog, collection, parameters.image_id)
        opened, own_pages = open_original(catalog, image), page_keys(catalog, image)
        sha256 = image.sha256
    else:
        raise InvalidRequest("Send the query as the multipart field `file`, or give an `image_id`.")
    with opened as document:
        if parameters.page is None and len(document.page_sizes) > MAX_QUERY_PAGES:
            raise InvalidRequest(
                f"The query has {len(document.page_sizes)} pages. Past {MAX_QUERY_PAGES}, give a "
                "`page`, or send the file to `searches`."
            )
        return search_document(catalog, searched, document, sha256, parameters, own_pages)


def page_keys(catalog: Catalog, image: ImageRow) -> dict[int, int]:
    with catalog.database.read() as connection:
        return images.pages_of(connection, image.key)


def search_document(
    catalog: Catalog,
    collection: CollectionRow,
    document: Document,
    sha256: str,
    parameters: QueryParameters,
    own_pages: Mapping[int, int],
    progress: Progress = no_progress,
) -> Json:
    """`own_pages` gives the keys of a query that is itself stored, by page number."""
    parts = select_parts(document, parameters.page, parameters.region)
    wanted = parse_filter(parameters.filter)
    corpus = catalog.corpora.open(collection, wanted)
    version, background = catalog.corpora.background(collection)
    group_of = _grouping(corpus, parameters.group_by) if parameters.group_by else None
    is_empty = corpus.element_count == 0 and corpus.unread_pages == 0
    has_shapes = corpus.element_count > 0 and corpus.unread_pages < corpus.page_count
    is_filtered_out = corpus.allowed is not None and len(corpus.allowed) == 0
    is_whole = parameters.verify and parameters.region is None
    copies = _pages_of_file(catalog, corpus, sha256) if is_whole else {}

    def search_part(part: Part) -> tuple[Part, Reading, matching.Ranking]:
        reading = read_part(document, part, as_query=True)
        same = [key for key in copies.get(part.page, ()) if key != own_pages.get(part.page)]
        has_nothing = not has_shapes or (parameters.verify and not reading.shapes)
        if is_filtered_out or (has_nothing and not same):
            return part, reading, matching.Ranking()
        asked = (own_pages[part.page], part.window) if part.page in own_pages else None
        options = matching_options(
            parameters, group_of=group_of, asked_place=asked, same_pages=same
        )
        return part, reading, matching.search(reading.shapes, corpus, background, options)

    findings = Findings(parameters, group_of)
    rankings, searches = [], 0
    for part, reading, ranking in map_pages(search_part, parts, progress):
        findings.add_query(document, part, reading)
        rankings.append((part.page, ranking))
        searches += bool(reading.shapes)
    findings.add_rankings(rankings, searches)
    answer = findings.answer(corpus.page_rows, version, is_empty, corpus.unread_pages)
    if wanted and not (
        is_empty or answer["matches"] or answer["shared_parts"] or answer["similar"]
    ):
        answer["note"] = why_nothing_passes(catalog, collection, wanted)
        if answer["note"]:
            answer["outcome"] = "filtered_out"
    return answer


def _pages_of_file(catalog: Catalog, corpus: StoredCorpus, sha256: str) -> dict[int, list[int]]:
    """By page number: the keys, in the stored copies of this file that pass the filter."""
    with catalog.database.read() as connection:
        rows = images.pages_of_file(connection, corpus.collection.key, sha256)
    copies: dict[int, list[int]] = {}
    for number, key in rows:
        if corpus.allowed is None or key in corpus.allowed:
            copies.setdefault(number, []).append(key)
    return copies


def _grouping(corpus: StoredCorpus, path: str) -> Callable[[int], Hashable]:
    """A page whose image lacks the key is a group of its own."""

    def group_of(page: int) -> Hashable:
        row = corpus.page_rows([page]).get(page)
        entries = flatten(row.metadata) if row else ()
        values = [
            written(value)
            for at, value in entries
            if composed(at) == composed(path) and value is not None
        ]
        return tuple(values) if values else page

    return group_of
