"""Frozen dataclasses whose real-valued fields are traced."""

import dataclasses
import types
import typing
from typing import Any, Literal, TypeVar, dataclass_transform

import jax

T = TypeVar("T")


def is_static(annotation: Any) -> bool:
    """Counts, switches, names and tuples of them shape the program; the rest is data."""
    origin = typing.get_origin(annotation)
    if origin in (typing.Union, types.UnionType, tuple):
        return all(is_static(part) for part in typing.get_args(annotation) if part is not ...)
    return origin is Literal or annotation in (int, bool, str, types.NoneType)


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def pytree(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass that can be an argument of a jitted function.

    Fields annotated ``int``, ``bool``, ``str`` or ``Literal`` (or optionals and tuples of
    those) are static. All others are children, so changing them never recompiles.
    ``__post_init__`` runs when the user builds an object, not when JAX rebuilds one from
    tracers: it is the place for range checks.

    Returns:
        The same class.

    Examples:
        >>> @pytree
        ... class Scaled:
        ...     weight: float = 0.5
        ...     repeats: int = 2
        >>> jax.tree.leaves(Scaled())
        [0.5]
    """
    made: Any = dataclasses.dataclass(frozen=True)(cls)
    hints = typing.get_type_hints(made)
    names = [field.name for field in dataclasses.fields(made)]
    static = [name for name in names if is_static(hints[name])]
    traced = [name for name in names if name not in static]

    def flatten(self: Any) -> tuple[list[tuple[Any, Any]], tuple[Any, ...]]:
        children = [(jax.tree_util.GetAttrKey(name), getattr(self, name)) for name in traced]
        return children, tuple(getattr(self, name) for name in static)

    def unflatten(fixed: tuple[Any, ...], children: Any) -> Any:
        self = object.__new__(made)
        vars(self).update(zip([*static, *traced], [*fixed, *children], strict=True))
        return self

    jax.tree_util.register_pytree_with_keys(made, flatten, unflatten)
    return typing.cast(type[T], made)
