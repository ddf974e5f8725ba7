"""The model of random_effect.stan in NumPyro, with the whole chain compiled ahead of the clock."""

import json
import time
from pathlib import Path

import jax
import jax.numpy as jnp
from jax.scipy.special import logit, ndtr
from numpyro.infer import NUTS

jax.config.update("jax_enable_x64", True)
job = json.loads(Path("job.json").read_text())
results, counts, node, log_weight = (
    jnp.array(job["data"][name], float) for name in ("results", "counts", "node", "log_weight")
)


def potential(point):
    """Of the logit prevalence, the two classes' marginal probits, and the loadings."""
    blocks = point[1:].reshape(3, -1)
    probits, loading = blocks[:2].T, blocks[2, :, None]
    log_shares = jax.nn.log_sigmoid(jnp.array([-point[0], point[0]]))
    predictor = (probits * jnp.sqrt(1 + loading**2))[:, :, None] + (loading * node)[:, None]
    rate = 1e-14 + (1 - 2e-14) * ndtr(predictor.reshape(len(loading), -1))
    log_negative = jnp.log1p(-rate)
    base = log_negative.sum(axis=0) + (log_shares[:, None] + log_weight).ravel()
    cells = jnp.exp(results @ (jnp.log(rate) - log_negative) + base)
    prior = log_shares.sum() - (probits**2).sum() / 2 - 2.5 * jnp.log1p(loading**2 / 1.44).sum()
    return -(counts @ jnp.log(cells.sum(axis=1)) + prior)


kernel = NUTS(potential_fn=potential, dense_mass=job["dense"])
prevalence, *rest = job["start"].values()
start = jnp.append(logit(prevalence), jnp.array(rest))


def initial(seed):
    return kernel.init(jax.random.PRNGKey(seed), job["length"], start, (), {})


def step(state, _):
    state = kernel.sample(state, (), {})
    return state, state.z


@jax.jit
def advance(state):
    return jax.lax.scan(step, state, length=job["length"])


compiled = advance.lower(initial(0)).compile()
answer = []
for seed in range(1, job["seeds"] + 1):
    state, seconds = initial(seed), []
    for _ in ("warm-up", "sampling"):
        started = time.perf_counter()
        state, draws = jax.block_until_ready(compiled(state))
        seconds.append(time.perf_counter() - started)
    answer.append([*seconds, draws.at[:, 0].set(jax.nn.sigmoid(draws[:, 0])).tolist()])
Path("answer.json").write_text(json.dumps(answer))
