"""ResNet-18 with DGCE on noisy CIFAR-10, in a hand-written pmap loop. Copy it and make it yours.

python experiments/pmap_resnet.py --epochs 150
"""

import argparse

import jax
import numpy as np
import optax

import jaxnoise
from jaxnoise import data, losses, models, noise, schedules


def main() -> None:
    parser = argparse.ArgumentParser(description="ResNet-18 with DGCE under jax.pmap.")
    parser.add_argument("--data", default="cifar10", help="a named set or an .npz of images")
    parser.add_argument("--epochs", type=int, default=150)
    parser.add_argument("--batch-size", type=int, default=128, help="over all devices")
    parser.add_argument("--noise", type=float, default=0.4)
    args = parser.parse_args()

    splits = data.load(args.data)
    train, test = splits.train, splits.test
    assert train.labels is not None and test is not None
    images, test_images = np.asarray(train.inputs), np.asarray(test.inputs)
    labels = noise.corrupt(
        train.labels, "symmetric_inclusive", args.noise, num_classes=train.num_classes, seed=0
    )
    statistics = data.standardize(train)
    transform = data.Transform(statistics.mean, statistics.std, crop_padding=4, flip=True)

    steps = len(train) // args.batch_size
    q = schedules.cosine(0.8, 2.0, epochs=args.epochs, steps_per_epoch=steps)
    rate = schedules.cosine(0.01, 0.0, epochs=args.epochs, steps_per_epoch=steps)
    optimizer = optax.chain(optax.add_decayed_weights(1e-4), optax.sgd(rate, momentum=0.9))
    model = models.resnet18(num_classes=train.num_classes)
    init, step = jaxnoise.pmap_trainer(model, losses.bind(losses.gce, q=q), optimizer)

    devices = jax.local_device_count()
    augment = jax.pmap(lambda images, key: transform(images, key))
    classify = jax.jit(lambda variables, x: model.apply(variables, transform(x), train=False))
    key, rng = jax.random.key(0), np.random.default_rng(0)
    state = init(key, transform(images[:2]))

    for epoch in range(args.epochs):
        order = rng.permutation(len(train))[: steps * args.batch_size]
        for rows in order.reshape(steps, devices, -1):
            key, step_key = jax.random.split(key)
            batch = augment(images[rows], jax.random.split(step_key, devices))
            state, metrics = step(state, batch, labels[rows])

        copies = jax.device_get({"params": state.params, **state.stats})
        variables = jax.device_put(jax.tree.map(lambda copy: copy[0], copies))
        batches = (test_images[first : first + 500] for first in range(0, len(test), 500))
        predicted = np.concatenate([classify(variables, x).argmax(-1) for x in batches])
        print(
            f"epoch {epoch}  q {metrics['q'][0]:.3f}  loss {metrics['loss'][0]:.4f}  "
            f"test accuracy {np.mean(predicted == test.labels):.2%}"
        )


if __name__ == "__main__":
    main()
