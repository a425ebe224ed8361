"""Findings and screenings to test with."""

import io
from functools import cache

import numpy as np
from PIL import Image

from app import synthetic
from tests.service.samples import zipped
from tests.serving import checked, encoded

HOSTILE = '=HYPERLINK("x");@a\n+1 </h2><script>alert(1)</script><img src=x onerror=alert(1)> é'
MARK_SIDE_PX = 260


@cache
def photo(seed, x=300, y=80, zoom=1):
    """A mark in a scene, which is 800 x 400 pixels before its zoom."""
    picture = Image.fromarray(synthetic.scene(seed, 800, 400))
    picture.paste(Image.fromarray(synthetic.mark(seed)).resize((MARK_SIDE_PX,) * 2), (x, y))
    return encoded(np.asarray(picture.resize((800 * zoom, 400 * zoom))), format="JPEG")


def grey(content, size=None):
    picture = Image.open(io.BytesIO(content)).convert("L")
    return np.asarray(picture.resize(size) if size else picture, float)


def is_alike(a, b):
    return np.corrcoef(grey(a, (48, 48)).ravel(), grey(b, (48, 48)).ravel())[0, 1] > 0.9


def cropped(content, region):
    x, y, width, height = region
    picture = Image.open(io.BytesIO(content)).crop((x, y, x + width, y + height))
    return encoded(np.asarray(picture))


def at(image_id, *region, **more):
    return {"image_id": image_id, "region": region or None, **more}


class Findings:
    def __init__(self, collection, headers=None):
        self.collection = collection
        self.headers = headers

    def request(self, method, route="", **arguments):
        return self.collection.request(
            method, f"/findings{route}", headers=self.headers, **arguments
        )

    def make(self, name, *places, **more):
        return checked(self.request("POST", json={"name": name, "places": places, **more}))

    def get(self, finding):
        return checked(self.request("GET", f"/{finding['id']}"))

    def post(self, finding, route, **body):
        return checked(self.request("POST", f"/{finding['id']}/{route}", json=body))

    def all(self):
        return checked(self.request("GET"))["items"]

    def picture(self, finding, place):
        return self.request("GET", f"/{finding['id']}/places/{place['id']}/picture")

    def export(self, format, **params):
        response = self.request("GET", "/export", params={"format": format, **params})
        assert response.is_success, response.text
        return response


def summary(finding):
    return [(place["name"], place["state"]) for place in finding["places"]]


class Screening:
    def __init__(self, collection, photos=None, **params):
        self.server = collection.server
        files = {"files": ("photos.zip", zipped(photos))} if photos else None
        job = self.server.finish(
            collection.request("POST", "/searches", files=files, params=params)
        )
        assert job["state"] == "done", job
        self.id, self.route = job["id"], f"/v1/jobs/{job['id']}"

    def request(self, method, route, **arguments):
        return self.server.http.request(method, self.route + route, **arguments)

    def queries(self):
        return list(self.server.items(f"{self.route}/review", limit=2))

    def decide(self, hit, **verdict):
        return checked(self.request("PATCH", f"/hits/{hit}", json=verdict))

    def keep(self, **wanted):
        return checked(self.request("POST", "/findings", json=wanted))["items"]
