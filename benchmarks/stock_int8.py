"""The fastest peer from stock parts: the recipe's network in ONNX Runtime, with dynamic int8 quantisation.

That is the method which ONNX Runtime's guide recommends for transformers. It needs what recipe.py does, and onnx and
onnxruntime.

    stock_int8.py prepare FOLDER WORK    exports and quantises the network, and keeps its features in f32
    stock_int8.py run FOLDER WORK        the part that is timed. It prints how far the answers are from those in f32
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import numpy as np
import onnxruntime
from recipe import REVISION, photos_and_labels, prepared
from sklearn.linear_model import LogisticRegression


def features(network, paths):
    """A photo on each core, which is faster here than all cores on one batch."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(network, options)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return np.concatenate(
            list(pool.map(lambda path: session.run(["pooled"], {"x": prepared(path)[None]})[0], paths))
        )


def prepare(folder, work):
    import torch
    from onnxruntime.quantization import QuantType, quantize_dynamic
    from onnxruntime.quantization.shape_inference import quant_pre_process
    from transformers import Dinov2Model

    network = Dinov2Model.from_pretrained("facebook/dinov2-small", revision=REVISION, token=False).eval()
    names = {"input_names": ["x"], "output_names": ["tokens", "pooled"]}
    torch.onnx.export(network, (torch.zeros(1, 3, 224, 224),), work / "exported.onnx", dynamo=False, **names)
    quant_pre_process(work / "exported.onnx", work / "f32.onnx", skip_symbolic_shape=True)
    quantize_dynamic(
        work / "f32.onnx",
        work / "int8.onnx",
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
    )
    np.save(work / "f32.npy", features(work / "f32.onnx", photos_and_labels(folder)[0]))


def run(folder, work):
    paths, y, train = photos_and_labels(folder)
    X = features(work / "int8.onnx", paths)
    model = LogisticRegression(max_iter=1000).fit(X[train], y[train])
    fast, exact = (model.predict_proba(vectors)[:, 1] for vectors in (X, np.load(work / "f32.npy")))
    changed = np.sum((fast >= 0.5) != (exact >= 0.5))
    print(f"a probability moves by up to {np.abs(fast - exact).max():.3f}, and {changed} decisions change")


if __name__ == "__main__":
    {"prepare": prepare, "run": run}[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
