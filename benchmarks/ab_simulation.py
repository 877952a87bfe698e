"""How often `ab`'s test errs on seeded noise, when it is looked at after every pair.

python -m benchmarks.ab_simulation [--trials 4000] [--pairs 100]

A false alarm is "worse" between equal sides, with no least change to shield them. A false pass is "no worse" for a loss
of exactly the least change. Exits 1 if false alarms reach 1%.
"""

import argparse
import math
import random
import sys
from collections.abc import Callable

from axsweep.analysis.sequential import judge_losses

Noise = Callable[[random.Random], float]  # of one run, as the logarithm of its time
LEAST = math.log(1.03)
NOISES: dict[str, Noise] = {
    "normal": lambda dice: dice.gauss(0, 0.015),
    "Student's t, 2 degrees": lambda dice: dice.gauss(0, 0.015) / math.sqrt(dice.expovariate(1)),
    "a stall in 1 run of 10": lambda dice: dice.gauss(0, 0.01) + (dice.random() < 0.1) * dice.expovariate(1 / 0.3),
    "Pareto delays, tail 1.5": lambda dice: 0.01 * dice.paretovariate(1.5),
    "two speeds, 12% apart": lambda dice: dice.gauss(0, 0.003) + 0.12 * (dice.random() < 0.3),
}


def share_of(verdict: str, noise: Noise, loss: float, least: float, trials: int, pairs: int, seed: int = 0) -> float:
    """The share of comparisons that give this verdict at any look."""
    dice, count = random.Random(seed), 0
    for _ in range(trials):
        losses = [loss + noise(dice) - noise(dice) for _ in range(pairs)]
        looks = (judge_losses(losses[:seen], least, least, tests=1) for seen in range(1, pairs + 1))
        count += any(look.verdict == verdict for look in looks)
    return count / trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=4000)
    parser.add_argument("--pairs", type=int, default=100)
    options, worst = parser.parse_args(), 0.0
    for name, noise in NOISES.items():
        alarms = share_of("worse", noise, 0.0, 0.0, options.trials, options.pairs)
        passes = share_of("no worse", noise, LEAST, LEAST, options.trials, options.pairs)
        print(f"{name}: {alarms:.2%} false alarms, {passes:.2%} false passes", flush=True)
        worst = max(worst, alarms)
    sys.exit(worst >= 0.01)


if __name__ == "__main__":
    main()
