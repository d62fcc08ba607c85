import chex
import pytest

from jaxnoise import InputError, audit


def test_a_wrong_shape_is_refused_in_a_script_that_turned_chex_off():
    chex.disable_asserts()
    try:
        with pytest.raises(
            InputError, match=r"integer labels \[B\], not \[2\], \[2, 2\] and \[1\]"
        ):
            audit.tracker_update(audit.tracker_init(3, 2), [0, 1], [[0.0, 1.0]] * 2, [0])
    finally:
        chex.enable_asserts()
