"""What uses_demo_objects.c does with its steps, done on CPython's own objects."""

import array
import gc
import sys

PREPEND, KEEP, LINK_LEFT, LINK_RIGHT, COPY = range(5)


class Node:
    __slots__ = "left", "right"


def obey(steps, counts, roots):
    gc.freeze()  # puts the interpreter's own objects out of the detector's sight
    gc.collect()
    no_nodes = sys.getrefcount(Node)  # each instance holds its class
    for index in range(len(counts)):
        step, root, other = steps[3 * index], steps[3 * index + 1], steps[3 * index + 2]
        if step <= KEEP:
            root = root if step == PREPEND else -1
            node = Node()
            node.left = roots[root]
            roots[root] = node
            del node
        elif step == COPY:
            roots[root] = roots[other]
        elif step == LINK_LEFT and roots[root]:
            roots[root].left = roots[other]
        elif step == LINK_RIGHT and roots[root]:
            roots[root].right = roots[other]
        counts[index] = sys.getrefcount(Node) - no_nodes


given = sys.stdin.buffer.read()
result = array.array("i", [0]) * (len(given) // 3)
obey(given, result, [None] * 257)
sys.stdout.buffer.write(result)
