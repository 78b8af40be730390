"""One call of a task: its sizes, inputs and weights, as the arguments of the derived contract give them.

The contract has one of two forms. In the first, the engine generates tensors. In the second, which has the argument
`values`, all tensors come from a seed, so that a witness of any size stays small.
"""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypedDict

import torch
from torch import Tensor

from kwitness.tasks.problem import Instance, Problem, Sizes
from kwitness.tasks.weights import Weights, constant_in, slots, weights_of

MOST_USUAL_CALLS = 3  # As in engine/check/task/contracts.h.


class Generated(TypedDict, total=False):
    """An input by its position, or a weight by its path."""

    input: int
    signed: bool
    weight: str


class Plan(TypedDict):
    """What description.py has learnt. Witnesses store it."""

    sites: dict[str, list[str]]  # Those that each dim sets.
    sample: dict[str, int]  # Small sizes at which the weights can be told apart.
    tensors: dict[str, Generated]  # By their names in the contract.
    constant: bool  # The Model's result is the same for every input.
    deep: bool  # As in deep_models.py.


@dataclass
class Call:
    instance: Instance
    model: torch.nn.Module
    inputs: list[Any]
    weights: Weights  # Those that are not the model's own.
    varying: list[int]  # The inputs in which any order of the values is as good.

    def give_weights(self) -> None:
        """Copies them into the Model."""
        with torch._C.DisableTorchFunction(), torch.no_grad():
            for path, table, key in slots(self.model):
                if path in self.weights:
                    table[key].copy_(self.weights[path])


def _varied(weight: Tensor, random: torch.Generator) -> Tensor:
    value = constant_in(weight)
    if value is None:
        return weight
    noise = torch.rand(weight.shape, generator=random).to(weight.dtype) - 0.5
    return value * (1 + noise) if value else noise


class Task:
    def __init__(self, problem: str, solution: str, plan: str) -> None:
        self.problem = Problem(problem, has_solution=os.path.samefile(problem, solution))
        self.plan: Plan = json.loads(plan or "{}")

    def instance(self, dims: Sizes, seed: int = 0) -> Instance:
        sites = {site: dims[dim] for dim, sites in self.plan["sites"].items() if dim in dims for site in sites}
        return self.problem.at(sites, seed)

    def call(self, dims: Sizes, arguments: Mapping[str, Any]) -> Call:
        seed = arguments.get("seed", 0)
        instance = self.instance(dims, seed)
        call = Call(instance, instance.build(), instance.inputs(), {}, [])
        generates = arguments.get("values") == "generated"
        own, random = weights_of(call.model) if generates else {}, torch.default_generator.manual_seed(seed + 2000)
        for name, tensor in self.plan["tensors"].items():
            if "weight" in tensor:
                if name in arguments or generates:
                    path = tensor["weight"]
                    call.weights[path] = _varied(own[path], random) if generates else arguments[name]
                continue
            position = tensor["input"]
            call.varying.append(position)
            if name in arguments:
                call.inputs[position] = arguments[name]
            elif generates and tensor["signed"]:
                x = call.inputs[position]
                reach = 2 * float(x.flatten()[:1024].abs().max())
                x.uniform_(-reach, reach)
        return call
