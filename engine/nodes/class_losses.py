"""The losses for predicting classes."""

from typing import ClassVar, Literal

import numpy as np

from engine.errors import UserError
from engine.ir.arithmetic import linear, over, times
from engine.ir.builder import constant
from engine.ir.formula import Expr, at_least, formula, log, where
from engine.ir.schema import Shape
from engine.ir.values import Value
from engine.nodes.base import Emitter, Gradients, Lowered, Signal, Site, Squash
from engine.nodes.elementwise import sigmoid
from engine.nodes.loss import Loss
from engine.nodes.scores import scores_for, softplus
from engine.nodes.settings import Amount, setting, suggestion
from engine.nodes.softmax import exponentials


class CrossEntropy(Loss):
    reads_classes = True
    link: ClassVar[Literal["sigmoid", "softmax"]]

    class_weight: Literal["balanced"] | list[Amount] | dict[str, Amount] | None = setting(
        None, "How much each class's rows count: balanced, a list in class order, or weights by class name."
    )

    def class_weights(self, site: Site) -> np.ndarray | None:
        classes, written = site.inputs[1].classes, self.class_weight
        if written is None:
            return None
        if not classes:
            raise UserError('"class_weight" needs a target of classes, wired straight from the input.')
        if written == "balanced":
            counts = np.array(site.schema.class_counts or [1] * len(classes))
            return counts.sum() / (max(1, np.count_nonzero(counts)) * np.maximum(counts, 1))
        if isinstance(written, dict):
            for name in written.keys() - set(classes):
                raise UserError(f'"class_weight" names "{name}", which is no class.{suggestion(name, classes)}')
            return np.array([written.get(name, 1.0) for name in classes])
        if len(written) != len(classes):
            raise UserError(f'"class_weight" has {len(written)} weights for {len(classes)} classes.')
        return np.array(written)

    def signal(self, site: Site) -> Signal:
        self.class_weights(site)
        return super().signal(site)

    def terms(self, op: Emitter, site: Site, prediction: Value, target: Value) -> Lowered:
        scores, to_source = scores_for(op, self.link, prediction, site.inputs[0])
        # A row of classes stays a row, even when the prediction came as an image.
        shape = site.inputs[1].shape if target.size == site.inputs[1].size else (1,)
        flat_scores, flat_target = scores.view(shape), target.view(shape)
        terms, backward = self.entropy(op, flat_scores, flat_target)
        weight = self._row_weights(op, site, flat_target)

        def weighted_backward(dy: Value) -> Gradients:
            dy = op.map(times, dy, weight) if weight else dy
            if squash := site.inputs[0].squash:
                shown = self.by_probability(op, squash, dy, prediction.view(shape), flat_target)
                op.shown.append((prediction, shown.view(prediction.shape)))
            for value, gradient in backward(dy) if backward else ():
                if value is flat_target:
                    yield target, gradient.view(target.shape)
                elif to_source:
                    yield from to_source(gradient.view(scores.shape))

        return op.map(times, terms, weight) if weight else terms, weighted_backward

    def _row_weights(self, op: Emitter, site: Site, target: Value) -> Value | None:
        weights = self.class_weights(site)
        if weights is None:
            return None
        if target.size < len(weights):
            return op.map(linear, target, float(weights[1] - weights[0]), float(weights[0]))
        return op.across_channels("sum", op.map(times, target, constant(weights)))

    def entropy(self, op: Emitter, scores: Value, target: Value) -> Lowered:
        raise NotImplementedError

    def by_probability(self, op: Emitter, squash: Squash, dy: Value, probability: Value, target: Value) -> Value:
        """The gradient of probabilities that were wired in. It is shown, but training goes past it."""
        raise NotImplementedError


@formula
def logistic_error(score: Expr, target: Expr) -> Expr:
    return softplus(score) - score * target


@formula
def logistic_error_back(dy: Expr, score: Expr, target: Expr) -> Expr:
    return dy * (sigmoid(score) - target)


@formula
def logistic_error_by_target(dy: Expr, score: Expr) -> Expr:
    return -dy * score


@formula
def softmax_error_by_probability(dy: Expr, probability: Expr, target: Expr) -> Expr:
    return where(target > 0, -dy * target / probability, 0)


@formula
def logistic_error_by_probability(dy: Expr, probability: Expr, target: Expr) -> Expr:
    against = softmax_error_by_probability(dy, 1 - probability, 1 - target)
    return softmax_error_by_probability(dy, probability, target) - against


class LogisticLoss(CrossEntropy):
    """Binary cross-entropy of a score: for two classes, or for several yes-or-no labels at once."""

    kind = "logistic_loss"
    title = "Logistic loss"
    formula = r"L = -y \ln \sigma(s) - (1 - y) \ln (1 - \sigma(s))"
    synonyms = ("binary cross-entropy", "bce", "log loss", "logistic regression")
    link = "sigmoid"

    def fit(self, target: Signal) -> Shape:
        return (1,) if len(target.classes) == 2 else target.shape

    def entropy(self, op: Emitter, scores: Value, target: Value) -> Lowered:
        def backward(dy: Value) -> Gradients:
            yield scores, op.map(logistic_error_back, dy, scores, target)
            yield target, op.map(logistic_error_by_target, dy, scores)

        return op.map(logistic_error, scores, target), backward

    def by_probability(self, op: Emitter, squash: Squash, dy: Value, probability: Value, target: Value) -> Value:
        return op.map(logistic_error_by_probability, dy, probability, target)


@formula
def log_total(total: Expr) -> Expr:
    return log(total)


@formula
def softmax_error(share: Expr, score: Expr, top: Expr, log_total: Expr) -> Expr:
    return share * (top - score + log_total)


@formula
def softmax_error_back(dy: Expr, power: Expr, total: Expr, target: Expr, mass: Expr) -> Expr:
    return dy * (mass * power / total - target)


class SoftmaxLoss(CrossEntropy):
    """Cross-entropy of the softmax of the scores: the usual loss for choosing one class of several."""

    kind = "softmax_loss"
    title = "Softmax loss"
    formula = r"L = -\ln \frac{e^{s_y}}{\sum_j e^{s_j}}"
    synonyms = ("cross-entropy", "cross entropy", "negative log likelihood", "nll", "classification")
    one_unit_for_two = False
    link = "softmax"

    def entropy(self, op: Emitter, scores: Value, target: Value) -> Lowered:
        top, powers, total = exponentials(op, scores)
        logs = op.map(log_total, total)

        def backward(dy: Value) -> Gradients:
            mass = op.across_channels("sum", target)  # 1, unless the target is not one-hot.
            yield scores, op.map(softmax_error_back, dy, powers, total, target, mass)
            yield target, op.map(softmax_error, dy, scores, top, logs)

        return op.map(softmax_error, target, scores, top, logs), backward

    def by_probability(self, op: Emitter, squash: Squash, dy: Value, probability: Value, target: Value) -> Value:
        gradient = op.map(softmax_error_by_probability, dy, probability, target)
        if squash != "sigmoid":
            return gradient
        # Sigmoids are divided by their sum first, and each of them moves that sum.
        mass, total = (op.across_channels("sum", value) for value in (target, probability))
        return op.map(linear, dy, op.map(over, mass, total), gradient)


@formula
def binary_hinge(score: Expr, target: Expr, margin: Expr) -> Expr:
    return at_least(margin - where(target > 0.5, score, -score), 0)


@formula
def binary_hinge_back(dy: Expr, term: Expr, target: Expr) -> Expr:
    return where(term > 0, where(target > 0.5, -dy, dy), 0)


@formula
def class_hinge(score: Expr, right: Expr, target: Expr, margin: Expr) -> Expr:
    return (1 - target) * at_least(margin + score - right, 0)


@formula
def where_positive(dy: Expr, term: Expr) -> Expr:
    return where(term > 0, dy, 0)


@formula
def class_hinge_back(push: Expr, pushes: Expr, target: Expr) -> Expr:
    return push - target * pushes


class HingeLoss(Loss):
    """The support vector machine's loss: zero once the right class leads every other by the margin."""

    kind = "hinge_loss"
    title = "Hinge loss"
    formula = r"L = \sum_{j \ne y} \max(0, m + s_j - s_y)"
    synonyms = ("svm", "support vector machine", "margin")
    headline = ("margin",)
    reads_classes = True

    margin: Amount = setting(1.0, "How far the right class's score must lead.")

    def terms(self, op: Emitter, site: Site, prediction: Value, target: Value) -> Lowered:
        scores, target = prediction.view((prediction.size,)), target.view((target.size,))
        # Without classes, each output is a yes-or-no label of its own.
        binary = scores.size == 1 or not site.inputs[1].classes
        if binary:
            terms = op.map(binary_hinge, scores, target, self.margin)
        else:
            right = op.across_channels("sum", op.map(times, scores, target))
            terms = op.map(class_hinge, scores, right, target, self.margin)

        def backward(dy: Value) -> Gradients:
            if binary:
                gradient = op.map(binary_hinge_back, dy, terms, target)
            else:
                push = op.map(where_positive, dy, terms)
                gradient = op.map(class_hinge_back, push, op.across_channels("sum", push), target)
            yield prediction, gradient.view(prediction.shape)

        return terms, backward
