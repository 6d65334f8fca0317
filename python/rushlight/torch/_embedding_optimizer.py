"""The settings and the state of a fused optimizer."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch

from rushlight import _native
from rushlight._errors import Error
from rushlight.torch._embedding_enums import EmbOptimType, WeightDecayMode
from rushlight.torch._embedding_memory import zeros
from rushlight.torch._embedding_module import Bags, Moments
from rushlight.torch._embedding_options import member_of

_MOMENT_KEYS = "first_moments", "second_moments"
_EITHER_DECAY = WeightDecayMode.L2, WeightDecayMode.DECOUPLE
_ADAM = ("exp_avg", "exp_avg_sq"), (WeightDecayMode.DECOUPLE,)

# In the order of rush_optimizer_kind: the names of the moments, and the modes that describe its decay.
_OPTIMIZERS: dict[EmbOptimType, tuple[tuple[str, ...], tuple[WeightDecayMode, ...]]] = {
    EmbOptimType.EXACT_SGD: ((), _EITHER_DECAY),
    EmbOptimType.EXACT_ADAGRAD: (("sum",), _EITHER_DECAY),
    EmbOptimType.EXACT_ROWWISE_ADAGRAD: (("sum",), _EITHER_DECAY),
    EmbOptimType.ADAM: _ADAM,
    EmbOptimType.PARTIAL_ROWWISE_ADAM: _ADAM,
    EmbOptimType.LAMB: _ADAM,
    EmbOptimType.PARTIAL_ROWWISE_LAMB: _ADAM,
    EmbOptimType.LARS_SGD: (("momentum_buffer",), (WeightDecayMode.L2,)),
}


def checked_step(step: int) -> int:
    if not 0 <= step < 2**63 - 1:
        raise Error(f"the step must be a count of updates, but is {step}")
    return step


def check_optimizer_kind(found: int, ours: int) -> None:
    if found != ours:
        names = dict(enumerate(known.name for known in _OPTIMIZERS))
        raise Error(
            f"the checkpoint's optimizer is {names.get(found, found)}, but the module's is {names[ours]}"
        )


class FusedOptimizer:
    """It is no nn.Module, so that torch.export does not find its tensors."""

    def __init__(self, optimizer: object, weight_decay_mode: object, **settings: float) -> None:
        self.type = member_of("optimizer", optimizer, _OPTIMIZERS)
        self.moment_names, modes = _OPTIMIZERS[self.type]
        decay = member_of("weight_decay_mode", weight_decay_mode, [WeightDecayMode.NONE, *modes])
        self.kind = list(_OPTIMIZERS).index(self.type)
        self.settings = settings | {"kind": self.kind, "decay": decay.value}
        self.step = 0
        self.seed = int(torch.randint(2**63 - 1, (), device="cpu"))
        self.states: list[list[torch.Tensor]] = []  # for each table, its moments
        self._turn = threading.Lock()  # gives concurrent updates a step each

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_turn"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _turn=threading.Lock())

    def allocate(self, shapes: Sequence[Sequence[int]], device: torch.device) -> None:
        ranks = [rank for rank in _native.optimizer_moments(self.kind) if rank]
        self.states = [[zeros(shape[:rank], torch.float32, device) for rank in ranks] for shape in shapes]

    def moments(self) -> list[Moments]:
        padded = ([*(moment.detach() for moment in state), None, None] for state in self.states)
        return [(state[0], state[1]) for state in padded]

    def update(
        self, handle: _native.Embeddings, bags: Bags, gradient: torch.Tensor, wants_weights_gradient: bool
    ) -> Any:
        with self._turn:
            capsule = handle.update(
                bags, gradient, wants_weights_gradient, step=self.step + 1, seed=self.seed, **self.settings
            )
            self.step += 1
        return capsule

    def check_settings(self) -> None:
        """Has the engine take a step on a table with no rows."""
        rows, offsets = (
            torch.empty(0, 1, dtype=torch.float32, device="cpu"),
            torch.zeros(1, dtype=torch.int64, device="cpu"),
        )
        moments = [
            rows.new_empty(rows.shape[:rank]) if rank else None
            for rank in _native.optimizer_moments(self.kind)
        ]
        handle = _native.create_embeddings(((rows, 0, 1, None, False, *moments),), (0,), 0, 0, 0)
        handle.update((offsets[:0], offsets, None, None), rows, False, step=1, seed=0, **self.settings)

    def convert(self, function: Callable[[torch.Tensor], torch.Tensor]) -> None:
        """Follows Module.to() and its kin to another device. The moments stay float32."""

        def converted(moment: torch.Tensor) -> torch.Tensor:
            bits = function(moment.view(torch.int32))  # only Module.type() casts integers
            if moment.is_meta:
                return zeros(moment.shape, torch.float32, bits.device)
            return bits.view(torch.float32) if bits.dtype == torch.int32 else moment.to(bits.device)

        self.states = [list(map(converted, state)) for state in self.states]

    def entries(self) -> dict[str, torch.Tensor]:
        numbers = {"optimizer_kind": self.kind, "optimizer_step": self.step, "rounding_seed": self.seed}
        entries = {name: torch.tensor(number, device="cpu") for name, number in numbers.items()}
        for table, state in enumerate(self.states):
            entries |= {f"{_MOMENT_KEYS[which]}.{table}": moment for which, moment in enumerate(state)}
        return entries

    def check_entries(self, entries: dict[str, torch.Tensor]) -> None:
        checked_step(int(entries.get("optimizer_step", 0)))
        check_optimizer_kind(int(entries.get("optimizer_kind", self.kind)), self.kind)

    def load_entries(self, entries: dict[str, torch.Tensor], assign: bool) -> None:
        self.step = int(entries.get("optimizer_step", self.step))
        self.seed = int(entries.get("rounding_seed", self.seed))
        for table, state in enumerate(self.states):
            for which, moment in enumerate(state):
                loaded = entries.get(f"{_MOMENT_KEYS[which]}.{table}", moment).detach()
                state[which] = loaded.float().contiguous() if assign else moment.copy_(loaded)
