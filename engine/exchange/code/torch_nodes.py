"""Each node as PyTorch would spell it."""

from dataclasses import dataclass

from engine.exchange.code import words
from engine.exchange.code.expressions import Algebra, Code, literal
from engine.exchange.code.words import number, size
from engine.exchange.design import Design, margins
from engine.ir.formula import Formula
from engine.ir.schema import Shape
from engine.nodes import augment, batch_norm, dropout, ends, features, joining, layers, neighbors, pooling, reshaping
from engine.nodes.base import NodeType, Site
from engine.nodes.class_losses import CrossEntropy, HingeLoss
from engine.nodes.elementwise import Elementwise
from engine.nodes.loss import Loss, ResidualLoss
from engine.nodes.scores import LEAST_VOTE
from engine.nodes.softmax import Softmax

_FUNCTIONS = {
    "relu": "F.relu({x})",
    "sigmoid": "torch.sigmoid({x})",
    "gelu": "F.gelu({x})",
    "leaky_relu": "F.leaky_relu({x}, {slope})",
    "squared_loss": '0.5 * F.mse_loss({prediction}, {target}, reduction="sum")',
    "absolute_loss": 'F.l1_loss({prediction}, {target}, reduction="sum")',
    "huber_loss": 'F.huber_loss({prediction}, {target}, reduction="sum", delta={delta})',
}
"""Any other element-wise node or residual loss is written out from its formula."""


@dataclass(frozen=True)
class Spelling:
    call: str
    """The node's output."""
    module: str = ""
    """What the constructor keeps under the node's name."""


def _keywords(**values: tuple[object, object]) -> str:
    """Each is a value and PyTorch's default for it."""
    return "".join(f", {name}={value}" for name, (value, default) in values.items() if str(value) != str(default))


def _from_formula(node: NodeType, formula: Formula, **wires: str) -> str:
    settings = node.written()
    operands = (Code(wires[name]) if name in wires else literal(settings[name]) for name in formula.parameters)
    code = formula.evaluate(Algebra("torch"), *operands)[0]
    return code.text if code.number is None else f"torch.full_like({next(iter(wires.values()))}, {code.text})"


def spell(design: Design, key: str, name: str, inputs: list[str]) -> Spelling:
    node, site, shape = design.analysis.types[key], design.analysis.sites[key], design.shape((key, "out"))
    x = next(iter(inputs), "")
    own = f"self.{name}({x})"
    match node:
        case layers.Affine():
            module = f"nn.Linear({site.inputs[0].size}, {shape[0]}{_keywords(bias=(node.use_bias, True))})"
            return Spelling(own if len(site.shape) == 1 else f"self.{name}({x}.flatten(1))", module)
        case layers.Conv():
            return _conv(node, site, shape, name, x)
        case pooling.Pool():
            return Spelling(_pool(node, site, shape, x))
        case pooling.Upsample():
            return Spelling(f"F.interpolate({x}, size={shape[1:]})")
        case batch_norm.BatchNorm():
            options = _keywords(eps=(node.epsilon, 1e-5), momentum=(node.momentum, 0.1))
            return Spelling(own, f"nn.BatchNorm{1 if len(shape) == 1 else 2}d({shape[0]}{options})")
        case dropout.Dropout():
            lecture = f" * {number(1 - node.rate)}" * (node.rescale == "prediction")
            return Spelling(own + lecture, f"nn.Dropout({number(node.rate)})")
        case Softmax():
            return Spelling(f"{x}.softmax(1)")
        case Elementwise() if node.kind in _FUNCTIONS:
            return Spelling(_FUNCTIONS[node.kind].format(x=x, **node.written()))
        case Elementwise():
            return Spelling(_from_formula(node, node.function, x=x))
        case joining.Add() | joining.Multiply():
            return Spelling((" + " if node.kind == "add" else " * ").join(inputs))
        case joining.Concat():
            return Spelling(f"torch.cat([{', '.join(inputs)}], 1)")
        case reshaping.Rearrange():
            return Spelling(f"{x}.flatten(1)" if len(shape) == 1 else f"{x}.reshape{(-1, *shape)}")
        case features.Select():
            return Spelling(f"{x}[:, {node.places(site)}]")
        case features.Polynomial() if node.interactions and site.shape[0] > 1:
            return Spelling(f"products({x}, {node.degree})")
        case features.Polynomial():
            return Spelling(f"torch.cat([{x} ** power for power in range(1, {node.degree + 1})], 1)")
        case augment.Augment():
            options = "".join(f", {name}={value}" for name, value in node.written().items() if value and name != "crop")
            return Spelling(own, f"Augment({shape[1:]}{options})")
        case ends.Parameter():
            return Spelling(f"self.{name}.expand(len(x){', -1' * len(shape)})", f"nn.Parameter(torch.zeros({shape}))")
        case neighbors.NearestNeighbors():
            shapes = ", ".join(str(weight.shape) for weight in design.analysis.weights[key].values())
            return Spelling(own, f"NearestNeighbors({node.k}, {shapes})")
    raise design.refusal(key, "PyTorch")


def _conv(node: layers.Conv, site: Site, shape: Shape, name: str, x: str) -> Spelling:
    window = node.window(site)
    (top, bottom), (left, right) = margins(window, site.shape, shape)
    even = (top, left) == (bottom, right)
    options = _keywords(
        stride=(size(window.stride), 1),
        padding=(size((top, left)) if even else 0, 0),
        dilation=(size(window.dilation), 1),
        groups=(node.groups, 1),
        bias=(node.use_bias, True),
    )
    padded = x if even else f"F.pad({x}, {(left, right, top, bottom)})"
    return Spelling(f"self.{name}({padded})", f"nn.Conv2d({site.shape[0]}, {shape[0]}, {size(window.size)}{options})")


def _pool(node: pooling.Pool, site: Site, shape: Shape, x: str) -> str:
    if node.whole and node.mode != "l2":
        return f"F.adaptive_{'max' if node.mode == 'max' else 'avg'}_pool2d({x}, 1)"
    window = node.window(site)
    (top, bottom), (left, right) = margins(window, site.shape, shape)
    sides = (left, right, top, bottom)
    sliding = size(window.size) + f", {size(window.stride)}" * (window.stride != window.size)
    if node.mode == "l2":
        return f"l2_pool({f'F.pad({x}, {sides})' if any(sides) else x}, {sliding})"
    # PyTorch pads both sides alike, and by at most half the window.
    if (top, left) == (bottom, right) and 2 * top <= window.size[0] and 2 * left <= window.size[1]:
        options = _keywords(
            padding=(size((top, left)), 0), count_include_pad=(node.mode == "max" or not any(sides), True)
        )
        return f"F.{'max' if node.mode == 'max' else 'avg'}_pool2d({x}, {sliding}{options})"
    if node.mode == "max":
        return f"F.max_pool2d(F.pad({x}, {sides}, value=-math.inf), {sliding})"
    return f"padded_average({x}, {sides}, {sliding})"


def loss_inputs(design: Design, key: str) -> tuple[tuple[str, str], ...]:
    """A loss's wires, where a cross-entropy reaches past a sigmoid or softmax to its scores."""
    node, (prediction, target) = design.analysis.types[key], design.inputs(key)
    squash = design.analysis.signals[prediction].squash
    if isinstance(node, CrossEntropy) and squash in ("sigmoid", node.link):
        prediction = design.inputs(prediction[0])[0]
    return prediction, target


def spell_loss(design: Design, key: str, prediction: str, target: str) -> str:
    node, site = design.analysis.types[key], design.analysis.sites[key]
    assert isinstance(node, Loss)
    given, wanted = site.inputs
    classes = target
    if given.shape != wanted.shape or (isinstance(node, HingeLoss) and len(given.shape) > 1):
        prediction += ".flatten(1)" * (len(given.shape) > 1)
        target += "[:, 1:]" if given.size != wanted.size else ".flatten(1)" * (len(wanted.shape) > 1)
    averaged = False
    if isinstance(node, CrossEntropy):
        # F.cross_entropy's own mean would also be over an image's pixels.
        averaged = node.link == "softmax" and node.reduction == "mean" and len(wanted.shape) == 1
        total = _cross_entropy(node, site, prediction, target, classes, "" if averaged else ', reduction="sum"')
    elif isinstance(node, HingeLoss) and wanted.classes and given.size > 1:
        options = f'margin={number(node.margin)}, reduction="sum"'
        total = f"{given.size} * F.multi_margin_loss({prediction}, {target}.argmax(1), {options})"
    elif isinstance(node, HingeLoss):
        total = f"F.relu({number(node.margin)} - torch.where({target} > 0.5, {prediction}, -{prediction})).sum()"
    elif node.kind in _FUNCTIONS:
        total = _FUNCTIONS[node.kind].format(prediction=prediction, target=target, **node.written())
    elif isinstance(node, ResidualLoss):
        total = f"({_from_formula(node, node.function, prediction=prediction, target=target)}).sum()"
    else:
        raise design.refusal(key, "PyTorch")
    total += " / len(x)" * (node.reduction == "mean" and not averaged)
    return total if node.factor == 1 else f"{number(node.factor)} * {total}"


def _cross_entropy(node: CrossEntropy, site: Site, prediction: str, target: str, classes: str, options: str) -> str:
    squash, weights = site.inputs[0].squash, node.class_weights(site)
    by_class = "" if weights is None else f"{classes}.new_tensor({words.numbers(weights)})"
    if node.link == "softmax":
        scores = {"sigmoid": f"F.logsigmoid({prediction})", "votes": f"{prediction}.clamp(min={LEAST_VOTE}).log()"}
        return (
            f"F.cross_entropy({scores.get(squash or '', prediction)}, {target}{by_class and ', '}{by_class}{options})"
        )
    options = (by_class and f", ({classes} @ {by_class})[:, None]") + options
    if squash == "softmax":
        return f"F.binary_cross_entropy({prediction}, {target}{options})"
    scores = {"votes": f"{prediction}.double().logit({LEAST_VOTE}).to({prediction})"}
    return f"F.binary_cross_entropy_with_logits({scores.get(squash or '', prediction)}, {target}{options})"
