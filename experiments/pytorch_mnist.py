"""A second opinion on an MNIST cell of Ma et al., in plain PyTorch, which must be installed.

Only the images and the noisy labels come from jaxnoise.

python -m experiments.pytorch_mnist nce+rce asymmetric 0.4 --noise-seed 1
python -m experiments.pytorch_mnist gce symmetric 0.8 --seed 0 --seed 1 --stop-after 1
"""

import json
import math

import click
import numpy as np
import torch
from torch import nn

from jaxnoise import data, noise

EPOCHS, BATCH_SIZE = 50, 128


def network() -> nn.Module:
    def stage(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
        nn.init.kaiming_uniform_(convolution.weight, nonlinearity="relu")
        return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)]

    hidden, head = nn.Linear(64 * 7 * 7, 128), nn.Linear(128, 10)
    nn.init.xavier_uniform_(hidden.weight)
    nn.init.xavier_uniform_(head.weight)
    stages = [*stage(1, 32), *stage(32, 64)]
    return nn.Sequential(*stages, nn.Flatten(), hidden, nn.BatchNorm1d(128), nn.ReLU(), head)


def loss_of(name: str, logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    log_p = logits.log_softmax(1)
    ce = -log_p.gather(1, labels[:, None])[:, 0]
    p_y = torch.exp(-ce)
    nce, rce = ce / -log_p.sum(1), -math.log(1e-4) * (1 - p_y)
    gce = (1 - torch.exp(-0.7 * ce)) / 0.7
    return {"ce": ce, "gce": gce, "sce": 0.01 * ce + rce, "nce+rce": nce + 10 * rce}[name].mean()


def images_of(dataset: data.Dataset) -> torch.Tensor:
    return (torch.tensor(np.asarray(dataset.inputs)).permute(0, 3, 1, 2) / 255 - 0.1307) / 0.3081


@click.command()
@click.argument("loss", type=click.Choice(["ce", "gce", "sce", "nce+rce"]))
@click.argument("kind", type=click.Choice(["symmetric", "asymmetric"]))
@click.argument("rate", type=float)
@click.option(
    "--seed", "seeds", multiple=True, default=[0], help="Draws the weights and the order."
)
@click.option("--noise-seed", default=0, help="The seed of our run whose labels to use.")
@click.option("--stop-after", default=EPOCHS, help="Epochs to run, of the schedule's 50.")
def main(
    loss: str, kind: str, rate: float, seeds: tuple[int, ...], noise_seed: int, stop_after: int
) -> None:
    """Print a line for each epoch, with the test accuracy and the classes never predicted."""
    mnist = data.load("mnist")
    assert mnist.test is not None
    clean = np.asarray(mnist.train.labels)
    noisy = noise.corrupt(clean, kind, rate, num_classes=10, seed=noise_seed, mapping="mnist")
    images, labels = images_of(mnist.train), torch.tensor(noisy).long()
    test_images = images_of(mnist.test)
    for seed in seeds:
        torch.manual_seed(seed)
        model = nn.utils.convert_conv2d_weight_memory_format(network(), torch.channels_last)
        optimizer = torch.optim.SGD(model.parameters(), 0.01, 0.9, weight_decay=0.01, nesterov=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS, eta_min=0.001)
        for epoch in range(stop_after):
            model.train()
            for rows in torch.randperm(len(labels)).split(BATCH_SIZE):
                optimizer.zero_grad()
                loss_of(loss, model(images[rows]), labels[rows]).backward()
                nn.utils.clip_grad_norm_(model.parameters(), 5.0)
                optimizer.step()
            schedule.step()
            model.eval()
            with torch.no_grad():
                logits = torch.cat([model(part) for part in test_images.split(BATCH_SIZE)])
            predicted = logits.argmax(1).numpy()
            accuracy = round(float((predicted == mnist.test.labels).mean()), 4)
            lost = np.setdiff1d(np.arange(10), predicted).tolist()
            run = {"loss": loss, "noise": f"{kind}:{rate}", "noise_seed": noise_seed, "seed": seed}
            click.echo(json.dumps(run | {"epoch": epoch, "test_accuracy": accuracy, "lost": lost}))


if __name__ == "__main__":
    main()
