"""Settings that must be in place before JAX or tensorflow-datasets is imported."""

import os

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "8"
os.environ["NO_GCE_CHECK"] = "true"
