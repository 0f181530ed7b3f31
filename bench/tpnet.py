"""Trains tgm-lib's TPNet on tgbl-wiki for a limited time, and prints its epochs and its MRR as JSON.

Usage: tpnet.py EDGES SECONDS SEED
"""

import json
import math
import sys
import time

import pandas as pd
import torch
from tgm.constants import PADDED_NODE_ID
from tgm.nn import LinkPredictor, RandomProjectionModule, TPNet

# These are the defaults of the library's own example for this task. Two things make a step cheaper here: walk counts
# are randomly projected, and since the data has no features, one input stands in for a node's and one for an edge's.
BATCH = 200
NEIGHBOURS = 32
WIDTH = 172
TIME_WIDTH = 100
RATE = 1e-4

# Ranking one event among all pages takes most of a second, so only a sample is tested.
TESTED = 200


class Model(torch.nn.Module):
    """TPNet with the state that it keeps of a stream. An event is a row of source, destination and time."""

    def __init__(self, nodes: int, training_events: int) -> None:
        super().__init__()
        self.projections = RandomProjectionModule(
            num_nodes=nodes,
            num_layer=2,
            time_decay_weight=1e-6,
            beginning_time=0,
            use_matrix=False,
            num_edges=training_events,
            dim_factor=10,
        )
        self.encoder = TPNet(
            node_feat_dim=1,
            edge_feat_dim=1,
            time_feat_dim=TIME_WIDTH,
            output_dim=WIDTH,
            num_neighbors=NEIGHBOURS,
            random_projections=self.projections,
        )
        self.decoder = LinkPredictor(node_dim=WIDTH, hidden_dim=WIDTH)
        self.node_features = torch.zeros(nodes, 1)
        # Each node's latest partners, oldest first, and the times of those events.
        self.partners = torch.full((nodes, NEIGHBOURS), PADDED_NODE_ID).numpy()
        self.times = torch.zeros((nodes, NEIGHBOURS), dtype=torch.long).numpy()

    def forget(self) -> None:
        self.projections.reset_random_projections()
        self.partners[:] = PADDED_NODE_ID
        self.times[:] = 0

    def observe(self, events: torch.Tensor) -> None:
        self.projections.update(events[:, 0], events[:, 1], events[:, 2])
        for src, dst, when in events.tolist():
            for node, partner in ((src, dst), (dst, src)):
                self.partners[node] = [*self.partners[node, 1:], partner]
                self.times[node] = [*self.times[node, 1:], when]

    def logits(self, events: torch.Tensor) -> torch.Tensor:
        pairs = events[:, :2].T
        ends = pairs.flatten().numpy()
        partners = torch.from_numpy(self.partners[ends])
        times = torch.from_numpy(self.times[ends])
        edge_features = torch.zeros(len(ends), NEIGHBOURS, 1)
        sources, targets = self.encoder(self.node_features, pairs, events[:, 2], partners, times, edge_features)
        return self.decoder(sources, targets).flatten()


def train(model: Model, events: torch.Tensor, pages: torch.Tensor, seconds: float) -> float:
    """Returns the number of epochs that there was time for."""
    optimiser = torch.optim.Adam(model.parameters(), lr=RATE)
    deadline = time.monotonic() + seconds
    learned = 0
    while True:
        model.forget()
        for batch in events.split(BATCH):
            if time.monotonic() > deadline:
                return learned / len(events)
            negatives = batch.clone()
            negatives[:, 1] = pages[torch.randint(len(pages), (len(batch),))]
            real, made_up = model.logits(torch.cat([batch, negatives])).chunk(2)
            loss = torch.nn.functional.softplus(-real).mean() + torch.nn.functional.softplus(made_up).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            model.observe(batch)
            learned += len(batch)


@torch.no_grad()
def measure(model: Model, events: torch.Tensor, pages: torch.Tensor) -> float:
    """Returns the MRR of some of the last 15% of the events, each ranked from all the events before it."""
    model.eval()
    model.forget()
    observed = 0
    total = 0.0
    for row in torch.linspace(math.ceil(0.85 * len(events)), len(events) - 1, TESTED).long().tolist():
        earlier = int((events[:, 2] < events[row, 2]).sum())
        for batch in events[observed:earlier].split(BATCH):
            model.observe(batch)
        observed = earlier
        candidates = events[row].repeat(len(pages), 1)
        candidates[:, 1] = pages
        logits = torch.cat([model.logits(part) for part in candidates.split(BATCH)])
        own = logits[pages == events[row, 1]]
        total += 1 / float((logits > own).sum() + ((logits == own).sum() + 1) / 2)
    return total / TESTED


def main(path: str, seconds: float, seed: int) -> None:
    torch.manual_seed(seed)
    table = pd.read_csv(path)
    numbers, names = pd.factorize(pd.concat([table["src"], table["dst"]]))
    ends = torch.tensor(numbers).reshape(2, -1).T
    times = torch.tensor((table["time"] - table["time"].min()).to_numpy()).long()
    events = torch.column_stack([ends, times])
    pages = events[:, 1].unique()
    training = events[: len(events) * 70 // 100]
    model = Model(len(names), len(training))
    epochs = train(model, training, pages, seconds)
    print(json.dumps({"epochs": epochs, "mrr": measure(model, events, pages)}))


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), int(sys.argv[3]))
