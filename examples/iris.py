"""Classifies irises by their petals with k = 5, and draws one vote and the decision regions.

python examples/iris.py [PICTURE.png]      (needs scikit-learn for the data, and matplotlib)
"""

import sys

import nearz
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from sklearn.datasets import load_iris

K = 5
COLOURS = ["#0072b2", "#e69f00", "#009e73"]

iris = load_iris()
petals, species = iris.data[:, 2:], iris.target_names[iris.target]
held_out = np.arange(len(petals)) % 5 == 2
train, test = petals[~held_out], petals[held_out]

index = nearz.Index(train)
model = nearz.Classifier(index, species[~held_out])
predicted = model.predict(test, K)
print(
    f"{(predicted == species[held_out]).sum()} of {len(test)} test flowers are right with k = {K}"
)
print(f"Leave-one-out on the training flowers would choose k = {model.choose_k(30).k}")

# The test flower with the closest vote.
shares = model.probabilities(test, K)
doubtful = shares.max(axis=1).argmin()
flower = test[doubtful]
distances, ids = index.query(flower, K)

figure = Figure(figsize=(11, 4.2), layout="constrained")
whole, close = figure.subplots(1, 2, width_ratios=[2, 1])
reach = 2.2 * distances[-1]
views = {whole: ([0.5, -0.3], [7.3, 3.2]), close: (flower - reach, flower + reach)}
for axes, (low, high) in views.items():
    x, y = np.meshgrid(*np.linspace(low, high, 500).T)
    regions = model.vote(np.c_[x.ravel(), y.ravel()], K).reshape(x.shape)
    extent = (low[0], high[0], low[1], high[1])
    shades = ListedColormap(COLOURS)
    axes.imshow(regions, shades, vmin=0, vmax=2, alpha=0.2, extent=extent, origin="lower")
    for name, colour in zip(model.classes, COLOURS, strict=True):
        axes.scatter(*train[species[~held_out] == name].T, c=colour, ec="white", label=name)
    for neighbour in train[ids]:
        axes.plot(*np.c_[flower, neighbour], c="black", lw=0.8, zorder=0.5)
    axes.add_patch(Circle(flower, distances[-1], fill=False, ls="--"))
    axes.scatter(*flower, c="black", marker="*", s=90, label="test flower")
    axes.set(xlim=extent[:2], ylim=extent[2:], xlabel="petal length (cm)")
whole.set(title=f"Decision regions, k = {K}", ylabel="petal width (cm)")
whole.legend(loc="upper left")
close.set(title=f"{shares[doubtful].max() * K:.0f} of {K} votes for {predicted[doubtful]}")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "iris.png", dpi=100)
