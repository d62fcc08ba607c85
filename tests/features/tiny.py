"""Tiny encoders with random weights. Each writer takes a path to write to, and returns it."""

import json
from functools import partial

from experiments import random_encoders

SIZES = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 2}

write_bert = partial(random_encoders.write_bert, intermediate_size=24, **SIZES)
write_dinov2 = partial(random_encoders.write_dinov2, patch_size=56, image_size=392, **SIZES)
write_resnet = partial(random_encoders.write_resnet, width=2, classes=5)


def edit(path, **changes):
    """Changes keys in one of an encoder's JSON files."""
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
