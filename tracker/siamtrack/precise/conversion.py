"""Cuts the SAM 2.1 of `transformers` into four ONNX graphs for a small crop, with 8-bit products.

python -m siamtrack.precise.conversion MODEL_FOLDER CACHE_FOLDER
"""

import io
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from transformers import Sam2VideoConfig, Sam2VideoModel
from transformers.models.sam2_video.modeling_sam2_video import get_1d_sine_pe, rotate_pairwise

from siamtrack.files import replacing
from siamtrack.precise.model import CELLS, CONFIG, LOGITS, SIDE

MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)  # of red, green and blue


def load(folder: Path, side: int = SIDE) -> Sam2VideoModel:
    """The model, for square pictures of this side."""
    config, cells = json.loads((folder / CONFIG).read_bytes()), side // 16
    if config.get("model_type") != Sam2VideoConfig.model_type:
        raise ValueError("it is not SAM 2.1 for video")
    config["image_size"] = config["prompt_encoder_config"]["image_size"] = side
    config["memory_attention_rope_feat_sizes"] = [cells, cells]
    config["vision_config"]["backbone_feature_sizes"] = [[k * cells] * 2 for k in (4, 2, 1)]
    config["vision_config"]["backbone_config"]["image_size"] = [side, side]
    loaded: Any = Sam2VideoModel.from_pretrained(
        folder,
        config=Sam2VideoConfig(**config),
        dtype=torch.float32,
        use_safetensors=True,
        attn_implementation="eager",
        output_loading_info=True,
    )
    sam, report = loaded
    if report["missing_keys"]:
        raise ValueError(f"its weights lack {min(report['missing_keys'])}")
    return sam.eval().requires_grad_(False)


class Graph(nn.Module):
    """The example inputs are by name. Those in `lists` take any length."""

    lists: Sequence[str] = ()

    def __init__(self, sam: Sam2VideoModel) -> None:
        super().__init__()
        self.sam: Any = sam  # torch types every submodule as a tensor or a module

    def examples(self) -> dict[str, Tensor]:
        raise NotImplementedError


def _features() -> Tensor:
    return torch.zeros(1, 256, CELLS, CELLS)


class Encode(Graph):
    """BGR bytes to features at strides 4, 8 and 16."""

    def __init__(self, sam: Sam2VideoModel) -> None:
        super().__init__(sam)
        # The neck and the decoder each project the two fine levels. One product does both.
        lateral, decoder = sam.vision_encoder.neck.convs, sam.mask_decoder
        self.fine = _composed(lateral[3], decoder.conv_s0)
        self.middle = _composed(lateral[2], decoder.conv_s1)

    def examples(self) -> dict[str, Tensor]:
        return {"pixels": torch.zeros(1, SIDE, SIDE, 3, dtype=torch.uint8)}

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        mean, deviation = (
            255 * torch.tensor(values)[:, None, None] for values in (MEAN, DEVIATION)
        )
        image = (pixels.permute(0, 3, 1, 2)[:, [2, 1, 0]].float() - mean) / deviation
        encoder = self.sam.vision_encoder
        levels = encoder.backbone(image).intermediate_hidden_states
        fine, middle = self.fine(levels[0]), self.middle(levels[1])
        return fine.permute(0, 3, 1, 2), middle.permute(0, 3, 1, 2), encoder.neck(levels)[0][1]


def _composed(first: nn.Conv2d, second: nn.Conv2d) -> nn.Linear:
    assert first.bias is not None and second.bias is not None
    both, outer = nn.Linear(first.in_channels, second.out_channels), second.weight.flatten(1)
    both.weight.data = outer @ first.weight.flatten(1)
    both.bias.data = outer @ first.bias + second.bias
    return both


class Attend(Graph):
    """Conditions a crop's features on any subset of the memories' cells, and on object pointers.

    `ages` count from 0 for the newest memory, with -1 for the first. A cell that stands for
    several has the logarithm of their number as its `bias`. Pointers are first, newest, and so on.
    """

    lists = "memory", "cells", "ages", "bias", "pointers", "pointer_ages"

    def __init__(self, sam: Sam2VideoModel) -> None:
        super().__init__(sam)
        attention, shape = self.sam.memory_attention, (_features().shape, "cpu", torch.float32)
        self.position = sam.vision_encoder.neck.position_encoding(*shape)[0].flatten(1).T
        self.memory_position = sam.memory_encoder.position_encoding(*shape)[0].flatten(1).T
        self.cos, self.sin = (
            t[0] for t in attention.rotary_emb(_features(), attention.position_ids)
        )
        ages = torch.arange(sam.config.max_object_pointers_in_encoder)
        self.pointer_position = sam.temporal_positional_encoding_projection_layer(
            get_1d_sine_pe(ages / ages[-1], sam.hidden_dim)
        )
        self.rotary: Any = nn.ModuleList(
            nn.ModuleList(
                _Rotary(projection)
                for part in (layer.self_attn, layer.cross_attn_image)
                for projection in (part.q_proj, part.k_proj)
            )
            for layer in attention.layers
        )

    def examples(self) -> dict[str, Tensor]:
        cells = torch.arange(CELLS**2)
        return {
            "features": _features(),
            "memory": torch.zeros(len(cells), 64),
            "cells": cells,
            "ages": cells * 0,
            "bias": cells * 0.0,
            "pointers": torch.zeros(2, 256),
            "pointer_ages": torch.arange(2),
        }

    def forward(
        self,
        features: Tensor,
        memory: Tensor,
        cells: Tensor,
        ages: Tensor,
        bias: Tensor,
        pointers: Tensor,
        pointer_ages: Tensor,
    ) -> Tensor:
        sam, attention = self.sam, self.sam.memory_attention
        # A pointer is four memory cells that are not rotated, as cell 0 is not.
        pointer_ages = pointer_ages[:, None].expand(-1, 4).flatten()
        times = sam.memory_temporal_positional_encoding.flatten(1)[ages]
        values = torch.cat([memory, pointers.reshape(-1, 64)])
        keys = values + torch.cat(
            [self.memory_position[cells] + times, self.pointer_position[pointer_ages]]
        )
        cells, bias = torch.cat([cells, pointer_ages * 0]), torch.cat([bias, pointer_ages * 0.0])
        own, theirs = (self.cos, self.sin), (self.cos[cells], self.sin[cells])
        x = features[0].flatten(1).T + 0.1 * self.position
        for layer, (query, key, cross_query, cross_key) in zip(
            attention.layers, self.rotary, strict=True
        ):
            part, y = layer.self_attn, layer.layer_norm1(x)
            weights = (query(y, *own) * part.scaling @ key(y, *own).T).softmax(1)
            x = x + part.o_proj(weights @ part.v_proj(y))
            part, y = layer.cross_attn_image, layer.layer_norm2(x)
            weights = cross_query(y, *own) * part.scaling @ cross_key(keys, *theirs).T + bias
            # Weights sum to one, so the values can be mixed before they are widened fourfold.
            x = x + part.o_proj(part.v_proj(weights.softmax(1) @ values))
            x = x + layer.linear2(layer.activation(layer.linear1(layer.layer_norm3(x))))
        return attention.layer_norm(x).T.reshape(features.shape)


class _Rotary(nn.Module):
    """A projection and its rotary embedding. Swapping channels costs more than a second product."""

    def __init__(self, projection: nn.Linear) -> None:
        super().__init__()
        self.plain, self.turned = projection, nn.Linear(*projection.weight.T.shape)
        self.turned.weight.data = rotate_pairwise(projection.weight.T.contiguous()).T.contiguous()
        self.turned.bias.data = rotate_pairwise(projection.bias)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        return self.plain(x) * cos + self.turned(x) * sin


class Decode(Graph):
    """Four masks, with their expected overlaps and pointers, and whether the object is present.

    The first mask is for a prompt with one meaning. `fresh` is 1 for features without memory, and
    `hinted` is 1 if `hint` holds an earlier mask's logits.
    """

    lists = "points", "labels"

    def __init__(self, sam: Sam2VideoModel) -> None:
        super().__init__(sam)
        sam.mask_decoder.dynamic_multimask_via_stability = False
        self.position = sam.get_image_wide_positional_embeddings()

    def examples(self) -> dict[str, Tensor]:
        return {
            "fine": torch.zeros(1, 32, LOGITS, LOGITS),
            "middle": torch.zeros(1, 64, 2 * CELLS, 2 * CELLS),
            "features": _features(),
            "fresh": torch.zeros(1),
            "points": torch.zeros(2, 2),
            "labels": torch.zeros(2, dtype=torch.int64),
            "hint": torch.zeros(LOGITS, LOGITS),
            "hinted": torch.zeros(1),
        }

    def forward(
        self,
        fine: Tensor,
        middle: Tensor,
        features: Tensor,
        fresh: Tensor,
        points: Tensor,
        labels: Tensor,
        hint: Tensor,
        hinted: Tensor,
    ) -> tuple[Tensor, ...]:
        sam = self.sam
        sparse, dense = sam.prompt_encoder(
            points[None, None], labels[None, None], None, hint[None, None]
        )
        dense = dense * hinted + sam.prompt_encoder.no_mask_embed.weight.view(-1, 1, 1) * (
            1 - hinted
        )
        features = features + fresh * sam.no_memory_embedding.view(-1, 1, 1)
        # The export merges all that these two calls share.
        one, several = (
            sam.mask_decoder(features, self.position, sparse, dense, multimask, [fine, middle])
            for multimask in (False, True)
        )
        logits, qualities, tokens = (torch.cat([one[k], several[k]], 2)[0, 0] for k in range(3))
        return logits, qualities, sam.object_pointer_proj(tokens), one[3].flatten()


class Memorise(Graph):
    """A crop's features and a mask of probabilities to a memory: a row for each cell."""

    def examples(self) -> dict[str, Tensor]:
        return {"features": _features(), "mask": torch.zeros(SIDE, SIDE)}

    def forward(self, features: Tensor, mask: Tensor) -> Tensor:
        config = self.sam.config
        mask = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        return self.sam.memory_encoder(features, mask[None, None])[0][0].flatten(1).T


def export(graph: Graph) -> onnx.ModelProto:
    examples, file = graph.examples(), io.BytesIO()
    torch.onnx.export(
        graph.eval(),
        tuple(examples.values()),
        file,  # type: ignore[arg-type]
        input_names=list(examples),
        dynamic_axes={name: {0: f"{name}_length"} for name in graph.lists},
        opset_version=20,
        dynamo=False,
    )
    return onnx.load_from_string(file.getvalue())


@torch.no_grad()
def convert(source: Path, cache: Path) -> None:
    sam = load(source)
    for kind in (Encode, Attend, Decode, Memorise):
        model = export(kind(sam))
        with replacing(cache / f"{kind.__name__.lower()}.onnx") as path:
            if kind is Decode:  # small, and the most sensitive
                onnx.save(model, path)
            else:  # 7-bit weights, as processors without VNNI would saturate with 8
                quantize_dynamic(model, path, ["MatMul"], per_channel=True, reduce_range=True)


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
