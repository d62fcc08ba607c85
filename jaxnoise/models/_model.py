"""From whatever the user calls a model to a Model."""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeAlias, Union

import flax.core
import flax.linen as nn

from jaxnoise._errors import InputError
from jaxnoise.models._interface import Model
from jaxnoise.models._layers import BuiltInNetwork
from jaxnoise.models._linen import BuiltInModel, LinenModel
from jaxnoise.models._registry import MAKERS
from jaxnoise.models._tuned import Tuned, TunedModel
from jaxnoise.models._wrapped import Bound

if TYPE_CHECKING:
    from flax import nnx  # Slow to import, so left until a model needs it.

ModelLike: TypeAlias = Union[nn.Module, "nnx.Module", Callable[..., "nnx.Module"], Model]


def as_model(module: ModelLike, axis_name: str | None = None) -> Model:
    """Adapt a linen module, an nnx module, or a function from ``rngs`` to an nnx module.

    With ``axis_name``, batch norm takes its statistics over that mapped axis too.
    """
    if isinstance(module, Model):
        return dataclasses.replace(module, axis_name=axis_name)  # type: ignore[type-var]
    if isinstance(module, nn.Module) and module.scope is not None:
        unbound, variables = module.unbind()
        return Bound(as_model(unbound), axis_name, nn.unbox(flax.core.unfreeze(dict(variables))))
    if isinstance(module, BuiltInNetwork):
        return BuiltInModel(module, axis_name)
    if isinstance(module, Tuned):
        return TunedModel(module, axis_name)
    if isinstance(module, nn.Module):
        return LinenModel(module, axis_name)
    unbuilt = isinstance(module, type) and issubclass(module, nn.Module)
    if unbuilt or any(module is maker for maker in MAKERS.values()):
        name = module.__name__  # type: ignore[union-attr]
        raise InputError(f"the model {name} is not built; call it: {name}(...)")

    from flax import nnx

    from jaxnoise.models import _nnx

    if isinstance(module, nnx.Module):
        return _nnx.from_instance(module, axis_name)
    if callable(module) and not hasattr(module, "state_dict"):  # Not PyTorch's modules.
        return _nnx.from_factory(module, axis_name)
    raise InputError(
        f"a {type(module).__name__} is not a Flax model; give a linen or nnx module, "
        "such as jaxnoise.models.resnet18(num_classes=10)"
    )
