"""Stored images, by their ids or by the names that tables print."""

import re

from app.cli import options
from app.errors import Conflict, NotFound
lazy from app.catalog.parameters import NAME_PATTERN
lazy from app.cli.client import Client

IDS_IN_A_MESSAGE = 10


def image_id(client: Client, collection: str, id_or_name: str) -> str:
    route = f"{options.collection_path(collection)}/images"
    if re.fullmatch(NAME_PATTERN, id_or_name) and client.find(f"{route}/{id_or_name}"):
        return id_or_name
    named = client.get(route, name=id_or_name, limit=IDS_IN_A_MESSAGE)
    ids = [image["id"] for image in named["items"]]
    if not ids:
        raise NotFound(f"No image of {collection} has the name or id {id_or_name!r}.")
    if len(ids) > 1:
        raise Conflict(
            f"{named['total']:,} images are named {id_or_name!r}. Give an id: {', '.join(ids)}."
        )
    return ids[0]
