#!/usr/bin/env python3
"""Write random allocation cases for `scripts/lab/record-dra`, one JSON object a line.

    scripts/generate/claims.py --seed 1 --count 500 >cases.jsonl

The cases stay clear of what makes Kubernetes 1.34 a poor judge: searches that time out, errors or
subrequests across several pools (whose order is random), and the bugs listed in docs/claims.md.
"""

import argparse
import json
import random
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Case = tuple[list[Json], Json]

GPU = "gpu.example.com"
NIC = "nic.example.com"
ATTRIBUTES = f'device.attributes["{GPU}"]'
MODELS = {"l4": "23034Mi", "a100": "80Gi", "h100": "81559Mi", "h200": "143771Mi"}
TAINT_KEYS = ["example.com/health", "drain"]
EFFECTS = ["NoSchedule", "NoExecute"]

NAMES = ["a", "0", "a-b", "-a", "a-", "A", "a_b", "a.b", "a/b", "", "é", "a" * 63, "a" * 64]
CLASSES = ["", "Any", "any.", ".any", "a..b", "a_b", "a" * 254]
DRIVERS = [GPU, "GPU.Example.com", "", "a_b", "a" * 63, "a" * 64, "a.", "a b"]
QUALIFIED = [
    *(f"{GPU}/{name}" for name in ["model", "_x", "0x", "a-b", "", "x" * 32, "x" * 33, "a/b"]),
    *(f"{domain}/model" for domain in DRIVERS),
    "model",
    "",
]
LABELS = ["", "a", "A_b.c", "-a", "a/b", "a/b/c", "A/b", "/a", "a b", "a" * 63, "a" * 64]
PARAMETERS: list[Any] = [{}, {"a": [1]}, [], "text", 1, None, *({"a": "x" * n} for n in (10231, 10233))]


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def gpus(self, fewest: int = 1, most: int = 6) -> list[Json]:
        models = self.random.sample(list(MODELS), self.random.randint(1, 3))
        return [self.gpu(index, self.random.choice(models)) for index in range(self.random.randint(fewest, most))]

    def gpu(self, index: int, model: str) -> Json:
        attributes: Json = {"model": {"string": model}, "index": {"int": index}}
        if self.chance(0.9):
            numa = self.random.randint(0, 1)
            name = self.random.choice(["numa", "numa", f"{GPU}/numa"])
            attributes[name] = {"int": numa} if self.chance(0.9) else {"string": str(numa)}
        if self.chance(0.9):
            attributes["example.com/root"] = {"version": self.random.choice(["1.0.0", "1.0.0+a", "2.0.0"])}
        if self.chance(0.75):
            attributes["fast"] = {"bool": self.chance(0.7)}
        capacity = {"memory": {"value": MODELS[model]}}
        return {"driver": GPU, "name": f"gpu-{index}", "attributes": attributes, "capacity": capacity}

    def expression(self, risky: bool) -> str:
        if risky and self.chance(0.4):
            return f"{ATTRIBUTES}.fast"
        memory = self.random.choice(["20Gi", "70Gi", "80Gi"])
        return self.random.choice(
            [
                f'{ATTRIBUTES}.model != "{self.random.choice(list(MODELS))}"',
                f"{ATTRIBUTES}.model in {json.dumps(self.random.sample(list(MODELS), 3))}",
                f"{ATTRIBUTES}.index in {self.random.sample(range(6), 3)}",
                f"{ATTRIBUTES}.index < {self.random.randint(1, 4)}",
                f"has({ATTRIBUTES}.fast) && {ATTRIBUTES}.fast",
                f'device.capacity["{GPU}"].memory.compareTo(quantity("{memory}")) >= 0',
            ]
        )

    def demand(self, risky: bool = False, all_chance: float = 0.0) -> Json:
        expressions = [self.expression(risky) for _ in range(self.random.choice([0, 1, 1, 1, 2]))]
        demand: Json = {"deviceClassName": "any", "selectors": selectors(*expressions)}
        if self.chance(all_chance):
            return demand | {"allocationMode": "All"}
        return demand | {"count": self.random.choice([1, 1, 1, 2, 2, 3])}

    def requests(self, risky: bool = False, all_chance: float = 0.0, fallback_chance: float = 0.0) -> list[Json]:
        requests: list[Json] = []
        for index in range(self.random.choice([1, 2, 2, 3, 3])):
            if self.chance(fallback_chance):
                # Kubernetes 1.34 mishandles `All` in any subrequest but the first.
                later = [self.demand(risky) for _ in range(self.random.randint(1, 2))]
                requests.append(first_available(f"r{index}", [self.demand(risky, all_chance), *later]))
            else:
                requests.append({"name": f"r{index}", "exactly": self.demand(risky, all_chance)})
        return requests

    def constraints(self, requests: list[Json], field: str, attributes: list[str]) -> list[Json]:
        names = [request["name"] for request in requests]
        names += [f"{r['name']}/{s['name']}" for r in requests for s in r.get("firstAvailable", [])]
        return [
            {
                "requests": self.random.sample(names, self.random.randint(0, min(2, len(names)))),
                field: self.random.choice(attributes),
            }
            for _ in range(self.random.randint(1, 2))
        ]

    def matching(self, requests: list[Json]) -> list[Json]:
        return self.constraints(requests, "matchAttribute", [f"{GPU}/numa", f"{GPU}/model", "example.com/root"])

    def competing(self) -> Case:
        return self.gpus(4), {"requests": self.requests()}

    def fallbacks(self) -> Case:
        return self.gpus(3), {"requests": self.requests(all_chance=0.2, fallback_chance=0.8)}

    def match_attribute(self) -> Case:
        requests = self.requests(all_chance=0.15, fallback_chance=0.4)
        return self.gpus(4), {"requests": requests, "constraints": self.matching(requests)}

    def errors(self) -> Case:
        requests = self.requests(risky=True, all_chance=0.1, fallback_chance=0.4)
        return self.gpus(2), {"requests": requests, "constraints": self.matching(requests) * self.chance(0.3)}

    def multi_driver(self) -> Case:
        roots = [{"example.com/root": {"version": self.random.choice(["1.0.0", "2.0.0"])}} for _ in range(3)]
        nics = [{"driver": NIC, "name": f"nic-{index}", "attributes": root} for index, root in enumerate(roots)]
        requests = self.requests()[:2]
        for request in requests:
            request["exactly"]["selectors"][:0] = selectors(f'device.driver == "{GPU}"')
        nic = {"deviceClassName": "any", "selectors": selectors(f'device.driver == "{NIC}"')}
        requests.append({"name": "nic", "exactly": nic | {"count": self.random.randint(1, 2)}})
        constraints = self.constraints(
            requests, "matchAttribute", ["example.com/root", f"{NIC}/numa"][: self.random.randint(1, 2)]
        )
        return self.gpus(3, 5) + nics, {"requests": requests, "constraints": constraints}

    def limits(self) -> Case:
        """Every request has devices enough, so only the limit of 32 or a late error stops the search."""
        devices = [self.gpu(index, "h100") for index in range(40)]
        requests = []
        for index in range(self.random.randint(1, 3)):
            counts = self.random.choices([1, 2, 12, 16, 17, 30, 31, 32, 33], k=self.random.randint(1, 3))
            late_error = selectors(f"{ATTRIBUTES}.index < {self.random.randint(28, 38)} || {ATTRIBUTES}.absent")
            demands = [
                {"deviceClassName": "any", "count": n, "selectors": late_error * self.chance(0.3)} for n in counts
            ]
            requests.append(first_available(f"r{index}", demands))
        return devices, {"requests": requests}

    def validation(self) -> Case:
        pick = self.random.choice
        demand: Json = {"deviceClassName": "any"}
        request: Json = {"name": "r", "exactly": demand} if self.chance(0.6) else first_available("r", [demand])
        demand = request.get("exactly") or request["firstAvailable"][0]
        claim: Json = {"requests": [request]}
        references = [pick(["r", "r", "r/s0", "s0", "r/", "r/s0/x", ""]) for _ in range(self.random.randint(0, 2))]
        opaque = {"driver": GPU, "parameters": {}}
        changes: list[tuple[Json, Json]] = [
            (request, {"name": pick(NAMES)}),
            (request, {pick(["exactly", "firstAvailable"]): None}),
            (request, {"firstAvailable": [{"name": pick(NAMES), "deviceClassName": "any"}] * pick([0, 1, 2])}),
            (claim, {"requests": [first_available("r", [{"deviceClassName": "any"}] * pick([8, 9]))]}),
            (demand, {"deviceClassName": pick(CLASSES)}),
            (demand, {"allocationMode": pick(["", "All", "all", "ExactCount"]), "count": pick([-1, 0, 1, 2**62])}),
            (demand, {"selectors": pick([[{}], [{"cel": {}}], selectors("true") * 32, selectors("true") * 33])}),
            (demand, {"tolerations": [{"operator": "Exists"}] * pick([16, 17])}),
            (demand, {"tolerations": [{"key": pick(LABELS), "value": pick(["", "a", *LABELS])}]}),
            (demand, {"tolerations": [{"operator": pick(["", "Exists", "In"]), "value": pick(["", "a"])}]}),
            (demand, {"tolerations": [{"key": "a", "effect": pick([*EFFECTS, "None", "PreferNoSchedule"])}]}),
            (claim, {"constraints": [{"matchAttribute": pick(QUALIFIED)}]}),
            (claim, {"constraints": [{"matchAttribute": f"{GPU}/model", "requests": references}]}),
            (claim, {"constraints": [{"matchAttribute": f"{GPU}/model"}] * pick([32, 33])}),
            (claim, {"config": [{"opaque": opaque, "requests": references}] * pick([1, 32, 33])}),
            (claim, {"config": [{"opaque": opaque | {"driver": pick(DRIVERS)}}]}),
            (claim, {"config": [pick([{}, *({"opaque": opaque | {"parameters": value}} for value in PARAMETERS)])]}),
        ]
        target, fields = pick(changes)
        target.update(fields)
        return self.gpus(1, 2), claim

    def taints(self) -> Case:
        pick = self.random.choice
        devices = self.gpus(2)
        for device in devices:
            keys = self.random.sample(TAINT_KEYS, pick([0, 0, 1, 1, 2]))
            device["taints"] = [{"key": key, "value": pick(["", "bad"]), "effect": pick(EFFECTS)} for key in keys]
        requests = self.requests(risky=self.chance(0.2), all_chance=0.2, fallback_chance=0.3)
        for demand in demands_of(requests):
            demand["tolerations"] = [
                {"key": pick(["", *TAINT_KEYS]), "effect": pick(["", "", *EFFECTS])}
                | pick([{"operator": "Exists"}, {"operator": "Equal", "value": "bad"}, {}])
                for _ in range(self.random.randint(0, 2))
            ]
        return devices, {"requests": requests, "constraints": self.matching(requests) * self.chance(0.3)}

    def distinct_attribute(self) -> Case:
        """Kubernetes 1.34 never finds two values equal, so here none are; some devices lack the attribute."""
        devices = self.gpus(3)
        for index, device in enumerate(devices):
            if self.chance(0.75):
                device["attributes"]["slot"] = self.random.choice([{"int": index}, {"string": str(index)}])
        requests = self.requests(all_chance=0.1, fallback_chance=0.3)
        constraints = self.constraints(requests, "distinctAttribute", [f"{GPU}/slot", f"{GPU}/slot", "slot"])
        if self.chance(0.15):
            constraints[0]["matchAttribute"] = f"{GPU}/model"
        return devices, {"requests": requests, "constraints": constraints}

    def capacity(self) -> Case:
        """Kubernetes 1.34 also checks a request's n-th device against the slice's n-th, so roomy decoys come first."""
        pick = self.random.choice
        roomy = {"memory": {"value": "1Pi"}, "cores": {"value": "1M"}}
        devices: list[Json] = [{"driver": GPU, "name": f"decoy-{index}", "capacity": roomy} for index in range(3)]
        for index in range(self.random.randint(1, 3)):
            device = self.gpu(index, "a100") | {"allowMultipleAllocations": self.chance(0.8)}
            cores: Json = {"value": "8", "requestPolicy": {"default": "1", "validRange": {"min": "1", "step": "2"}}}
            if self.chance(0.5):
                device["capacity"]["cores"] = cores if device["allowMultipleAllocations"] else {"value": "8"}
            if device["allowMultipleAllocations"] and self.chance(0.6):
                rules: list[Json] = [
                    {"validValues": ["10Gi", "20Gi", "40Gi"]},
                    {"validRange": {"min": "10Gi"}},
                    {"validRange": {"min": "10Gi", "max": "60Gi", "step": "10Gi"}},
                ]
                device["capacity"]["memory"]["requestPolicy"] = {"default": "20Gi"} | pick(rules)
            devices.append(device)
        # That is the only check on what earlier requests have left to `All`, so only the first may be one.
        requests = self.requests(all_chance=0.2, fallback_chance=0.3)[:1] + self.requests(fallback_chance=0.3)[1:]
        for demand in demands_of(requests):
            demand["selectors"] = selectors(f"has({ATTRIBUTES}.model)")
            wanted = (
                {"memory": pick(["0", "1Gi", "20Gi", "21Gi", "40Gi", "41G", "61Gi", "81Gi"])}
                if self.chance(0.8)
                else {}
            )
            wanted |= {"cores": pick(["500m", "2", "3500m", "8"])} if self.chance(0.2) else {}
            wanted |= {pick([f"{GPU}/memory", "not valid"]): "1"} if self.chance(0.05) else {}
            demand["capacity"] = {"requests": wanted}
        return devices, {"requests": requests}


def selectors(*expressions: str) -> list[Json]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def first_available(name: str, demands: list[Json]) -> Json:
    return {"name": name, "firstAvailable": [{"name": f"s{index}"} | demand for index, demand in enumerate(demands)]}


def demands_of(requests: list[Json]) -> list[Json]:
    return [demand for request in requests for demand in request.get("firstAvailable") or [request["exactly"]]]


# Each group with its weight and the feature gates that it needs.
GROUPS: dict[Callable[[Generator], Case], tuple[int, list[str]]] = {
    Generator.competing: (1, []),
    Generator.fallbacks: (2, []),
    Generator.match_attribute: (3, []),
    Generator.errors: (3, []),
    Generator.multi_driver: (1, []),
    Generator.limits: (1, []),
    Generator.validation: (4, []),
    Generator.taints: (2, ["DRADeviceTaints"]),
    Generator.distinct_attribute: (1, ["DRAConsumableCapacity"]),
    Generator.capacity: (3, ["DRAConsumableCapacity"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--count", type=int, default=500)
    args = parser.parse_args()
    generator = Generator(args.seed)
    makers = generator.random.choices(list(GROUPS), [weight for weight, _ in GROUPS.values()], k=args.count)
    for index, make in enumerate(makers):
        devices, claim = make(generator)
        group = make.__name__.replace("_", "-")
        case = {"id": f"{group}-{args.seed}-{index}", "group": group, "featureGates": GROUPS[make][1]}
        print(json.dumps(case | {"devices": devices, "claim": claim}, separators=(",", ":")))


if __name__ == "__main__":
    main()
