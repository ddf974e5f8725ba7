"""Describing a model, and resolving the description into the numbers that the core sees."""

from condlca.model.covariance import Covariance
from condlca.model.effects import RandomEffect, TwoLevelEffect
from condlca.model.model import Model
from condlca.model.priors import Beta, Fixed, Normal, Priors, StudentT

__all__ = [
    "Beta",
    "Covariance",
    "Fixed",
    "Model",
    "Normal",
    "Priors",
    "RandomEffect",
    "StudentT",
    "TwoLevelEffect",
]
