"""A simple model of heap-lab's heap, and a check that a collection's steps make sense on it."""

import itertools
from collections import Counter


def mulberry32(state):
    """Yields fractions from 0 up to 1."""
    while True:
        state = (state + 0x6D2B79F5) % 2**32
        bits = (state ^ state >> 15) * (state | 1) % 2**32
        bits ^= (bits + (bits ^ bits >> 7) * (bits | 61)) % 2**32
        yield (bits ^ bits >> 14) / 2**32


def ids(steps, name):
    return [step["block"] for step in steps if step["step"] == name]


def pairs(steps, name):
    return [(step["from"], step["to"]) for step in steps if step["step"] == name]


class Heap:
    def __init__(self):
        self.blocks, self.old, self.roots, self.links = set(), set(), set(), set()

    def targets(self, block):
        return {to for source, to in self.links if source == block}

    def reach(self, starts):
        reached = set(starts)
        while more := {to for source, to in self.links if source in reached} - reached:
            reached |= more
        return reached

    def survivors(self, kind):
        if kind != "counts":
            return self.reach(self.roots | (self.old if kind == "young" else set()))
        on_cycles = {block for block in self.blocks if block in self.reach(self.targets(block))}
        return self.reach(self.roots | on_cycles)

    def play(self, steps):
        """Follows one command's steps, and checks those of a collection."""
        steps = iter(steps)
        for step in steps:
            name = step["step"]
            if name == "collect":
                self.collect(step["kind"], steps)
            elif name == "clear":
                self.__init__()
            elif name == "allocate":
                assert step["block"] not in self.blocks
                self.blocks.add(step["block"])
                self.old |= {step["block"]} if step["old"] else set()
            elif name in ("link", "unlink"):
                change = self.links.add if name == "link" else self.links.remove
                change((step["from"], step["to"]))
            else:
                {"root": self.roots.add, "unroot": self.roots.remove}[name](step["block"])

    def collect(self, kind, following):
        kept = self.survivors(kind)
        done = {"step": "done", "kept": len(kept), "freed": len(self.blocks - kept)}
        steps = list(itertools.takewhile(lambda step: step != done, following))
        assert not any(step["step"] == "done" for step in steps), f"expected {done}: {steps}"
        if kind == "counts":
            self.check_counting(steps, kept)
        else:
            self.check_tracing(steps, kept, kind == "young")
        self.blocks = kept
        self.old = self.old & kept if kind == "counts" else set(kept)
        self.links = {link for link in self.links if link[0] in kept}

    def check_tracing(self, steps, kept, young):
        untraced = self.old if young else set()
        remembered = [(a, b) for a, b in self.links if a in untraced and b not in untraced]
        assert sorted(ids(steps, "find_root")) == sorted(self.roots)
        assert sorted(pairs(steps, "remembered")) == sorted(remembered)
        assert sorted(ids(steps, "queue")) == sorted(kept - untraced)
        assert sorted(ids(steps, "sweep")) == sorted(self.blocks - kept)
        assert sorted(ids(steps, "promote")) == sorted(kept - self.old)
        worklist, read = [], set()  # `read` has a source of None for a root
        for step in steps:
            if step["step"] == "find_root":
                read.add((None, step["block"]))
            elif step["step"] == "remembered":
                read.add((step["from"], step["to"]))
            elif step["step"] == "queue":
                assert (step.get("from"), step["block"]) in read
                worklist.append(step["block"])
            elif step["step"] == "mark":
                # Only the scan of a dirty card reads a block ahead of its turn.
                assert worklist[-1] == step["block"] or young
                worklist.remove(step["block"])
                read |= {(step["block"], to) for to in self.targets(step["block"])}
            else:
                assert step["step"] in ("sweep", "promote") and not worklist
        assert not worklist

    def check_counting(self, steps, kept):
        counts = Counter([*self.roots, *(to for _, to in self.links)])
        assert ids(steps, "count") == sorted(self.blocks)
        assert sorted(ids(steps, "free")) == sorted(self.blocks - kept)
        assert sorted(pairs(steps, "release")) == sorted(x for x in self.links if x[0] not in kept)
        worklist = set()
        for step in steps:
            if step["step"] == "count":
                assert step["count"] == counts[step["block"]]
            elif step["step"] == "queue":
                assert counts[step["block"]] == 0
                worklist.add(step["block"])
            elif step["step"] == "release":
                counts[step["to"]] -= 1
                assert step["from"] in worklist and step["count"] == counts[step["to"]]
            else:
                assert step["step"] == "free"
                worklist.remove(step["block"])
