"""Array types, and the sparse design matrix that both engines use."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def totals(group: Ints, values: Array, groups: int = 0) -> Floats:
    """The sum of the values in each group. Numpy declares its result to be whole numbers, which it is not."""
    return cast(Floats, np.bincount(group, values, groups))


def matvec(matrices: Floats, vectors: Floats) -> Floats:
    """Each of a stack of matrices times its vector. Numpy has this only from 2.2."""
    return (matrices @ vectors[..., None])[..., 0]


def through_eigenvalues(matrix: Floats, function: Callable[[Floats], Floats]) -> Floats:
    """A function, such as the square root, of a symmetric matrix."""
    spread, axes = np.linalg.eigh(matrix)
    return (axes * function(spread)) @ axes.T


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """arange(start, start + length) for each start and length, joined."""
    offsets = (starts - lengths.cumsum() + lengths).repeat(lengths)
    return offsets + np.arange(len(offsets))


def by_size(sizes: Ints) -> Iterator[Ints]:
    """For each size of group, the positions of all such groups as a (groups, size) array. Groups lie end to end."""
    starts = sizes.cumsum() - sizes
    for size in np.bincount(sizes).nonzero()[0].tolist():
        yield starts[sizes == size, None] + np.arange(size)


def pairs_within(group: Ints) -> tuple[Ints, Ints]:
    """Every ordered pair of positions, equal ones included, that share a value of the sorted `group`."""
    sizes = np.bincount(group)
    starts, lengths = (sizes.cumsum() - sizes)[group], sizes[group]
    return np.arange(len(group)).repeat(lengths), ranges(starts, lengths)


@dataclass(frozen=True, eq=False)
class Design:
    """A matrix X with few entries in each row. scipy.sparse costs more per call than a small fit does in all."""

    row: Ints  # sorted
    column: Ints
    value: Floats
    shape: tuple[int, int]

    @classmethod
    def of(cls, row: Ints, column: Ints, value: Floats, shape: tuple[int, int]) -> Self:
        """From entries in any order. Repeats add up, and a column of -1 stands for no entry."""
        kept = np.flatnonzero((column >= 0) & (value != 0))
        kept = kept[np.argsort(row[kept], kind="stable")]
        return cls(row[kept], column[kept], value[kept].astype(float), shape)

    @classmethod
    def indicator(cls, column: Ints, width: int, value: Floats | float = 1.0) -> Self:
        """One entry in each row."""
        values = np.zeros(len(column)) + value
        [rows] = ((column >= 0) & (values != 0)).nonzero()
        return cls(rows, column[rows], values[rows], (len(column), width))

    @classmethod
    def of_columns(cls, columns: Sequence[Floats]) -> Self:
        matrix = np.column_stack(columns)
        row, column = np.indices(matrix.shape).reshape(2, -1)
        return cls.of(row, column, matrix.ravel(), (len(matrix), len(columns)))

    @classmethod
    def side_by_side(cls, parts: Sequence["Design"]) -> Self:
        edges = np.cumsum([0] + [part.shape[1] for part in parts])
        return cls.of(
            np.concatenate([part.row for part in parts]),
            np.concatenate([part.column + edge for part, edge in zip(parts, edges)]),
            np.concatenate([part.value for part in parts]),
            (parts[0].shape[0], int(edges[-1])),
        )

    @cached_property
    def row_sizes(self) -> Ints:
        return np.bincount(self.row, minlength=self.shape[0])

    def entries_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """The entries of these rows: for each, which of `rows` it is in, and its own position."""
        sizes = self.row_sizes[rows]
        starts = (self.row_sizes.cumsum() - self.row_sizes)[rows]
        return np.arange(len(rows)).repeat(sizes), ranges(starts, sizes)

    def take(self, rows: Ints) -> "Design":
        owner, entry = self.entries_of(rows)
        return Design(owner, self.column[entry], self.value[entry], (len(rows), self.shape[1]))

    def times(self, other: "Design") -> "Design":
        owner, entry = other.entries_of(self.column)
        value = self.value[owner] * other.value[entry]
        return Design(self.row[owner], other.column[entry], value, (self.shape[0], other.shape[1]))

    def above(self, other: "Design") -> "Design":
        return Design(
            row=np.r_[self.row, other.row + self.shape[0]],
            column=np.r_[self.column, other.column],
            value=np.r_[self.value, other.value],
            shape=(self.shape[0] + other.shape[0], self.shape[1]),
        )

    def widened(self, columns: int) -> "Design":
        """With columns of zeros on its right, to make so many in all."""
        return Design(self.row, self.column, self.value, (self.shape[0], columns))

    def combined(self) -> "Design":
        """The same matrix, with repeated entries added up."""
        cells, which = np.unique(self.row * self.shape[1] + self.column, return_inverse=True)
        row, column = np.divmod(cells, self.shape[1])
        return Design(row, column, totals(which, self.value), self.shape)

    def dot(self, vector: Floats) -> Floats:
        """X v"""
        return totals(self.row, self.value * vector[self.column], self.shape[0])

    def transposed_dot(self, vector: Floats) -> Floats:
        """X' v"""
        return totals(self.column, self.value * vector[self.row], self.shape[1])

    @cached_property
    def _products(self) -> tuple[Ints, Ints, Floats]:
        left, right = pairs_within(self.row)
        cell = self.column[left] * self.shape[1] + self.column[right]
        return self.row[left], cell, self.value[left] * self.value[right]

    def gram(self, weight: Floats) -> Floats:
        """X' diag(weight) X"""
        row, cell, product = self._products
        width = self.shape[1]
        return totals(cell, product * weight[row], width * width).reshape(width, width)

    def quadratic(self, matrix: Floats) -> Floats:
        """The diagonal of X M X'"""
        row, cell, product = self._products
        return totals(row, product * matrix.ravel()[cell], self.shape[0])

    def cross_terms(self, first: Ints, second: Ints) -> tuple[Ints, Ints, Ints, Floats]:
        """The terms of the outer product of each pair of rows: the pair, the two columns and the value."""
        pair, left = self.entries_of(first)
        term, right = self.entries_of(second[pair])
        return pair[term], self.column[left][term], self.column[right], self.value[left][term] * self.value[right]

    def blocks(self, rows: Ints) -> "Blocks":
        """For products with a matrix that has a block for each row of the (groups, size) array."""
        size = rows.shape[1]
        pair, left, right, value = self.cross_terms(np.repeat(rows, size), np.tile(rows, size).ravel())
        return Blocks(pair, left * self.shape[1] + right, value, (len(rows), size, size), self.shape[1])

    def dense(self) -> Floats:
        cells = totals(self.row * self.shape[1] + self.column, self.value, self.shape[0] * self.shape[1])
        return cells.reshape(self.shape)


@dataclass(frozen=True, eq=False)
class Blocks:
    pair: Ints
    cell: Ints
    value: Floats
    shape: tuple[int, int, int]
    width: int

    def gram(self, blocks: Floats) -> Floats:
        """X' W X"""
        return totals(self.cell, self.value * blocks.ravel()[self.pair], self.width**2).reshape(self.width, -1)

    def quadratic(self, matrix: Floats) -> Floats:
        """The blocks of X M X'"""
        return totals(self.pair, self.value * matrix.ravel()[self.cell], math.prod(self.shape)).reshape(self.shape)
