"""ResNet-18 with DGCE on noisy CIFAR-10, in a hand-written pmap loop. Copy it and make it yours.

python experiments/pmap_resnet.py --epochs 150 --out run   # Run it again to resume.
"""

import argparse
from pathlib import Path
from typing import Any

import jax
import numpy as np
import optax
import orbax.checkpoint as ocp

import jaxnoise
from jaxnoise import audit, data, losses, models, noise, schedules


def first_copy(tree: Any) -> Any:
    return jax.tree.map(lambda copies: np.asarray(copies)[0, ...], tree)


def main() -> None:
    parser = argparse.ArgumentParser(description="ResNet-18 with DGCE under jax.pmap.")
    parser.add_argument("--data", default="cifar10", help="a named set, tfds:NAME or an .npz")
    parser.add_argument("--epochs", type=int, default=150)
    parser.add_argument("--batch-size", type=int, default=128, help="over all devices")
    parser.add_argument("--noise", type=float, default=0.4)
    parser.add_argument("--out", type=Path, help="a folder for checkpoints")
    args = parser.parse_args()

    splits = data.load(args.data, stream=False)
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
    watch = jax.pmap(lambda *visit: audit.tracker_update(*visit, axis_name="d"), "d")
    classify = jax.jit(lambda variables, x: model.apply(variables, transform(x), train=False))
    replicate = jax.pmap(lambda tree, _: tree, in_axes=(None, 0))

    # A checkpoint holds one copy, so that it resumes on any number of devices.
    state = first_copy(init(jax.random.key(0), transform(images[:2])))
    saved = state, audit.tracker_init(len(train), train.num_classes)
    keep_one = ocp.CheckpointManagerOptions(max_to_keep=1, enable_async_checkpointing=False)
    checkpoints = args.out and ocp.CheckpointManager(args.out.resolve(), options=keep_one)
    done = checkpoints and checkpoints.latest_step()
    if done:
        saved = checkpoints.restore(done, args=ocp.args.StandardRestore(jax.device_get(saved)))
    state, tracker = replicate(jax.device_get(saved), np.arange(devices))

    for epoch in range(done or 0, args.epochs):
        order = np.random.default_rng(epoch).permutation(len(train))[: steps * args.batch_size]
        keys = np.asarray(jax.random.split(jax.random.PRNGKey(epoch), (steps, devices)))
        for rows, key in zip(order.reshape(steps, devices, -1), keys, strict=True):
            batch = augment(images[rows], key)
            state, metrics = step(state, batch, labels[rows], return_logits=True)
            tracker = watch(tracker, rows, metrics["logits"], labels[rows])

        saved = first_copy((state, tracker))
        if checkpoints:
            checkpoints.save(epoch + 1, args=ocp.args.StandardSave(saved))
        variables = jax.device_put({"params": saved[0].params, **saved[0].stats})
        batches = (test_images[first : first + 500] for first in range(0, len(test), 500))
        predicted = np.concatenate([classify(variables, x).argmax(-1) for x in batches])
        print(
            f"epoch {epoch}  q {metrics['q'][0]:.3f}  loss {metrics['loss'][0]:.4f}  "
            f"test accuracy {np.mean(predicted == test.labels):.2%}"
        )

    print("most suspect rows:", np.argsort(-np.asarray(audit.tracker_scores(saved[1])))[:10])


if __name__ == "__main__":
    main()
