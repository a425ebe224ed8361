"""Seeded pictures drawn by our own code: uint8 RGB, the same for the same seed.

The embedding and the built-in background are learnt from them; tests and the demo use them too.
"""

from app.synthetic.disguises import disguise, paste, wear
from app.synthetic.marks import mark
from app.synthetic.photos import on_a_bottle, photograph
from app.synthetic.scenes import scene, text_page

__all__ = ["disguise", "mark", "on_a_bottle", "paste", "photograph", "scene", "text_page", "wear"]
