import numpy as np
from PIL import Image, ImageOps

from app.matching.grouping import sketches
from app.matching.grouping.duplicates import group_copies, sketch_files
from app.matching.grouping.library import components
from app.matching.grouping.variants import group_variants
from tests.duplicates.guises import Files, form, jpeg, mark, photo, saved, written, zoomed


def grouped(files, library=None):
    """The names of each leader's copies."""
    names, library = list(files), library or Files(files.values())
    groups = group_copies(library, sketch_files(library, 0), 0)
    return {names[g.leader]: {names[file] for file in g.members} for g in groups if g.members}


def variants(files):
    names, library = list(files), Files(files.values())
    order = list(range(len(names)))
    found = group_variants(library, sketch_files(library, 0), order, lambda _: [], (0, 0, 0))
    return {
        names[first]: {names[variant.link.page.file]: variant.changes for variant in others}
        for first, others in found.items()
    }


def test_many_copies_make_one_group_under_their_source():
    source = zoomed(mark(), 0.5)
    files = {f"{zoom:.2f}": jpeg(zoomed(source, zoom), 92) for zoom in np.arange(0.3, 1.5, 0.04)}
    files |= {f"level {n}": saved(source, compress_level=n, dpi=(n, n)) for n in range(1, 10)}
    assert grouped(files) == {"level 1": files.keys() - {"level 1"}}


def test_forms_of_one_template_find_their_own_copies_in_few_trials():
    pages = {amount: form(amount).crop((0, 0, 400, 200)) for amount in range(100, 1000, 30)}
    files = {f"{amount}.png": saved(page) for amount, page in pages.items()}
    files |= {f"{amount}.jpg": jpeg(page, 60) for amount, page in pages.items()}
    library = Files(files.values())
    assert grouped(files, library) == {f"{n}.png": {f"{n}.jpg"} for n in pages}
    assert library.full_reads < 12 * len(files)


def test_a_thumbnail_that_passes_for_two_pictures_is_a_copy_of_neither():
    files = {"350": saved(form(350)), "tiny": jpeg(zoomed(form(850), 0.06))}
    assert grouped(files | {"850": saved(form(850))}) == {}


def test_a_chain_of_slight_changes_does_not_join_its_ends():
    base = np.asarray(zoomed(photo(), 0.4)) // 2
    files = {n: jpeg(Image.fromarray(base + np.uint8(2 * n)), 95) for n in range(8)}
    groups = grouped(files)
    assert groups and all(abs(n - first) <= 3 for first, group in groups.items() for n in group)


def test_a_book_is_a_copy_only_if_all_its_pages_are():
    cover, second, third = (zoomed(photo(seed), 0.5) for seed in (1, 2, 3))
    files = {
        "book": saved(cover, "TIFF", second, third),
        "as a pdf": saved(cover, "PDF", second, third),
        "other end": saved(cover, "TIFF", second, written(third, "x", (90, 90), 30, "red")),
        "reordered": saved(cover, "TIFF", third, second),
        "shorter": saved(cover, "TIFF", second),
        "repeats": saved(third, "TIFF", third),
    }
    assert grouped(files) == {"book": {"as a pdf"}}
    del files["as a pdf"]
    by_pages = dict.fromkeys(["reordered", "shorter", "repeats"], ["pages"])  # noqa: RUF024
    assert variants(files) == {"book": {"other end": ["content"], **by_pages}}


def test_animations_that_only_begin_alike_are_no_copies():
    first, second, third = (zoomed(mark(seed), 0.25) for seed in (1, 2, 3))
    files = {"a": saved(first, "GIF", second), "b": saved(first, "GIF", third), "c": saved(first)}
    assert grouped(files) == {}


def test_each_variant_says_how_it_differs():
    original = photo()
    files = {
        "original": original,
        "mirrored": ImageOps.mirror(original),
        "turned": original.rotate(90, expand=True),
        "inverted": ImageOps.invert(original),
        "colour": original.convert("L"),
        "content": written(original, "SALE", (30, 30), 40, "red"),
        "stretched": original.resize((560, 360)),
    }
    others = {f"other {seed}": jpeg(photo(seed)) for seed in (2, 3)}
    found = variants({name: jpeg(picture) for name, picture in files.items()} | others)
    assert found == {"original": {name: [name] for name in list(files)[1:]}}


def test_a_symmetric_mark_is_not_called_mirrored():
    half = np.asarray(mark())[:, :192]
    whole = Image.fromarray(np.hstack([half, half[:, ::-1]]))
    red = ImageOps.colorize(zoomed(whole, 0.6).convert("L"), "red", "white")
    assert variants({"black": saved(whole), "red": saved(red)}) == {"black": {"red": ["colour"]}}


def test_the_index_of_a_large_collection_finds_copies_as_an_exact_search_does():
    rng = np.random.default_rng(0)
    stored = rng.normal(0, 30, (2 * sketches.EXACT_UP_TO, 24)).astype(np.float32)
    copies = stored[:500] + rng.normal(0, 1, (500, 24)).astype(np.float32)
    assert sketches.nearest_among(stored)(copies, 1)[1].ravel().tolist() == list(range(500))


def test_components():
    assert components([(5, 1), (7, 8), (2, 9), (9, 5), (1, 2)]) == [[1, 2, 5, 9], [7, 8]]
