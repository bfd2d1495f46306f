"""A linear policy for Gymnasium's CartPole. Each evaluation is one episode, so its value is noisy."""

import gymnasium
import numpy as np
from numpy.typing import NDArray

environment = gymnasium.make("CartPole-v1", disable_env_checker=True)


def episode_return(weights: NDArray[np.float64], seed: int) -> float:
    """Returns how long the pole stays up, at most 500 steps. Every evaluation has a seed of its own."""
    observation, _ = environment.reset(seed=seed)
    total, ended = 0.0, False
    while not ended:
        push_right = int(weights @ observation > 0)
        observation, reward, fell, timed_out, _ = environment.step(push_right)
        total += float(reward)
        ended = fell or timed_out
    return total
