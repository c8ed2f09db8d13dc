"""Hashes of the data and the encoders that trials read, by which `--resume` notices a change."""

import hashlib
import json
from pathlib import Path

from outland.data.identity import item_keys
from outland.data.items import Data, Images, Items, Vectors
from outland.data.matching import as_table
from outland.encoders import DIGIT_NETWORKS, full_name
from outland.encoders.weights import source_files
from outland.files import files_hash


def short_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def domain_hash(items: Items) -> str:
    """Of the items' content and labels, in their order, and of the roles of a table's columns."""
    table = as_table(items.data)
    roles = list(table.roles.of.items()) if table is not None else []
    assert items.labels is not None
    hashed = hashlib.sha256(item_keys(items.data, roles).tobytes())
    return short_hash(hashed.hexdigest(), items.labels.tolist(), roles)


def encoder_hash(name: str, data: Data) -> str:
    """Empty where Outland's own code fixes the weights, as it does for the default encoders."""
    if name in ("auto", "fast", "none", *DIGIT_NETWORKS) or isinstance(data, Vectors):
        return ""
    if (path := Path(full_name(name))).is_absolute() and path.exists():
        return files_hash(source_files(path))[:12]
    from outland.encoders.images import image_graph
    from outland.encoders.texts import text_graph

    table = as_table(data)
    has_images = isinstance(data, Images) or (
        table is not None and "image" in table.roles.of.values()
    )
    facts = (image_graph if has_images else text_graph)(full_name(name)).facts
    return short_hash(json.dumps(facts | {"stamps": None}, sort_keys=True))
