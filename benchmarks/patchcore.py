"""The peer for good parts alone: anomalib's PatchCore, with its defaults but for the backbone.

Usage: patchcore.py train|predict BACKBONE FOLDER WORK, where FOLDER has MVTec's layout. It needs anomalib, and not
pixlogit. `train` fits the bank, sets the threshold and scores the test photos, as pixlogit's does.
"""

import sys
from pathlib import Path

from anomalib.data import Folder, PredictDataset
from anomalib.engine import Engine
from anomalib.models import Patchcore


def main(verb, backbone, folder, work):
    model = Patchcore(backbone=backbone, visualizer=False)
    engine = Engine(default_root_dir=work, accelerator="cpu", logger=False, enable_progress_bar=False)
    checkpoint = Path(work, "model.ckpt")
    if verb == "predict":
        engine.predict(model, dataset=PredictDataset(Path(folder, "test")), ckpt_path=checkpoint)
        return
    defects = [f"test/{path.name}" for path in Path(folder, "test").iterdir() if path.name != "good"]
    data = Folder("parts", "train/good", folder, defects, "test/good", val_split_mode="same_as_test", num_workers=0)
    (figures,) = engine.train(model, datamodule=data)
    engine.trainer.save_checkpoint(checkpoint)
    print(f"AUC {figures['image_AUROC']:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
