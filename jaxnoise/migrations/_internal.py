"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.migrations._columns import migrate_schema
from jaxnoise.migrations._loss_names import format_1_name, renamed_loss
from jaxnoise.migrations._recipes import migrate_recipe
from jaxnoise.migrations._runs import (
    FORMAT,
    images_were_not_recorded,
    migrate_checkpoint,
    migrate_config,
)
