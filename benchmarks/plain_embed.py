"""The loops that a user would write: python plain_embed.py FOLDER|FILE.csv OUT.npz ENCODER"""

import csv
import sys
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch.utils.data import DataLoader

from outland.encoders.torch_tools import allow_torchvision


class Photos:
    def __init__(self, folder, transform):
        self.paths, self.transform = sorted(folder.rglob("*.jpg")), transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        return self.transform(Image.open(self.paths[index]).convert("RGB"))


def siglip():
    from transformers import AutoImageProcessor, SiglipVisionModel

    name = "google/siglip2-base-patch16-224"
    return SiglipVisionModel.from_pretrained(name), AutoImageProcessor.from_pretrained(name)


def dinov2():
    import timm

    name = "vit_small_patch14_dinov2.lvd142m"
    model = timm.create_model(name, pretrained=True, img_size=224, num_classes=0)
    return model, timm.data.create_transform(224, interpolation="bicubic", crop_pct=1.0)


def photo_loop(folder, encoder):
    model, transform = dinov2() if encoder == "fast" else siglip()
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model.eval().to(device)

    def vectors(batch):
        if encoder == "fast":
            return model(batch.to(device))
        return model(batch["pixel_values"][0].to(device)).pooler_output

    # Started in Python's usual way, each worker would spend seconds on importing torch again.
    workers = {"num_workers": 2, "multiprocessing_context": "fork"}
    loader = DataLoader(Photos(folder, transform), batch_size=32, **workers)
    return torch.inference_mode()(lambda: torch.cat([*map(vectors, loader)]).cpu().numpy())


def text_loop(path, encoder):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(encoder)
    return lambda: model.encode(read_texts(path))


def read_texts(path):
    with path.open(encoding="utf-8") as file:
        return [row["text"] for row in csv.DictReader(file)]


if __name__ == "__main__":
    allow_torchvision()
    path = Path(sys.argv[1])
    loop = (photo_loop if path.is_dir() else text_loop)(path, sys.argv[3])
    started = time.perf_counter()
    np.savez(sys.argv[2], x=loop(), seconds=time.perf_counter() - started)
