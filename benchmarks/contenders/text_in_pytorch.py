"""What `netconf fit --text` does, as a PyTorch user would write it. It imports nothing of netconf."""

import argparse
from pathlib import Path

import torch
from torch import nn

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("text", type=Path)
for setting in ("layers", "units", "window", "tbptt", "epochs"):
    parser.add_argument(f"--{setting}", type=int, required=True)
parser.add_argument("--updater", choices=["RMSprop", "Adam"], required=True)
parser.add_argument("--clip", type=float)
args = parser.parse_args()

text = args.text.read_text(encoding="utf-8").rstrip("\n")
numbers = {character: number for number, character in enumerate(sorted(set(text)))}
codes = torch.tensor([numbers[character] for character in text + text[0]])
examples = codes.unfold(0, args.window + 1, args.window)

lstm, head = nn.LSTM(len(numbers), args.units, args.layers), nn.Linear(args.units, len(numbers))
model = nn.ModuleList([lstm, head])
optimizer = getattr(torch.optim, args.updater)(model.parameters(), lr=0.001)
for _ in range(args.epochs):
    for batch in examples[torch.randperm(len(examples))].split(32):
        state = None
        for x, y in zip(batch.T[:-1].split(args.tbptt), batch.T[1:].split(args.tbptt), strict=True):
            outputs, state = lstm(nn.functional.one_hot(x, len(numbers)).float(), state)
            state = tuple(part.detach() for part in state)
            loss = nn.functional.cross_entropy(head(outputs).flatten(0, 1), y.flatten(), reduction="sum") / len(batch)
            optimizer.zero_grad()
            loss.backward()
            if args.clip:
                nn.utils.clip_grad_norm_(model.parameters(), args.clip)
            optimizer.step()
torch.save(model.state_dict(), "m.pt")
print(loss.item())
