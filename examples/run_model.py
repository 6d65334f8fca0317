"""Runs a model on NumPy arrays: python run_model.py recommender/model.pt2"""

import sys

import numpy as np

import rushlight as rl

model = rl.load(sys.argv[1])

# Two aircraft: one flew to Atlanta and Detroit, the other to Los Angeles, Miami and Dallas.
visited = np.array([4, 32, 49, 57, 30])
offsets = np.array([0, 2])

for row in model(visited, offsets).numpy():
    print(f"destination {row.argmax()}, probability {row.max():.3f}")
