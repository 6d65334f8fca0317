"""One batch's exchanges: indices to the shards' owners, rows back, and gradients to the owners."""

import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch.autograd.function import once_differentiable
from torch.utils.dlpack import from_dlpack

from rushlight import _native
from rushlight._errors import Error
from rushlight.torch._embedding_enums import PoolingMode
from rushlight.torch._embedding_memory import empty
from rushlight.torch._embedding_module import Bags, engine_inputs
from rushlight.torch._embedding_training import SplitTableBatchedEmbeddingBagsCodegen
from rushlight.torch._ranks import Ranks
from rushlight.torch._sharding_plan import ShardingPlan

_FLOATS_PER_LINE = 16


_CALLS = "a new batch", "a prefetched batch", "a backward pass"
NEW_BATCH, PREFETCHED_BATCH, BACKWARD = range(len(_CALLS))


class Header(NamedTuple):
    """Each call starts by sending one to every rank, with the counts of that rank's routes. As all have one
    size, ranks that are out of step can still read each other's."""

    call: int
    fingerprint: int  # of what all must agree on
    batch_number: int
    has_failed: int = 0
    batch_size: int = 0
    has_weights: int = 0
    wants_weights_gradient: int = 0
    most_indices: int = 0  # that it sends to any one rank


class Routing:
    """What all steps on one device share."""

    def __init__(
        self,
        ranks: Ranks,
        plan: ShardingPlan,
        whole: SplitTableBatchedEmbeddingBagsCodegen,
        device: torch.device,
    ) -> None:
        self.ranks, self.device = ranks, device
        self.feature_count = len(whole.feature_table_map)
        self.is_pooled = whole.pooling_mode is not PoolingMode.NONE
        self.output_width = whole.total_D if self.is_pooled else whole.dims[whole.feature_table_map[0]]
        self.max_gradient = whole._optimizer.settings["max_gradient"]
        gpu = device.index if device.type == "cuda" else -1
        features = tuple(whole.feature_table_map)
        self.router = _native.create_router(plan.shards, features, whole._pooling, whole._bounds, gpu)
        routes = self.router.routes()
        self.own_tables = [table for rank, table, _ in routes if rank == ranks.own]  # of each route
        self.widths: list[list[int]] = [[] for _ in range(ranks.count)]  # of each rank's routes
        for rank, _, columns in routes:
            self.widths[rank].append(columns)
        self.batch_numbers = itertools.count()
        self._floats = torch.empty(0, dtype=torch.float32, device=self.device)

    def agree(
        self, header: Header, counts: list[list[int]] | None = None, error: Exception | None = None
    ) -> tuple[list[Header], list[list[int]]]:
        """Gives each header, and its counts for this rank. All ranks read the same, so all raise or none."""
        ranks, header = self.ranks, header._replace(has_failed=error is not None)
        counts = counts or [[0] * len(own) for own in self.widths]
        sizes = [len(header) + len(own) for own in counts]
        numbers = [number for own in counts for number in (*header, *own)]
        sent = torch.tensor(numbers, dtype=torch.int64, device=self.device)
        rows = ranks.exchange([sizes[ranks.own]] * ranks.count, sent, sizes).view(ranks.count, -1).tolist()
        headers = [Header(*row[: len(header)]) for row in rows]
        if any(each.has_failed for each in headers):
            ranks.fail(error)
        first = headers[0]
        for rank, each in enumerate(headers):
            if each.call != first.call:
                raise Error(
                    f"rank 0 has come to {_CALLS[first.call]}, but rank {rank} to {_CALLS[each.call]}"
                )
            if each.fingerprint != first.fingerprint:
                raise Error(
                    f"ranks 0 and {rank} differ in the module that they call, in a hyper-parameter such as "
                    f"the learning rate, in the optimizer's step, in whether the tables are frozen, or in "
                    f"whether gradients are enabled"
                )
            if each.call != NEW_BATCH and each.batch_number != first.batch_number:
                raise Error(f"ranks 0 and {rank} have different batches; all must take them in one order")
        return headers, [row[len(header) :] for row in rows]

    def buffers(self, asked: int, served: int) -> tuple[torch.Tensor, torch.Tensor]:
        """For one exchange of rows. New ones each time would cost page faults, and fragment the heap."""
        first_served = asked + -asked % _FLOATS_PER_LINE
        size = first_served + served
        if size > len(self._floats):
            spare = size // 8 if len(self._floats) else 0
            self._floats = self._floats.new_empty(0)
            with torch.inference_mode(False):
                self._floats = empty([size + spare], torch.float32, self.device)
        return self._floats[:asked], self._floats[first_served:size]


class ShardedBatch:
    """A batch whose indices are on their way to the shards' owners. `prefetch` makes one."""

    __module__ = "rushlight.torch"

    def __init__(self, routing: Routing, indices: Any, offsets: Any, weights: Any, fingerprint: int) -> None:
        self._weights: Any = None
        self._routing = routing
        header = Header(NEW_BATCH, fingerprint, next(routing.batch_numbers))
        try:
            header, (lengths, routed, routed_weights) = self._split_batch(header, indices, offsets, weights)
        except Exception as error:
            routing.agree(header, error=error)
        headers, received_counts = routing.agree(header, self._counts)
        if sum(each.most_indices for each in headers) >= 2**31:
            raise Error("the ranks' batches are too large: one owner could get 2^31 indices or more")
        self._number = headers[0].batch_number
        self._wants_weights_gradient = any(each.wants_weights_gradient for each in headers)
        self._indices_sent, self._indices_received = (
            list(map(sum, self._counts)),
            list(map(sum, received_counts)),
        )
        self._count_rows([each.batch_size for each in headers], received_counts)
        self._send(lengths, routed, routed_weights, any(each.has_weights for each in headers))

    def _split_batch(
        self, header: Header, indices: Any, offsets: Any, weights: Any
    ) -> tuple[Header, list[Any]]:
        routing = self._routing
        if indices is None and offsets is None:
            offsets = torch.zeros(1, dtype=torch.int64, device=routing.device)
            indices = offsets[:0]
        with torch.enable_grad():  # the batch may be used where gradients are taken
            indices, offsets, self._weights = engine_inputs(indices, offsets, weights)
        self._split = routing.router.split(indices, offsets, self._weights)
        counts, self._warnings, *capsules = self._split.parts()
        flat_counts = iter(counts)
        self._counts = [list(itertools.islice(flat_counts, len(own))) for own in routing.widths]
        header = header._replace(
            batch_size=(len(offsets) - 1) // routing.feature_count,
            has_weights=self._weights is not None,
            wants_weights_gradient=self._weights is not None and self._weights.requires_grad,
            most_indices=max(map(sum, self._counts)),
        )
        self._output_shape = header.batch_size if routing.is_pooled else len(indices), routing.output_width
        return header, [None if capsule is None else from_dlpack(capsule) for capsule in capsules]

    def _count_rows(self, batch_sizes: list[int], received_counts: list[list[int]]) -> None:
        """With no pooling, an owner takes each index as a bag of its own."""
        routing, own = self._routing, self._routing.ranks.own
        sent, received = self._counts, received_counts
        if routing.is_pooled:
            sent = [[batch_sizes[own]] * len(counts) for counts in sent]
            received = [[size] * len(routing.widths[own]) for size in batch_sizes]
        self._bags_sent, self._bags_received = list(map(sum, sent)), list(map(sum, received))
        self._batch_sizes = tuple(itertools.chain(*received)) or (0,)
        self._floats_asked = list(map(_dot, sent, routing.widths))
        self._floats_served = [_dot(bags, routing.widths[own]) for bags in received]

    def _send(self, lengths: torch.Tensor, indices: torch.Tensor, weights: Any, is_weighted: bool) -> None:
        start = self._routing.ranks.start_exchange
        self._lengths = lengths.new_ones(sum(self._bags_received))
        self._indices = indices.new_empty(sum(self._indices_received))
        self._works = [start(self._indices, self._indices_received, indices, self._indices_sent)]
        if self._routing.is_pooled:
            self._works.append(start(self._lengths, self._bags_received, lengths, self._bags_sent))
        self._served_weights = None
        if is_weighted:
            weights = torch.ones_like(indices, dtype=torch.float32) if weights is None else weights
            self._served_weights = weights.new_empty(len(self._indices))
            self._works.append(
                start(self._served_weights, self._indices_received, weights, self._indices_sent)
            )

    def _served_bags(self) -> Bags:
        while self._works:
            self._works.pop().wait()
        offsets = self._lengths.new_zeros(len(self._lengths) + 1)
        torch.cumsum(self._lengths, 0, out=offsets[1:])
        return self._indices, offsets, self._served_weights, self._batch_sizes


def _dot(first: Sequence[int], second: Sequence[int]) -> int:
    return sum(map(int.__mul__, first, second))


class ShardedLookup(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        anchor: torch.Tensor,
        weights: torch.Tensor | None,
        batch: ShardedBatch,
        local: SplitTableBatchedEmbeddingBagsCodegen,
        fingerprint: Callable[[], int],
    ) -> torch.Tensor:
        """`local` has a feature for each rank's use of each of this rank's routes."""
        routing = batch._routing
        ctx.batch, ctx.bags, ctx.local, ctx.fingerprint = batch, batch._served_bags(), local, fingerprint
        asked, served = routing.buffers(sum(batch._floats_asked), sum(batch._floats_served))
        local._handle().lookup_into(ctx.bags, served)
        ctx.binding = local._binding
        ctx.save_for_backward(anchor)  # so that autograd refuses a second backward pass
        routing.ranks.start_exchange(asked, batch._floats_asked, served, batch._floats_served).wait()
        output = empty(batch._output_shape, torch.float32, routing.device)
        batch._split.combine(asked, output)
        return output

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        (anchor,) = ctx.saved_tensors
        batch: ShardedBatch = ctx.batch
        routing, ranks = batch._routing, batch._routing.ranks
        routing.agree(Header(BACKWARD, ctx.fingerprint(), batch._number))
        gradient = gradient if gradient.stride(1) == 1 else gradient.contiguous()
        asked, served = routing.buffers(sum(batch._floats_asked), sum(batch._floats_served))
        batch._split.spread(gradient, asked, 1 / ranks.count, routing.max_gradient)
        ranks.start_exchange(served, batch._floats_served, asked, batch._floats_asked).wait()
        _, capsule = ctx.local._backward(ctx.binding, ctx.bags, served, True, batch._wants_weights_gradient)
        of_weights = None
        if capsule is not None:
            routed = ranks.exchange(batch._indices_sent, from_dlpack(capsule), batch._indices_received)
            if ctx.needs_input_grad[1]:
                of_weights = torch.empty_like(batch._weights)
                batch._split.weights_gradient(routed, of_weights)
                # That of this rank's own loss, since DistributedDataParallel averages what made the weights.
                of_weights *= ranks.count
        # DistributedDataParallel waits for a gradient of every parameter.
        return torch.empty_like(anchor), of_weights, None, None, None
