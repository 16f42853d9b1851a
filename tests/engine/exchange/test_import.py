"""ONNX models from elsewhere: the standard's own cases, the model zoo, PyTorch, and exporters' patterns."""

import numpy as np
import onnx
import pytest
from onnx import numpy_helper, parser

from engine.errors import UserError
from engine.exchange.onnx_in.model import convert, import_onnx
from tests.support.exports import assert_near, network_of, onnx_runtime

REFUSED = {
    **dict.fromkeys(["add", "gemm_default_matrix_bias"], "differs from row to row"),
    **dict.fromkeys(["averagepool_2d_dilations", "lppool_2d_dilations", "maxpool_2d_dilations"], "dilations"),
    **dict.fromkeys(["batchnorm_epsilon_training_mode", "batchnorm_example_training_mode"], "training_mode"),
    **dict.fromkeys(["gemm_all_attributes", "gemm_transposeA"], "transA"),
    **dict.fromkeys(["lppool_2d_default", "lppool_2d_pads", "lppool_2d_same_lower"], "p = "),
    "concat_": "axis = |differs from row to row",
    "maxpool_with_argmax": "further output",
    "softmax_axis_0": "axis = 0",
    **{f"flatten_{name}": "batch axis" for name in ("axis0", "axis2", "axis3")},
    **{f"flatten_negative_axis{axis}": "batch axis" for axis in (1, 2, 4)},
}
"""By a case's name or, for two families, its start. Every other case must match."""


def tensors(folder, side):
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in sorted(folder.glob(f"{side}_*.pb"))]


def predict(imported, x):
    network = network_of(imported.model)
    if network.encoder.pixels and network.encoder.pixels.channels_last:
        x = x.transpose(0, 3, 1, 2)
    return network.predict(x.reshape(len(x), *network.encoder.schema.x_shape))


def kinds(imported):
    return [node.type for node in imported.model.graph.nodes()][1:-1]


def test_every_case_of_the_standard_matches_or_is_refused_by_name(real_data):
    cases = sorted((real_data / "onnx" / "cases").glob("test_*"))
    assert len(cases) == 90
    for case in cases:
        model, name = onnx.load(case / "model.onnx"), case.name.removeprefix("test_")
        (x, *weights), wanted = (tensors(case / "test_data_set_0", side) for side in ("input", "output"))
        ports = model.graph.input[1:]
        model.graph.initializer.extend(numpy_helper.from_array(w, p.name) for w, p in zip(weights, ports, strict=True))
        family = next((start for start in ("concat_", "maxpool_with_argmax") if name.startswith(start)), name)
        if family in REFUSED:
            with pytest.raises(UserError, match=f"{model.graph.node[0].op_type} .*({REFUSED[family]})"):
                convert(model)
        else:
            found = predict(convert(model), x).reshape(wanted[0].shape)
            np.testing.assert_allclose(
                found, wanted[0], rtol=1e-3 if "last_window" in name else 1e-4, atol=1e-6, err_msg=name
            )


def test_the_zoos_mnist_net_reproduces_its_test_sets(real_data):
    folder = real_data / "onnx" / "models" / "zoo_mnist_8"
    imported = import_onnx(folder / "model.onnx")
    assert kinds(imported) == ["conv", "relu", "pool", "conv", "relu", "pool", "flatten", "affine"]
    assert imported.model.state.encoder.schema.classes == tuple("0123456789")
    for number in range(3):
        (x,), (wanted,) = (tensors(folder / f"test_data_set_{number}", side) for side in ("input", "output"))
        assert_near(predict(imported, x), wanted)


def test_the_sine_regressor_is_three_affine_layers(real_data):
    path, x = real_data / "onnx" / "models" / "tflite_sine_mlp" / "model.onnx", np.linspace(0, 6, 20)[:, None]
    imported = import_onnx(path)
    assert kinds(imported) == ["affine", "relu", "affine", "relu", "affine"]
    assert imported.model.graph.named("dense_2").settings == {"units": 16}
    assert_near(predict(imported, x), onnx_runtime(path, x))


def torch_nets():
    import torch
    from torch import nn

    class Block(nn.Module):
        def __init__(self, inputs, outputs, stride):
            super().__init__()
            self.conv1, self.bn1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
            self.conv2, self.bn2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False), nn.BatchNorm2d(outputs)
            self.skip = nn.Conv2d(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

        def forward(self, x):
            return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu())) + self.skip(x)).relu()

    class Viewed(nn.Module):
        def forward(self, x):
            return x.view(x.size(0), -1)

    class Gated(nn.Module):
        def forward(self, x):
            x = (x - torch.tensor([0.4, 0.5])[:, None, None]) / torch.tensor([0.2, 0.3])[:, None, None]
            return torch.cat([x * x.mean((2, 3), keepdim=True).sigmoid(), -x[:, :1]], 1)

    mlp = [nn.Flatten(), nn.Linear(12, 8), nn.BatchNorm1d(8), nn.GELU(), nn.Dropout(), nn.Linear(8, 5, bias=False)]
    lenet = [nn.Conv2d(1, 6, 5, padding=2), nn.Tanh(), nn.AvgPool2d(2), nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)]
    stem = [nn.Conv2d(3, 4, 7, 2, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    odd = [Gated(), nn.Conv2d(3, 4, 2, padding="same"), nn.ReLU6(), nn.Upsample(scale_factor=2), nn.AvgPool2d(3, 2, 1)]
    return {
        "mlp": ((3, 4), [*mlp, nn.LeakyReLU(0.2), nn.Linear(5, 3), nn.Softmax(1)]),
        "lenet": ((1, 28, 28), [*lenet, Viewed(), nn.Linear(400, 84), nn.ReLU(), nn.Linear(84, 10), nn.LogSoftmax(1)]),
        "resnet": (
            (3, 32, 32),
            [*stem, Block(4, 4, 1), Block(4, 8, 2), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 10)],
        ),
        "odd": ((2, 6, 5), [*odd, nn.ConstantPad2d((1, 0, 0, 2), 0), nn.MaxPool2d(2, ceil_mode=True)]),
        "sequence": ((2, 11), [nn.Conv1d(2, 3, 3, 2, 1), nn.BatchNorm1d(3), nn.SiLU(), nn.MaxPool1d(2), nn.Flatten()]),
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "exporter"),
    [
        *(
            (name, exporter)
            for name in ("mlp", "lenet", "resnet", "odd", "sequence")
            for exporter in ("old", "free batch")
        ),
        *((name, "dynamo") for name in ("mlp", "lenet", "resnet")),
    ],
)
def test_a_net_exported_from_pytorch(name, exporter, tmp_path):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    shape, layers = torch_nets()[name]
    net, x = torch.nn.Sequential(*layers), 3 * torch.randn(4, *shape)
    net(x)  # Moves the running statistics.
    options = {
        "old": {"dynamo": False, "opset_version": 9, "do_constant_folding": False},
        "free batch": {"dynamo": False, "opset_version": 17, "input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}},
        "dynamo": {"dynamo": True, "verbose": False},
    }[exporter]
    if exporter == "dynamo":
        pytest.importorskip("onnxscript")
    torch.onnx.export(net.eval(), (x[:1],), tmp_path / "net.onnx", **options)
    imported = import_onnx(tmp_path / "net.onnx")
    assert_near(predict(imported, x.numpy()), net(x).detach().numpy())
    if name == "lenet":
        assert kinds(imported)[:8] == ["conv", "tanh", "pool", "conv", "relu", "pool", "flatten", "affine"]


def written(shape, body, opset=17, **weights):
    model = parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}]> net (float[N,{shape}] x) => (y) {{{body}}}'
    )
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    rng = np.random.default_rng(0)
    for name, value in weights.items():
        array = rng.normal(size=value).astype(np.float32) if isinstance(value, tuple) else np.array(value)
        model.graph.initializer.append(
            numpy_helper.from_array(array.astype(np.float32) if array.dtype == float else array, name)
        )
    return model


KERAS = """a = Transpose<perm = [0, 3, 1, 2]>(x) b = Conv(a, w) c = Transpose<perm = [0, 2, 3, 1]>(b) d = Relu(c)
    e = Reshape(d, s) f = MatMul(e, m) y = Add(f, k)"""
PATTERNS = {
    "channels last": (written("6,5,3", KERAS, w=(2, 3, 3, 3), s=[-1, 24], m=(24, 4), k=(4,)), "conv relu affine"),
    "a product read twice": (written("3", "a = MatMul(x, m) b = Add(k, a) y = Mul(a, b)", m=(3, 3), k=(3,)), None),
    "a GELU halved first": (
        written(
            "3",
            "u = Add(x, k) a = Div(u, r) b = Erf(a) c = Add(b, i) d = Mul(u, k) y = Mul(d, c)",
            k=0.5,
            r=2**0.5,
            i=1.0,
        ),
        "scale gelu",
    ),
    "scalars merge": (written("3", "a = Sub(k, x) b = Div(a, k) y = Neg(b)", k=2.5), "scale"),
    "an old softmax": (written("2,3,2", "y = Softmax(x)", 11), "flatten softmax reshape"),
    "a softmax along a line": (written("2,3,4", "y = Softmax<axis = 3>(x)"), None),
    "halves swapped": (written("2,4,5", "a, b = Split<axis = 2>(x) y = Concat<axis = 3>(b, a)"), None),
    "a strided slice": (written("2,4,5", "y = Slice(x, s, e, a, t)", s=[-1], e=[-9], a=[3], t=[-2]), None),
    "a quotient and a cube": (written("3", "a = Exp(x) b = Div(x, a) c = Pow(b, k) y = Sum(a, b, c)", k=3.0), None),
    "uneven padding": (written("2,5,6", "y = Conv<pads = [2, 0, 0, 1], strides = [2, 1]>(x, w)", w=(3, 2, 3, 3)), None),
    "a mean of features": (written("4", "a = ReduceMean<axes = [1]>(x) y = Sub(x, a)"), None),
    "a constant for each pixel": (written("2,3,3", "y = Mul(x, k)", k=(3, 3)), "parameter multiply"),
}


@pytest.mark.parametrize("name", PATTERNS)
def test_an_exporters_pattern_means_what_it_does_in_onnx_runtime(name):
    model, nodes = PATTERNS[name]
    x = np.random.default_rng(1).normal(
        size=[side.dim_value or 3 for side in model.graph.input[0].type.tensor_type.shape.dim]
    )
    imported = convert(model)
    assert_near(predict(imported, x), onnx_runtime(model.SerializeToString(), x))
    assert nodes in (None, " ".join(kinds(imported)))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (written("3", "a = Elu(x) y = HardSigmoid(a)"), "operators Elu, HardSigmoid"),
        (written("3", "y = Sqrt(x)"), 'Sqrt "y" cannot be imported'),
        (written("3", "y = Erf(x)"), "only as part of a GELU"),
        (written("3", 'y = Gelu<approximate = "tanh">(x)', 20), "approximate = tanh"),
        (written("3", "y = Relu<novel = 1>(x)"), "its attribute novel"),
        (written("3", "y = Cast<to = 7>(x)"), "to = 7"),
        (written("3", "y = ReduceMean<axes = [0]>(x)"), "across the rows"),
        (written("3", "s = Shape<end = 1>(x) n = Cast<to = 1>(s) y = Div(x, n)"), "batch"),
        (written("3", "y = MatMul(x, m)", m=(4, 2)), "is 2×4, not 2×3"),
        (written("1,4,4", 'y = Resize<mode = "linear">(x, , k)', k=[1.0, 1, 2, 2]), "mode = linear"),
        (written("1,4,4", 'y = Pad<mode = "reflect">(x, k)', k=[0, 0, 1, 1] * 2), "mode = reflect"),
        (written("1,H,W", "y = Relu(x)"), "left open"),
        (written("1,2,2,2", "y = Conv(x, w)", w=(1, 1, 1, 1, 1)), "3 axes"),
        (written("3", "k = ConstantOfShape(s) y = Add(x, k)", s=[10**6, 10**6]), "more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_expressed_is_refused_by_name(model, message):
    with pytest.raises(UserError, match=message):
        convert(model)


@pytest.mark.parametrize("content", [b"", b"not a model", PATTERNS["channels last"][0].SerializeToString()[:-40], None])
def test_a_file_that_is_no_model_is_refused(content, tmp_path):
    if content is not None:
        (tmp_path / "net.onnx").write_bytes(content)
    with pytest.raises(UserError, match=r"Cannot import net\.onnx: (it is not an ONNX model|No such file)"):
        import_onnx(tmp_path / "net.onnx")
