"""What the other packages use of this one. None of it is promised to users."""

from jaxnoise.audit._driver import Audit
