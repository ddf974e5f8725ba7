"""The joint latent class model of a disease and many biomarkers with non-detects."""

from condlca.joint.data import Data
from condlca.joint.estimation import fit
from condlca.joint.likelihood import composite_loglik, loglik
from condlca.joint.loading import load
from condlca.joint.model import Model, Parameters
from condlca.joint.result import Fit
from condlca.joint.selection import Selection, select
from condlca.joint.simulation import simulate
from condlca.joint.weights import Loglik

__all__ = [
    "Data",
    "Fit",
    "Loglik",
    "Model",
    "Parameters",
    "Selection",
    "composite_loglik",
    "fit",
    "load",
    "loglik",
    "select",
    "simulate",
]
