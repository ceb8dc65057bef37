"""The cheapest and the dearest walk through a graph whose vertices may have a limit of visits."""

import heapq
import math
from bisect import bisect_left
from collections.abc import Hashable, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Generic, TypeVar

V = TypeVar("V", bound=Hashable)

_LONGEST_PIECE = 100
_MOST_EDGE_VISITS = 50_000


def times(count: float, each: float) -> float:
    """Multiply, taking zero times infinity as zero."""
    return count * each if count and each else 0


def cheapest(edges: Mapping[V, Iterable[tuple[V, float]]], start: V, end: V) -> float:
    """Return the cost of the cheapest path (Dijkstra's algorithm), or infinity if there is none."""
    queue, seen, pushed = [(0.0, 0, start)], set(), 0
    while queue:
        cost, _, vertex = heapq.heappop(queue)
        if vertex == end:
            return cost
        if vertex not in seen:
            seen.add(vertex)
            for target, more in edges[vertex]:
                pushed += 1
                heapq.heappush(queue, (cost + more, pushed, target))
    return math.inf


class Walks(Generic[V]):
    """The walks from `start`. `caps` gives the most visits of those vertices that have a limit."""

    def __init__(self, edges: Mapping[V, Sequence[V]], start: V, caps: Mapping[V, int]) -> None:
        self._edges = edges
        self._start = start
        self._caps = caps
        self._groups = _strongly_connected(edges, start)
        self.group_of = {vertex: at for at, group in enumerate(self._groups) for vertex in group}
        self._cuts = {at: self._ways_to_cut(group) for at, group in enumerate(self._groups)}

    def endless_loops(self) -> list[list[V]]:
        """Return the strongly connected groups in which no cap keeps a walk from looping for ever."""
        return [group for at, group in enumerate(self._groups) if not self._cuts[at]]

    def dearest(self, weights: Mapping[V, float], length: int) -> float:
        """Return an upper bound on the weight of any walk of at most `length` vertices."""
        onward: dict[V, float] = {}
        for at, group in reversed(list(enumerate(self._groups))):
            exits = (to for vertex in group for to in self._edges[vertex] if self.group_of[to] != at)
            after = max((onward[to] for to in exits), default=0)
            within = dict.fromkeys(group, self._heaviest_visits(group, weights, length))
            for cut, order in self._cuts[at]:
                for vertex, weight in self._between_caps(cut, order, weights).items():
                    within[vertex] = min(within[vertex], weight)
            onward.update({vertex: weight + after for vertex, weight in within.items()})
        most = min(onward[self._start], self._heaviest_visits(self.group_of, weights, length))
        return min(most, self._in_pieces(weights, length)) if self.endless_loops() else most

    def _in_pieces(self, weights: Mapping[V, float], length: int) -> float:
        """Bound a long walk by the heaviest short walks that it can be cut into, ignoring the caps."""
        edges = {vertex: self._edges[vertex] for vertex in self.group_of}
        piece = max(min(length, _LONGEST_PIECE, _MOST_EDGE_VISITS // sum(map(len, edges.values()))), 1)
        best, heaviest = dict.fromkeys(edges, 0.0), [0.0]
        for _ in range(piece):
            best = {at: weights[at] + max(map(best.__getitem__, to), default=0) for at, to in edges.items()}
            heaviest.append(max(best.values()))
        return times(length // piece, heaviest[piece]) + heaviest[length % piece]

    def _heaviest_visits(self, vertices: Iterable[V], weights: Mapping[V, float], left: int) -> float:
        """Bound a walk by spending its visits on the heaviest vertices first, ignoring the edges."""
        total = 0.0
        for vertex in sorted(vertices, key=lambda vertex: -weights[vertex]):
            loops = len(self._groups[self.group_of[vertex]]) > 1 or vertex in self._edges[vertex]
            visits = min(left, self._caps.get(vertex, left) if loops else 1)
            total, left = total + times(visits, weights[vertex]), left - visits
        return total

    def _between_caps(self, cut: set[V], order: list[V], weights: Mapping[V, float]) -> dict[V, float]:
        """Bound a walk from each vertex as one stretch outside the cut, and one more per visit to it."""
        stretch = dict.fromkeys(cut, 0.0)

        def from_here(vertex: V) -> float:
            return weights[vertex] + max((stretch.get(to, 0) for to in self._edges[vertex]), default=0)

        for vertex in order:
            stretch[vertex] = from_here(vertex)
        rounds = sum(times(self._caps[vertex], from_here(vertex)) for vertex in cut)
        return {vertex: first + rounds for vertex, first in stretch.items()}

    def _ways_to_cut(self, group: list[V]) -> list[tuple[set[V], list[V]]]:
        """Return sets of capped vertices that every cycle passes, each with the rest in reverse order.

        A generous cap only loosens the bound, so the tightest caps that suffice are tried by themselves.
        """

        def up_to(most: int) -> set[V]:
            return {vertex for vertex in group if self._caps.get(vertex, math.inf) <= most}

        def order_without(cut: set[V]) -> list[V] | None:
            rest = set(group) - cut
            try:
                successors = {vertex: rest.intersection(self._edges[vertex]) for vertex in rest}
                return list(TopologicalSorter(successors).static_order())
            except CycleError:
                return None

        levels = sorted({0, *(self._caps.get(vertex, 0) for vertex in group)})
        enough = levels[bisect_left(levels, True, key=lambda most: order_without(up_to(most)) is not None) :]
        cuts = [up_to(most) for most in {*enough[:1], *enough[-1:]}]
        return [(cut, order_without(cut) or []) for cut in cuts]


def _strongly_connected(edges: Mapping[V, Sequence[V]], start: V) -> list[list[V]]:
    """Kosaraju's algorithm, without recursion. Edges between groups lead only to later ones."""
    finished: list[V] = []
    sources: dict[V, list[V]] = {start: []}
    stack = [(start, iter(edges[start]))]
    while stack:
        vertex, targets = stack[-1]
        for target in targets:
            is_new = target not in sources
            sources.setdefault(target, []).append(vertex)
            if is_new:
                stack.append((target, iter(edges[target])))
                break
        else:
            finished.append(stack.pop()[0])

    groups: list[list[V]] = []
    placed: set[V] = set()
    for first in reversed(finished):
        if first not in placed:
            placed.add(first)
            groups.append(group := [first])
            for vertex in group:
                group += (new := [one for one in dict.fromkeys(sources[vertex]) if one not in placed])
                placed.update(new)
    return groups
