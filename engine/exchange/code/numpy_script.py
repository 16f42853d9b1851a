"""The NumPy script: the same instructions that the engine runs, forward and back, written out to be read."""

import re

from engine.exchange.code import frame, words
from engine.exchange.code.expressions import Algebra, Code, literal
from engine.exchange.code.numpy_steps import Book, Steps
from engine.exchange.code.training import Loop, learning_rate, ridge, scaled_data, training_loop
from engine.exchange.code.words import function, indented
from engine.exchange.design import Design
from engine.program.lowering import Lowering
from engine.program.optimizers import ADAM_DECAYS, OPTIMIZERS
from engine.training.fitting import linear_layer

_OWN = ("forward", "forward_and_backward", "score", "update", "load_weights")
_QUIET = """\
# A sigmoid's exp may overflow to the right answer, and np.where also works out the side that it leaves.
np.seterr(over="ignore", divide="ignore", invalid="ignore")"""


def numpy_script(design: Design, name: str) -> frame.Script:
    book = Book(design, [*frame.RESERVED, *frame.parts("numpy"), *_OWN])
    passes = [_forward(book), _forward_and_backward(book)]
    load = ["return {name: array.astype(float) for name, array in np.load(WEIGHTS).items()}"]
    predict = [f"return {frame.in_user_units(design, 'forward(weights, scale_inputs(x))')}"]
    using = [function("load_weights()", load), function("predict(weights, x)", predict, frame.meaning(design))]
    if frame.trains(design):
        using += _solve(book) if design.analysis.training.optimizer == "normal_equations" else _descend(book)
    parts = frame.needed_parts("numpy", *passes, *using, *book.windows.values())
    windows = [*parts[:1], "\n".join(book.windows.values())] if book.windows else []
    quiet = [_QUIET] * any(re.search(r"1 \+ np\.exp|np\.where\(.* / ", block) for block in passes)
    blocks = [*quiet, *windows, *passes, *frame.scaling(design), *using, *parts[bool(windows) :]]
    imports = ["import numpy as np"] + ["from numpy.lib.stride_tricks import sliding_window_view"] * bool(windows)
    text = frame.assembled(design, "NumPy", name, imports, [*blocks, *frame.main(design, "weights", "load_weights()")])
    return frame.Script(text, {book.weight_name(slot): slot for slot in design.analysis.arrays}, book.constants)


def _body(steps: Steps, *ending: str) -> list[str]:
    lines = [*steps.lines, "", *ending]
    uses_n = any(re.search(r"\bn\b", line) for line in lines[1:] if not line.startswith("#"))
    return lines if uses_n else lines[2:]


def _forward(book: Book) -> str:
    lowering = Lowering(book.design.analysis, training=False)
    prediction = lowering.values[book.design.readout.prediction]
    steps = Steps(book, lowering, [prediction])
    return function("forward(weights, x)", _body(steps, f"return {steps.read(prediction)}"), "Prediction mode.")


def _forward_and_backward(book: Book) -> str:
    analysis = book.design.analysis
    lowering = Lowering(analysis, training=True, single_row=analysis.training.batch_size == 1)
    objective = lowering.objective()
    lowering.backward()
    wanted = [value for slot, value in lowering.weight_gradients.items() if analysis.arrays[slot].trains]
    if not analysis.losses and book.design.x in lowering.gradients:
        wanted.append(lowering.gradients[book.design.x])
    steps = Steps(book, lowering, [objective, *wanted])
    ending = [f'grads["x"] = {steps.read(wanted[-1])}'] if wanted and wanted[-1].batched else []
    what = "loss" if analysis.losses else "sum of the outputs"
    return function(
        f"forward_and_backward(weights, {frame.arguments(book.design)}, rng=np.random)",
        ["grads = {}", *_body(steps, *ending, f"return {steps.read(objective)}, grads")],
        f"Training mode: the {what} on a batch of scaled rows, and its gradient for each weight.",
    )


def _update(design: Design) -> str:
    training = design.analysis.training
    optimizer = OPTIMIZERS[training.optimizer]
    rule, lines = optimizer.rule, []
    if training.optimizer == "adam":
        lines += [
            "# Both averages start at zero, which these two factors make up for.",
            f"rate = rate / (1 - {ADAM_DECAYS[0]} ** step)",
            f"unbias = 1 / math.sqrt(1 - {ADAM_DECAYS[1]} ** step)",
        ]
    known = [literal(training.momentum) if name == "momentum" else Code(name) for name in rule.parameters]
    algebra, memories = Algebra("np"), dict(zip(rule.results[1:], optimizer.memories, strict=True))
    for step in rule.steps:
        operands = [step.number] if step.op == "number" else [known[place] for place in step.operands]
        code = algebra[step.op](*operands)
        if memory := memories.get(len(known)):
            lines.append(f"{memory} = {code.text}")
        known.append(Code(memory) if memory else code)
    lines.append(f"return {', '.join(known[place].text for place in rule.results)}")
    parameters = ["weight", "gradient", "rate", "step", *(f"{name}=0" for name in optimizer.memories)]
    summary = f"One step of {training.optimizer}: the new weight{' and what it remembers' * bool(memories)}."
    return function(f"update({', '.join(parameters)})", lines, summary)


def _descend(book: Book) -> list[str]:
    design = book.design
    training, names = design.analysis.training, frame.arguments(design)
    remembers = bool(OPTIMIZERS[training.optimizer].memories)
    setup = [f"rng, step = np.random.default_rng({training.seed}), 0", *["memories = {}"] * remembers]
    setup += [f"rate = {words.number(training.learning_rate)}"] * (training.schedule == "constant")
    batch = ", ".join(f"{name}[rows]" for name in names.split(", "))
    change = ["weights[name] = update(weights[name], gradient, rate, step)"]
    if remembers:
        change = [
            "weights[name], *memories[name] = update(weights[name], gradient, rate, step, *memories.get(name, ()))"
        ]
    step = [f"loss, grads = forward_and_backward(weights, {batch}, rng)", "step += 1"]
    step += ["for name, gradient in grads.items():", *indented(change)]
    loop = Loop(
        "weights", setup, "rng.permutation(len(x))", step, "score(weights, {})", "dict(weights)", "weights.update(best)"
    )
    functions = [_update(design), *learning_rate(design), training_loop(design, loop)]
    if training.patience:
        lowering = Lowering(design.analysis, training=False)
        losses = [lowering.values[key, "loss"] for key in design.analysis.losses]
        steps = Steps(book, lowering, losses)
        body = _body(steps, f"return {' + '.join(map(steps.read, losses))}")
        functions.append(function(f"score(weights, {names})", body, "The loss in prediction mode, without penalties."))
    return functions


def _solve(book: Book) -> list[str]:
    analysis = book.design.analysis
    key, lowering = linear_layer(analysis), Lowering(analysis, training=False)
    ends = [lowering.values[end] for end in (analysis.sources[key][0], analysis.sources[analysis.losses[0]][1])]
    steps = Steps(book, lowering, ends)
    weight, bias = (f'weights["{book.weight_name((key, name))}"]' for name in ("weight", "bias"))
    inputs, targets = map(steps.read, ends)
    targets += "[:, 1:]" * (ends[1].size != analysis.signals[key, "out"].size)
    use_bias = "bias" in analysis.weights[key]
    call = f"least_squares({inputs}, {targets}, {ridge(book.design, key)}, {use_bias})"
    body = [scaled_data(book.design), *_body(steps, f"{weight}, {bias if use_bias else '_'} = {call}")]
    return [function("train(weights, data)", body, "Solves the normal equations.")]
