"""The usual way to score a video: OpenCV decodes it, and DINOv2-small in transformers reads 5 frames a second.

Usage: video_peer.py f32|bf16 CLIP. It prints a line for each frame.
"""

import sys
from itertools import islice

import cv2
import numpy as np
import torch
from transformers import Dinov2Model

MEAN = np.array([0.485, 0.456, 0.406], np.float32)
STD = np.array([0.229, 0.224, 0.225], np.float32)


def frames(path):
    capture = cv2.VideoCapture(path)
    last = None
    while capture.grab():
        interval = int((capture.get(cv2.CAP_PROP_POS_MSEC) + 0.5) / 200)
        if interval != last:
            small = cv2.resize(capture.retrieve()[1], (224, 224), interpolation=cv2.INTER_AREA)
            yield ((small[..., ::-1] / np.float32(255) - MEAN) / STD).transpose(2, 0, 1)
        last = interval


def main(precision, path):
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    network = Dinov2Model.from_pretrained("facebook/dinov2-small").eval().to(dtype)
    stream = frames(path)
    with torch.inference_mode():
        while batch := list(islice(stream, 16)):
            for vector in network(torch.from_numpy(np.array(batch)).to(dtype)).pooler_output:
                print(float(vector.float().mean()))


if __name__ == "__main__":
    main(*sys.argv[1:])
