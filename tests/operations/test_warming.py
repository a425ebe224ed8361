import subprocess
import sys

SCRIPT = """
import gc

import numpy as np
from numba.core.dispatcher import Dispatcher

from app import matching, synthetic
from app.catalog.warming import warm_up
from app.imaging import encode_picture, open_document
from app.shapes import Window, extract
from app.storage.neighbours import open_store
from app.matching.memory_corpus import MemoryCorpus


def compiled():
    kernels = [kernel for kernel in gc.get_objects() if isinstance(kernel, Dispatcher)]
    return {(kernel.__name__, types) for kernel in kernels for types in kernel.signatures}


def shapes(picture, as_query=False):
    with open_document(encode_picture(picture, "png")) as document:
        return extract(document.render(1, 2048), Window(0, 0, *document.page_sizes[0]), as_query)


warm_up()
ready = compiled()
marks = [synthetic.mark(seed % 6) for seed in range(24)]
pages = [*map(shapes, marks), shapes(synthetic.text_page(0))]
open_store().open("pages", 64).add(enumerate(page.descriptors for page in pages))
corpus = MemoryCorpus(pages)
background = matching.learn_background(corpus, range(len(pages)), lambda _: None)
for seed in range(6):
    query = shapes(synthetic.paste(marks[seed], synthetic.scene(seed), seed)[0], as_query=True)
    for options in ({}, {"verify": False, "mirror": False}, {"verdict": "element"}):
        matching.search(query, corpus, background, matching.Options(**options))
label = np.hstack(marks[:5])
bottle = shapes(synthetic.on_a_bottle(label, 4.2), as_query=True)
matching.compare(bottle, shapes(label), background, matching.Options())
print(sorted({name for name, _ in compiled() - ready}))
"""


def test_no_kernel_is_left_to_compile_once_a_server_is_ready():
    late = subprocess.run([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, text=True)
    assert late.stdout.strip() == "[]"
