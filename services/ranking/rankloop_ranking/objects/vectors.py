"""An object's vectors: checked from a request, packed for storage, and shown again."""

from collections.abc import Mapping
from typing import Self

import msgspec
import numpy as np
from google.protobuf.wrappers_pb2 import BytesValue
from numpy.typing import NDArray

from rankloop.ranking.v1 import data_object_pb2 as pb
from rankloop_common.errors import InvalidArgument
from rankloop_ranking.collections.definition import Definition, Slot
from rankloop_ranking.index import SparseVector
from rankloop_ranking.models.interface import unit_length

Floats = NDArray[np.float32]
MAX_SPARSE_VALUES = 1 << 20


class Vectors(msgspec.Struct, array_like=True):
    """By field. Values are little-endian float32, and indices int32."""

    dense: dict[str, bytes] = {}
    """The dense vectors that were supplied."""
    sparse: dict[str, tuple[bytes, bytes]] = {}
    """Indices and values."""
    made: dict[str, bytes] = {}
    """The model's whole embedding of the template. It is shown unless a vector was supplied."""
    texts: dict[str, bytes] = {}
    """A hash of the filled template, as it was at the last write."""
    removed: set[str] = set()
    """Embedded fields whose vector an update took away. They stay so until their text changes."""

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        return msgspec.msgpack.decode(packed, type=cls)

    def pack(self) -> bytes:
        return msgspec.msgpack.encode(self)

    @property
    def supplied(self) -> set[str]:
        return {*self.dense, *self.sparse}

    def take(self, other: "Vectors", name: str) -> None:
        """Takes the vector that `other` supplies for a field, or has none if it doesn't."""
        self.dense.pop(name, None)
        self.sparse.pop(name, None)
        if name in other.dense:
            self.dense[name] = other.dense[name]
        elif name in other.sparse:
            self.sparse[name] = other.sparse[name]

    def shown_dense(self, slot: Slot) -> Floats | None:
        """The field's vector as callers see it, and as `vector_search` scores it."""
        if slot.name in self.dense:
            return floats(self.dense[slot.name])
        if slot.dimensions and slot.name in self.made and slot.name not in self.removed:
            return fitted(floats(self.made[slot.name]), slot.dimensions)
        return None

    def sparse_vector(self, name: str) -> SparseVector:
        indices, values = self.sparse[name]
        return SparseVector(np.frombuffer(indices, "<i4"), floats(values))

    def show(self, slot: Slot, into: Mapping[str, pb.Vector]) -> None:
        """Adds the field to a message's `vectors`, if the object has it."""
        if slot.name in self.sparse:
            indices, values = self.sparse_vector(slot.name)
            sparse = pb.SparseVector(indices=indices.tolist(), values=values.tolist())
            into[slot.name].sparse.CopyFrom(sparse)
        elif (dense := self.shown_dense(slot)) is not None:
            # On the wire, packed floats are their bytes. That is ten times faster than a list.
            wire = BytesValue(value=dense.tobytes()).SerializeToString()
            into[slot.name].dense.MergeFromString(wire)


def floats(packed: bytes) -> Floats:
    return np.frombuffer(packed, "<f4")


def fitted(vector: Floats, size: int) -> Floats:
    """A vector of length 1, cut or padded with zeros to `size`, and still of length 1."""
    if size < len(vector):
        return unit_length(vector[:size])
    if size > len(vector):
        return np.concatenate([vector, np.zeros(size - len(vector), np.float32)])
    return vector


def supplied(sent: Mapping[str, pb.Vector], definition: Definition, where: str) -> Vectors:
    vectors = Vectors()
    for name in sent:
        slot, vector, at = definition.slot(name, where), sent[name], f"{where}.{name}"
        kind = vector.WhichOneof("vector_type")
        if kind == "sparse":
            indices, values = check_sparse(vector.sparse, slot, at)
            vectors.sparse[name] = indices.tobytes(), values.tobytes()
        else:
            vectors.dense[name] = check_dense(vector.dense if kind else vector, slot, at).tobytes()
    return vectors


def check_dense(sent: pb.DenseVector | pb.Vector, slot: Slot, where: str) -> Floats:
    if slot.dimensions is None:
        raise InvalidArgument(f"{where}: the field `{slot.name}` takes a sparse vector.")
    if len(sent.values) != slot.dimensions:
        raise InvalidArgument(
            f"{where}: has {len(sent.values)} values, but the field `{slot.name}` has "
            f"{slot.dimensions} dimensions."
        )
    return _finite(np.array(sent.values, "<f4"), where)


def check_sparse(sent: pb.SparseVector, slot: Slot, where: str) -> SparseVector:
    if slot.dimensions is not None:
        raise InvalidArgument(f"{where}: the field `{slot.name}` takes a dense vector.")
    if not len(sent.indices) == len(sent.values) <= MAX_SPARSE_VALUES:
        raise InvalidArgument(
            f"{where}: needs as many indices as values, and at most {MAX_SPARSE_VALUES:,}."
        )
    indices = np.array(sent.indices, "<i4")
    ordered = np.sort(indices)
    if (ordered[:1] < 0).any() or (ordered[1:] == ordered[:-1]).any():
        raise InvalidArgument(f"{where}: indices must be distinct, and not negative.")
    return SparseVector(indices, _finite(np.array(sent.values, "<f4"), where))


def _finite(values: Floats, where: str) -> Floats:
    if not np.isfinite(values).all():
        raise InvalidArgument(f"{where}: values must be finite.")
    return values
