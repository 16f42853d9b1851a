"""The PyTorch script: a module named after the nodes, and a loop that trains it as Gradwire does."""

from engine.exchange.code import frame
from engine.exchange.code.torch_nodes import loss_inputs, spell, spell_loss
from engine.exchange.code.training import Loop, learning_rate, ridge, scaled_data, training_loop
from engine.exchange.code.words import Names, function, indented, number
from engine.exchange.design import Design
from engine.graph.document import End
from engine.nodes.batch_norm import BatchNorm
from engine.nodes.ends import Parameter
from engine.program.lowering import Slot, strengths
from engine.training.fitting import linear_layer

_MEMBERS = """
add_module apply bfloat16 buffers call_super_init children compile cpu cuda double dump_patches eval extra_repr float
forward get_buffer get_extra_state get_parameter get_submodule half ipu load_state_dict modules mtia named_buffers
named_children named_modules named_parameters parameters register_backward_hook register_buffer register_forward_hook
register_forward_pre_hook register_full_backward_hook register_full_backward_pre_hook
register_load_state_dict_post_hook register_load_state_dict_pre_hook register_module register_parameter
register_state_dict_post_hook register_state_dict_pre_hook set_extra_state set_submodule share_memory state_dict to
to_empty train training type xpu zero_grad
"""
MODULE_MEMBERS = frozenset(_MEMBERS.split())
_OWN = ("outputs", "objective", "penalty", "power", "load_model", "least_squares", "file", "allow_pickle")
_OPTIMIZERS = {
    "sgd": "SGD({})",
    "momentum": "SGD({}, momentum={})",
    "nesterov": "SGD({}, momentum={}, nesterov=True)",
    "rmsprop": "RMSprop({})",
    "adam": "Adam({})",
}


def torch_script(design: Design, name: str) -> frame.Script:
    module, training = Module(design), design.analysis.training
    wide = training.dtype.itemsize == 8
    load = [f"model = Net(){'.double()' * wide}", "with np.load(WEIGHTS) as saved:"]
    load += [
        "    model.load_state_dict({name: torch.from_numpy(saved[name]) for name in saved})",
        "return model.eval()",
    ]
    predict = [
        "with torch.no_grad():",
        f"    return {frame.in_user_units(design, 'model.eval()(scale_inputs(x)).numpy()')}",
    ]
    blocks = [
        module.source(),
        *frame.scaling(design, f"torch.tensor({{}}, dtype=torch.{training.dtype})"),
        function("load_model()", load),
        function("predict(model, x)", predict, frame.meaning(design)),
    ]
    if frame.trains(design):
        blocks += _solve(module) if training.optimizer == "normal_equations" else _descend(module)
    blocks = [*frame.needed_parts("torch", *blocks), *blocks, *frame.main(design, "model", "load_model()")]
    functional = ["import torch.nn.functional as F"] * any("F." in block for block in blocks)
    imports = ["import numpy as np", "import torch", *functional, "from torch import nn"]
    text = frame.assembled(design, "PyTorch", name, imports, blocks)
    return frame.Script(text, {module.weight_name(slot): slot for slot in design.analysis.arrays}, {})


class Module:
    def __init__(self, design: Design) -> None:
        self.design, self.analysis = design, design.analysis
        analysis, names = design.analysis, Names([*frame.RESERVED, *frame.parts("torch"), *MODULE_MEMBERS, *_OWN])
        self.names = {key: names.new(design.graph[key].id) for key in analysis.active}
        self.spellings = {
            key: spell(design, key, self.names[key], list(map(self.read, design.inputs(key))))
            for key in analysis.active
            if key not in (analysis.input, analysis.output, *analysis.losses)
        }
        self.penalties = [
            f"{number(strength)} * self.{self.weight_name(slot)}.{norm}().sum()"
            for slot in analysis.arrays
            for strength, norm in zip(strengths(analysis, slot), ("abs", "square"), strict=True)
            if strength
        ]

    def read(self, end: End) -> str:
        return end[1] if end[0] == self.analysis.input else self.names[end[0]]

    def weight_name(self, slot: Slot) -> str:
        return self.names[slot[0]] + ("" if isinstance(self.analysis.types[slot[0]], Parameter) else f".{slot[1]}")

    def _lines(self, keys: list[str]) -> list[str]:
        return [f"{self.names[key]} = {self.spellings[key].call}" for key in keys]

    def source(self) -> str:
        methods = [self._constructor(), *self._passes(), *self._fixed_statistics()]
        if self.penalties:
            terms = [self.penalties[0], *(f"+ {term}" for term in self.penalties[1:])]
            body = [f"return {terms[0]}"] if len(terms) == 1 else ["return (", *indented(terms), ")"]
            methods.append(function("penalty(self)", body))
        return "\n".join(["class Net(nn.Module):", *indented("\n\n".join(methods).split("\n"))])

    def _constructor(self) -> str:
        lines = ["super().__init__()"]
        for key, spelling in self.spellings.items():
            frozen = ".requires_grad_(False)" * getattr(self.analysis.types[key], "frozen", False)
            lines += [f"self.{self.names[key]} = {spelling.module}{frozen}"] * bool(spelling.module)
        return function("__init__(self)", lines)

    def _passes(self) -> list[str]:
        """`forward`, and `objective`, which goes on from whatever of its values the losses need."""
        design, analysis, prediction = self.design, self.analysis, self.design.readout.prediction
        outputs = [analysis.sources[key][0] if key == analysis.output else (key, "out") for key in analysis.ends]
        wanted = [end for key in analysis.losses for end in loss_inputs(design, key)] or outputs
        later = [key for key in design.upstream(wanted) if key not in design.predictors]
        read_later = [*wanted, *(end for key in later for end in design.inputs(key))]
        shared = list(dict.fromkeys(end for end in read_later if end[0] in design.predictors))
        if set(shared) <= {prediction}:
            methods = [
                function("forward(self, x)", [*self._lines(design.predictors), f"return {self.read(prediction)}"])
            ]
            fetch = [f"{self.read(prediction)} = self(x)"] * len(shared)
        else:
            returned = ", ".join(map(self.read, dict.fromkeys([prediction, *shared])))
            methods = [
                function("outputs(self, x)", [*self._lines(design.predictors), f"return {returned}"]),
                function("forward(self, x)", ["return self.outputs(x)[0]"]),
            ]
            fetch = [f"{returned} = self.outputs(x)"]
        terms = [spell_loss(design, key, *map(self.read, loss_inputs(design, key))) for key in analysis.losses]
        terms = terms or [f"{self.read(end)}.sum()" for end in outputs]
        ending = [f"return {' + '.join(terms)}"]
        if len(analysis.losses) > 1:
            names = [self.names[key] for key in analysis.losses]
            ending = [
                *(f"{name} = {term}" for name, term in zip(names, terms, strict=True)),
                f"return {' + '.join(names)}",
            ]
        summary = f"The {'loss' if analysis.losses else 'sum of the outputs'} on a batch of scaled rows."
        signature = f"objective(self, {frame.arguments(design)})"
        return [*methods, function(signature, [*fetch, *self._lines(later), *ending], summary)]

    def _fixed_statistics(self) -> list[str]:
        analysis, lines = self.analysis, []
        for key in self.spellings:
            node, shape = analysis.types[key], self.design.shape((key, "out"))
            alone = analysis.training.batch_size == 1 and shape[1:] in ((), (1, 1))
            if isinstance(node, BatchNorm) and (node.frozen or alone):
                lines.append(f"self.{self.names[key]}.eval()")
        body = ["super().train(mode)", *lines, "return self"]
        return [function("train(self, mode=True)", body, "These keep to their running statistics.")] * bool(lines)


def _descend(module: Module) -> list[str]:
    design, training = module.design, module.analysis.training
    optimizer = _OPTIMIZERS[training.optimizer].format(
        f"model.parameters(), lr={number(training.learning_rate)}", number(training.momentum)
    )
    batch = ", ".join(f"{name}[rows]" for name in frame.arguments(design).split(", "))
    step = ['optimizer.param_groups[0]["lr"] = rate'] * (training.schedule != "constant")
    step += [f"loss = model.train().objective({batch}){' + model.penalty()' * bool(module.penalties)}"]
    loop = Loop(
        "model",
        [f"torch.manual_seed({training.seed})", f"optimizer = torch.optim.{optimizer}"],
        "torch.randperm(len(x))",
        [*step, "optimizer.zero_grad()", "loss.backward()", "optimizer.step()"],
        "model.eval().objective({}).item()",
        "{name: array.clone() for name, array in model.state_dict().items()}",
        "model.load_state_dict(best)",
    )
    return [*learning_rate(design), training_loop(design, loop)]


def _solve(module: Module) -> list[str]:
    design, analysis = module.design, module.analysis
    key = linear_layer(analysis)
    target, layer = analysis.sources[analysis.losses[0]][1], f"model.{module.names[key]}"
    if target[0] != analysis.input:
        raise design.refusal(
            analysis.losses[0], "PyTorch", " with the normal equations, unless its target is the input's"
        )
    targets = target[1] + "[:, 1:]" * (analysis.signals[target].size != analysis.signals[key, "out"].size)
    use_bias = "bias" in analysis.weights[key]
    body = [
        scaled_data(design),
        "inputs = []",
        f"with torch.no_grad(), {layer}.register_forward_pre_hook(lambda _, given: inputs.extend(given)):",
        f"    model.eval().objective({frame.arguments(design)})",
        f"weight, bias = least_squares(inputs[0].numpy(), {targets}.numpy(), {ridge(design, key)}, {use_bias})",
        *(f"{layer}.{name}.data = torch.from_numpy({name})" for name in analysis.weights[key]),
    ]
    return [frame.parts("numpy")["least_squares"], function("train(model, data)", body, "Solves the normal equations.")]
