"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.migrations._internal import FORMAT
from jaxnoise.runs import _tracker as tracker
from jaxnoise.runs._describe import METHOD_NAMES, SCHEDULES, describe, not_stored, probed, rebuild
from jaxnoise.runs._familiar import Familiar
from jaxnoise.runs._folder import RunFolder, SweepFolder, stamp
from jaxnoise.runs._forward import logits_of, read_batches
from jaxnoise.runs._identity import Prepared, digest, identify, refuse_other_encoder, same_inputs
from jaxnoise.runs._own_transform import OwnTransform, TransformFunction, as_transform
from jaxnoise.runs._receipt import Receipt
from jaxnoise.runs._run import Run, load_run, method_with_state
from jaxnoise.runs._state import (
    Learner,
    Record,
    State,
    Weights,
    best_epoch,
    from_checkpoint,
    is_finished,
    to_checkpoint,
)
from jaxnoise.runs._tracker import TrackerState
from jaxnoise.runs._tracker import init as tracker_init
from jaxnoise.runs._tracker import scores as tracker_scores
from jaxnoise.runs._tracker import update as tracker_update
