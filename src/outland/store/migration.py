"""Brings the index of a model that an earlier release saved to today's format."""

from typing import Any

import numpy as np

from outland.arrays import Array


def from_format_1(index: dict[str, Any], arrays: dict[str, Array]) -> None:
    index |= {"unknown_share_interval": None, "rejected_share": index["unknown_share"], "lean": 0.0}
    encoder = index["encoder"]
    fields = encoder["fields"]
    for part in encoder, fields.get("text_encoder"), fields.get("image_encoder"):
        if part and part["encoder"] in ("FrozenImages", "FrozenTexts"):
            part["fields"]["format_1"] = True
    if encoder["encoder"] == "TableInput":
        # The encoder filled empty cells itself: numbers with medians, and categories with zeros.
        scaling = index["model"]["scaling"]
        fills, width = fields.pop("fills"), len(arrays[scaling[0]["fields"]["centre"]["array"]])
        arrays["fills"] = np.pad(np.array(fills, np.float32), (0, width - len(fills)))
        scaling.insert(0, {"step": "Fill", "fields": {"values": {"array": "fills"}}})
        fields["profiles"] = fields["merits"] = [None] * len(fields["categories"])
    pretrained = (fields.get("image_encoder") or fields.get("text_encoder") or encoder)["fields"]
    index["parameters"] = {
        "encoder": pretrained.get("name", "auto"),
        "precision": pretrained.get("precision", "auto"),
        "unknown_label": index["unknown_label"],
    }
