import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

from app import synthetic
from app.matching import Options, builtin_background, search
from app.matching.look_alikes.figure_distance import figure_distances, stack
from app.matching.look_alikes.ranking import look_alikes
from app.matching.memory_corpus import MemoryCorpus
from app.shapes import Window, extract
from app.shapes.figure import EVEN, PIECES
from app.synthetic.disguises import bend
from app.training.figure_tables import silhouette

CLASSES, MEMBERS = 25, 12


def shapes_of(picture):
    return extract(picture, Window(0, 0, *picture.shape[1::-1]))


def relatives(seed, count):
    """Each is bent from the one before, so that the first and the last are far apart."""
    rng = np.random.default_rng([99, seed])
    picture = silhouette(rng)
    return [shapes_of(picture := bend(picture, rng, 7.0)) for _ in range(count)]


@pytest.fixture(scope="module")
def families():
    """Stored pages, class by class, and a query for each class that is not stored."""
    drawn = [relatives(seed, MEMBERS + 1) for seed in range(CLASSES)]
    return [page for family in drawn for page in family[1:]], [family[0] for family in drawn]


def pages_of(ranking):
    return [entry.page for entry in ranking]


@pytest.mark.parametrize("mirror", [False, True])
def test_distance_is_the_larger_of_the_two_reconstruction_errors(mirror):
    pieces = np.random.default_rng(0).integers(-60, 60, (6, PIECES, 2 * EVEN)).astype(np.int8)
    units = pieces / np.linalg.norm(pieces.astype(float), axis=2, keepdims=True)

    def slow(a, b):
        gaps = np.linalg.norm(a[:, None] - b, axis=2) / np.sqrt(2)
        return max(gaps.min(axis=0).mean(), gaps.min(axis=1).mean())

    flips = [1, np.repeat([1, -1], EVEN)] if mirror else [1]
    expected = [min(slow(units[0], other * flip) for flip in flips) for other in units]
    found = figure_distances(stack(list(pieces)), np.zeros(6, int), np.arange(6), mirror)
    assert_allclose(found, expected, atol=1e-3)


def test_reranking_finds_more_relatives_of_queries_that_are_not_stored(families):
    stored, queries = families
    corpus = MemoryCorpus(stored)

    def relatives_found(rerank):
        return sum(
            page // MEMBERS == family
            for family, query in enumerate(queries)
            for page in pages_of(look_alikes(query, corpus, [], {}, MEMBERS, True, rerank))
        )

    assert relatives_found(True) > 1.1 * relatives_found(False) > CLASSES


def test_stored_query_comes_first_and_a_large_limit_ranks_every_page(families):
    stored, _ = families
    corpus = MemoryCorpus(stored)
    for page in range(0, len(stored), 31):
        everything = look_alikes(stored[page], corpus, [], {}, 1000, True)
        assert everything[0] == (page, pytest.approx(0, abs=1e-3))
        assert sorted(pages_of(everything)) == list(range(len(stored)))
        dissimilarities = [entry.dissimilarity for entry in everything]
        assert dissimilarities == sorted(dissimilarities) and dissimilarities[-1] <= 1


def test_many_copies_all_come_before_anything_else(families):
    stored, queries = families
    corpus = MemoryCorpus([queries[0]] * 150 + stored)
    assert sorted(pages_of(look_alikes(queries[0], corpus, [], {}, 150, True))) == list(range(150))


def test_pages_deleted_meanwhile_or_blank_are_passed_over(families):
    stored, queries = families

    class Shrinking(MemoryCorpus):
        def shapes(self, pages):
            return super().shapes([page for page in pages if page % 2 == 0])

    blank = shapes_of(np.zeros((50, 50), np.uint8))
    ranking = look_alikes(queries[0], Shrinking([blank, *stored[:7]]), [], {}, 20, True)
    assert sorted(pages_of(ranking)) == [2, 4, 6]
    assert look_alikes(queries[0], MemoryCorpus([blank]), [], {}, 20, True) == []


def test_photo_that_holds_the_mark_ranks_above_unrelated_figures():
    marks = [synthetic.mark(seed) for seed in range(900, 906)]
    photos = [synthetic.paste(mark, synthetic.scene(n), n)[0] for n, mark in enumerate(marks)]
    others = [synthetic.mark(seed) for seed in range(1000, 1040)]
    corpus = MemoryCorpus([shapes_of(picture) for picture in photos + others])
    options = Options(verify=False, limit=3)
    found = [
        page in pages_of(search(shapes_of(mark), corpus, builtin_background(), options).similar)
        for page, mark in enumerate(marks)
    ]
    assert sum(found) >= 4


def test_mirror_image_loses_its_lead_when_mirrors_are_not_wanted():
    flag = np.zeros((300, 300), np.uint8)
    corners = [[60, 30], [260, 60], [200, 100], [240, 160], [110, 130], [120, 270], [40, 250]]
    cv2.fillPoly(flag, [np.array(corners)], 255)
    bent = bend(flag, np.random.default_rng(0), 8.0)
    corpus = MemoryCorpus([shapes_of(flag[:, ::-1].copy()), shapes_of(bent)])
    for mirror, expected in ((True, [0, 1]), (False, [1, 0])):
        options = Options(verify=False, mirror=mirror)
        ranking = search(shapes_of(flag), corpus, builtin_background(), options)
        assert pages_of(ranking.similar) == expected


def lock_up(symbol, words):
    """The symbol, and as many words beside it."""
    sheet = np.full((200, 220 + 330 * words, 3), 255, np.uint8)
    sheet[:, :200] = cv2.resize(symbol, (200, 200), interpolation=cv2.INTER_AREA)
    return lettered(sheet, " ".join(["Harbour", "Trading", "Company", "Limited"][:words]), 220)


def lettered(sheet, text, left=20):
    return cv2.putText(
        sheet, text, (left, 125), cv2.FONT_HERSHEY_DUPLEX, 2.2, (0, 0, 0), 6, cv2.LINE_AA
    )


def test_a_lock_up_finds_its_symbol_and_word_marks_are_not_close():
    symbols = [synthetic.mark(seed) for seed in range(900, 920)]
    words = ["Nordwind Bakery", "Quill and Pine", "Modern Optics", "Velo Express"]
    word_marks = [lettered(np.full((200, 700, 3), 255, np.uint8), text) for text in words]
    corpus = MemoryCorpus([shapes_of(picture) for picture in symbols + word_marks])
    for page in range(4):
        query = shapes_of(lock_up(symbols[page], page + 1))
        first, *others = search(query, corpus, builtin_background(), Options(verify=False)).similar
        assert first.page == page
        assert first.dissimilarity < 0.25
        assert min(other.dissimilarity for other in others) > 0.4
