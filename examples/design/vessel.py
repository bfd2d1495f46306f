"""The classic pressure vessel: a cylinder with two half spheres, made of plates that come in sixteenths of an inch."""

from math import pi


def cost(x: dict[str, float], volume: float) -> tuple[float, list[float]]:
    """Returns the price of material, forming and welding, and constraints that are met at 0 or less."""
    shell, head = x["shell"] / 16, x["head"] / 16
    radius, length = x["radius"], x["length"]
    price = (
        0.6224 * shell * radius * length
        + 1.7781 * head * radius**2
        + 3.1661 * shell**2 * length
        + 19.84 * shell**2 * radius
    )
    held = pi * radius**2 * length + 4 / 3 * pi * radius**3
    return price, [0.0193 * radius - shell, 0.00954 * radius - head, 1 - held / volume]
