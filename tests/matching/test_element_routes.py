"""Sections 5 and 6 of Musé et al., as a user repeats them over HTTP."""

import cv2
import numpy as np
from PIL import Image, ImageDraw

from app import synthetic
from app.synthetic.marks import font
from tests.serving import checked, encoded


def test_compare_lists_the_meaningful_pairs_of_two_pictures(server):
    def elements(a, b):
        files = {"a": encoded(a), "b": encoded(b)}
        options = {"verdict": "element", "epsilon": 0.01}
        answer = checked(server.http.post("/v1/compare", files=files, params=options))
        places = [one for match in answer["matches"] for one in (match, *match["other_instances"])]
        return [element for place in places for element in place["elements"]]

    scene = synthetic.scene(1)
    pose = cv2.getRotationMatrix2D((240, 180), 25, 0.8)
    query = synthetic.wear(cv2.warpAffine(scene, pose, (480, 360)), 0)
    found = elements(query, scene)
    errors = [
        np.median(abs(one["image_curve"] @ pose[:, :2].T + pose[:, 2] - one["query_curve"]))
        for one in found
    ]
    assert len(found) > 5
    assert max(one["log10_nfa"] for one in found) <= -2
    assert np.mean(np.array(errors) < 5) > 0.8
    strangers = [len(elements(query, synthetic.scene(seed))) for seed in range(2, 6)]
    assert np.mean(strangers) < len(found) / 5


def test_a_letter_means_more_against_photos_than_against_text(server):
    letter = Image.new("RGB", (96, 96), "white")
    ImageDraw.Draw(letter).text((48, 48), "m", "black", font(32), anchor="mm")
    query = encoded(synthetic.wear(np.asarray(letter), 0))
    text, photos = server.collection(), server.collection()
    for seed in range(8):
        text.add(encoded(synthetic.text_page(seed)))
        photos.add(encoded(synthetic.scene(seed)))

    def best_nfas(**source):
        text.rebuild(**source)
        answer = text.search(query, verdict="element", epsilon=1000)
        return {match["image"]["id"]: match["log10_nfa"] for match in answer["matches"]}

    among_text, among_photos = best_nfas(), best_nfas(source=photos.name)
    assert len(among_text) >= 4
    assert np.median([nfa - among_photos[page] for page, nfa in among_text.items()]) > 1
