"""Write plants.csv: made-up measurements of three species."""

import csv
import random

SPECIES = {"fern": (40, 3.0, "shade"), "reed": (70, 1.5, "bank"), "sedge": (55, 1.0, "meadow")}
SITES = ["bank", "meadow", "shade"]

rng = random.Random(1)
with open("plants.csv", "w", newline="") as file:
    rows = csv.writer(file)
    rows.writerow(["id", "height_cm", "leaf_cm", "site", "species"])
    for number in range(600):
        species, (height, leaf, usual_site) = rng.choice(list(SPECIES.items()))
        site = usual_site if rng.random() < 0.5 else rng.choice(SITES)
        rows.writerow([number, round(rng.gauss(height, 9), 1), round(rng.gauss(leaf, 0.3), 2), site, species])
