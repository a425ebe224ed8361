"""The metadata that ties an image to a library's canvas: `add` writes it, and exports read it."""

MANIFEST_KEY = "iiif_manifest"
CANVAS_KEY = "iiif_canvas"
AREA_KEY = "iiif_xywh"  # what the whole image covers, in the canvas's coordinates
IMAGE_KEY = "iiif_image"  # the address that the manifest gives for it
