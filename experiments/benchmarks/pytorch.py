"""The benchmark's PyTorch side: a bare SGD step with GCE, on one batch that is on the device.

It is a worker. Once warm it prints a line of JSON, then takes as many steps as each line of stdin
says and prints their seconds, so that the benchmark can take turns with it.
"""

import argparse
import json
import sys
import time

import torch
from torch import nn
from torch.nn import functional as F
from torch.utils.flop_counter import FlopCounterMode

from experiments.benchmarks.memory import peak_bytes

NUM_CLASSES = 10
GCE_Q = 0.7


def conv_bn(c_in: int, c_out: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(c_in, c_out, size, stride, padding=size // 2, bias=False),
        nn.BatchNorm2d(c_out),
    )


def cnn4() -> nn.Module:
    """conv32-BN-pool, conv64-BN-pool, fc128, fc10 for 1x28x28 images."""
    return nn.Sequential(
        conv_bn(1, 32),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        conv_bn(32, 64),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(64 * 7 * 7, 128),
        nn.ReLU(inplace=True),
        nn.Linear(128, NUM_CLASSES),
    )


class BasicBlock(nn.Module):
    def __init__(self, c_in: int, c_out: int, stride: int) -> None:
        super().__init__()
        self.first = conv_bn(c_in, c_out, stride=stride)
        self.second = conv_bn(c_out, c_out)
        same_shape = stride == 1 and c_in == c_out
        self.shortcut = nn.Identity() if same_shape else conv_bn(c_in, c_out, 1, stride)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = self.second(F.relu(self.first(x), inplace=True))
        return F.relu(y + self.shortcut(x), inplace=True)


def resnet18() -> nn.Module:
    """CIFAR ResNet-18 (3x3 stem, no max-pool) for 3x32x32 images."""
    layers: list[nn.Module] = [conv_bn(3, 64), nn.ReLU(inplace=True)]
    c_in = 64
    for c_out, stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        layers += [BasicBlock(c_in, c_out, stride), BasicBlock(c_out, c_out, 1)]
        c_in = c_out
    layers += [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(c_in, NUM_CLASSES)]
    return nn.Sequential(*layers)


MODELS = {"cnn4": (cnn4, (1, 28, 28)), "resnet18": (resnet18, (3, 32, 32))}


def gce_loss(logits: torch.Tensor, labels: torch.Tensor, q: float) -> torch.Tensor:
    """Batch mean of (1 - p_y ** q) / q, computed in float32."""
    log_p = -F.cross_entropy(logits.float(), labels, reduction="none")
    return (-torch.expm1(q * log_p) / q).mean()


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("model", choices=sorted(MODELS))
    parser.add_argument("--batch-size", type=int, required=True)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--compile", action="store_true")
    args = parser.parse_args()

    device = torch.device(args.device)
    # XLA autotunes convolutions and allows TF32 by default; match both.
    torch.backends.cudnn.benchmark = True
    if device.type == "cuda":
        torch.set_float32_matmul_precision("high")
    torch.manual_seed(0)
    build, shape = MODELS[args.model]
    layout = torch.channels_last
    model = build().to(device, memory_format=layout).train()  # type: ignore[call-overload]
    images = torch.randn(args.batch_size, *shape, device=device).to(memory_format=layout)
    labels = torch.randint(NUM_CLASSES, (args.batch_size,), device=device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9, weight_decay=1e-4)

    def loss_of(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        with torch.autocast(device.type, torch.bfloat16, enabled=args.bf16):
            logits = model(x)
        return gce_loss(logits, y, GCE_Q)

    with FlopCounterMode(display=False) as counter:
        loss_of(images, labels).backward()
    forward = torch.compile(loss_of) if args.compile else loss_of

    def seconds_for(steps: int) -> float:
        started = time.perf_counter()
        for _ in range(steps):
            optimizer.zero_grad(set_to_none=True)
            loss = forward(images, labels)
            loss.backward()
            optimizer.step()
        loss.item()  # Waits for all queued work, the update included.
        return time.perf_counter() - started

    warm_up_seconds = seconds_for(3)
    peak = torch.cuda.max_memory_allocated() if device.type == "cuda" else peak_bytes()
    about = {
        "torch": torch.__version__,
        "warm_up_seconds": round(warm_up_seconds, 1),
        "peak_mib": round(peak / 2**20),
        "flops_per_image": counter.get_total_flops() / args.batch_size,
    }
    print(json.dumps(about), flush=True)
    for line in sys.stdin:
        print(seconds_for(int(line)), flush=True)


if __name__ == "__main__":
    main()
