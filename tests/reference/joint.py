"""The joint model in plain NumPy, written for clarity: dense grids, all labellings, full Hessians.

`x` is subjects by biomarkers, with 0 for a non-detect and NaN for a missing cell. `shift` adds to
each cell's mean, `offset` to its h, and `risk_shift` to each subject's log odds of disease.
"""

from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp, softmax


@dataclass
class Reference:
    y: np.ndarray
    x: np.ndarray
    pi: tuple
    beta: tuple
    alpha: tuple
    sigma0: float
    sigma1: float
    rho: float
    eta: tuple
    tau: float
    xi: float = 0.0
    shift: np.ndarray | float = 0.0
    offset: np.ndarray | float = 0.0
    risk_shift: np.ndarray | float = 0.0

    @property
    def classes(self):
        return np.arange(len(self.pi))

    @property
    def covariance(self):
        cross = self.rho * self.sigma0 * self.sigma1
        return np.array([[self.sigma0**2, cross], [cross, self.sigma1**2]])

    def subjects(self):
        """log pi_k P(y_i | k), subjects by classes."""
        odds = self.beta[0] + self.beta[1] * self.classes + np.reshape(self.risk_shift, (-1, 1))
        outcome = log_expit((2 * self.y[:, None] - 1) * odds)
        return np.log(self.pi) + np.nan_to_num(outcome)

    def cells(self, mean):
        """Each cell's log density, for means shaped (..., subjects or 1, biomarkers or 1)."""
        mu = mean + self.shift
        odds = self.eta[0] + self.eta[1] * (mu + self.offset)
        log_x = np.log(np.where(self.x > 0, self.x, 1))
        sd = self.tau * np.exp(self.xi * mu)
        normal = -0.5 * ((log_x - mu) / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi)) - log_x
        seen = np.where(self.x > 0, log_expit(odds) + normal, log_expit(-odds))
        return np.where(np.isnan(self.x), 0, seen)

    def _on_grid(self, size=81):
        """Log cell densities (classes, nodes, subjects, biomarkers) and log node weights."""
        axis = np.linspace(-7, 7, size)
        nodes = np.array(list(product(axis, axis)))
        weights = -0.5 * (nodes**2).sum(axis=1)
        effects = self.alpha + nodes @ np.linalg.cholesky(self.covariance).T
        means = effects[:, 0] + effects[:, 1] * self.classes[:, None]
        return self.cells(means[..., None, None]), weights - logsumexp(weights)

    def _labellings(self, rows, columns, grid):
        """Every labelling of these subjects, and its joint log density with their data."""
        (cells, weights), subjects = grid, self.subjects()
        labels = np.array(list(product(self.classes, repeat=len(rows))))
        values = []
        for row in labels:
            total = sum(cells[k, :, i][:, columns] for i, k in zip(rows, row, strict=True))
            biomarkers = logsumexp(total + weights[:, None], axis=0)
            values.append(biomarkers.sum() + subjects[rows, row].sum())
        return labels, np.array(values)

    def exact(self):
        """The log-likelihood and the class probabilities."""
        rows, columns = (list(range(size)) for size in self.x.shape)
        labels, values = self._labellings(rows, columns, self._on_grid())
        chances = np.einsum("l,lik->ik", softmax(values), labels[..., None] == self.classes)
        return logsumexp(values), chances

    def composite(self, margins, lag=None):
        rows, columns = (list(range(size)) for size in self.x.shape)
        if margins == "subjects":
            parts = [([i], columns) for i in rows]
        elif margins == "subject_pairs":
            parts = [(pair, columns) for pair in _pairs(len(rows), lag)]
        else:
            parts = [([i], pair) for i in rows for pair in _pairs(len(columns), lag)]
        grid = self._on_grid()
        return sum(logsumexp(self._labellings(*part, grid)[1]) for part in parts)

    def _by_class(self, effects):
        return (effects[:, 0] + effects[:, 1] * self.classes[:, None])[:, None, :]

    def given(self, effects):
        """The log density of the data and the effects, and the class probabilities given both."""
        joint = self.subjects() + self.cells(self._by_class(effects)).sum(axis=2).T
        b = effects - self.alpha
        prior = -0.5 * np.sum(b @ np.linalg.inv(self.covariance) * b)
        prior -= 0.5 * len(b) * np.linalg.slogdet(2 * np.pi * self.covariance)[1]
        return logsumexp(joint, axis=1).sum() + prior, softmax(joint, axis=1)

    def _gradient(self, effects):
        mu = self._by_class(effects) + self.shift
        found = self.x > 0
        residual = np.log(np.where(found, self.x, 1)) - mu
        precision = (self.tau * np.exp(self.xi * mu)) ** -2
        slope = self.eta[1] * (found - expit(self.eta[0] + self.eta[1] * (mu + self.offset)))
        slope += found * (precision * residual * (1 + self.xi * residual) - self.xi)
        by_class = np.einsum("ik,kij->jk", self.given(effects)[1], slope * ~np.isnan(self.x))
        prior = (effects - self.alpha) @ np.linalg.inv(self.covariance)
        return (np.c_[by_class.sum(axis=1), by_class @ self.classes] - prior).ravel()

    def laplace(self, effects):
        """Laplace's approximation at the mode near `effects`, and that mode."""
        steps = 1e-5 * np.eye(effects.size).reshape(-1, *effects.shape)
        rough = minimize(
            lambda flat: -self.given(flat.reshape(-1, 2))[0],
            effects.ravel(),
            jac=lambda flat: -self._gradient(flat.reshape(-1, 2)),
            method="L-BFGS-B",
        )
        effects = rough.x.reshape(-1, 2)
        for _ in range(3):
            falls = [self._gradient(effects - s) - self._gradient(effects + s) for s in steps]
            curvature = np.array(falls) / 2e-5
            step = np.linalg.solve(curvature, self._gradient(effects)).reshape(effects.shape)
            effects = effects + step
        volume = -0.5 * np.linalg.slogdet(curvature / (2 * np.pi))[1]
        return self.given(effects)[0] + volume, effects


def _pairs(size, lag):
    if lag is None:
        return [list(pair) for pair in combinations(range(size), 2)]
    cyclic = {frozenset((i, (i + step) % size)) for i in range(size) for step in range(1, lag + 1)}
    return [sorted(pair) for pair in cyclic if len(pair) == 2]
