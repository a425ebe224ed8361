"""`python -m app.training` rewrites the shipped tables. Raise both versions in `shapes.record`."""

from pathlib import Path

import numpy as np

from app import synthetic
from app.matching.background import BUILTIN_FILE
from app.matching.warming import SAMPLE_FILE
from app.shapes import Window, extract
from app.shapes.descriptors import PROJECTION_FILE
from app.shapes.figure import TABLES_FILE
from app.training.background import learn_builtin_background
from app.training.figure_tables import learn_figure_tables
from app.training.projection import learn_projection

np.save(str(PROJECTION_FILE), learn_projection())
np.savez(str(TABLES_FILE), allow_pickle=False, **learn_figure_tables())
Path(str(BUILTIN_FILE)).write_bytes(learn_builtin_background().to_bytes())
Path(str(SAMPLE_FILE)).write_bytes(
    extract(synthetic.mark(0, 256), Window(0, 0, 256, 256)).to_bytes()
)
