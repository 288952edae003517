"""Events in a real clip, and the speed and memory of `predict` on video, as whole processes.

Usage: video.py PEER_PYTHON [speed events memory], where that Python has transformers, PyTorch and OpenCV.
"""

import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from common import PIXLOGIT, data_folder, photo_set, processor, timed

import pixlogit
from pixlogit.photos.backbone.network import native_bf16
from pixlogit.photos.read.source import as_photo
from pixlogit.photos.video.clips import photos_and_frames
from pixlogit.photos.video.variety import with_frames_to_label

REGION = "210x127+631+532"
LABELLED_SECONDS = 12
# DVR-Scan's frame numbers, at 25 a second. Each of its events goes on for 2 s after the last motion.
LATER_EVENTS = np.array([[359, 490], [543, 575]]) / 25


def traffic():
    return data_folder() / "video" / "traffic_camera.mp4"


def repeated(seconds, path):
    """The traffic clip again and again, without encoding it anew."""
    with av.open(str(traffic())) as source, av.open(str(path), "w") as target:
        original = source.streams.video[0]
        stream = target.add_stream_from_template(original)
        packets = [(bytes(one), one.pts, one.dts, one.is_keyframe) for one in source.demux(original) if one.size]
        for offset in range(0, int(seconds / original.time_base), original.duration):
            for data, pts, dts, is_keyframe in packets:
                packet = av.Packet(data)
                packet.pts = pts + offset
                packet.dts = dts + offset
                packet.is_keyframe = is_keyframe
                packet.time_base = original.time_base
                packet.stream = stream
                target.mux(packet)
    with av.open(str(path)) as written:
        return path, written.duration / av.time_base


def road_model(work, name="region"):
    """From the frames that `label` offers, labelled by whether the region differs from the empty road."""
    if not (work / "road.labels.csv").exists():
        frames = photos_and_frames(traffic(), 25)
        regions = {one.time: np.asarray(one.image.crop((631, 532, 841, 659)), float) for one in frames}
        empty = np.median(list(regions.values())[::9], axis=0)
        lines = ["photo,label,audit"]
        for frame in with_frames_to_label([as_photo(traffic(), 0)], REGION):
            changed = np.mean(np.abs(regions[frame.time] - empty).max(axis=2) > 30)
            lines += [f"{frame.name},{'car' if changed > 0.004 else 'no_car'},"] * (frame.time < LABELLED_SECONDS)
        (work / "road.labels.csv").write_text("\n".join(lines))
    if not (work / name).exists():
        crop = REGION if name == "region" else None
        pixlogit.train(work / "road.labels.csv", crop=crop).model.save(work / name)
    return work / name


def events(peer, work):
    model = pixlogit.load(road_model(work))
    for hold in (0, 2):
        later = (one for one in model.events(traffic(), hold=hold) if one.start >= LABELLED_SECONDS)
        found = [(one.start, one.end) for one in later if one.action != "no_car"]
        print(f"With a hold of {hold} s: {found}")
    print(f"DVR-Scan has {LATER_EVENTS.tolist()}")


def speed(peer, work):
    """The hot dogs' model is the worst case: every frame is unfamiliar to it, and nearly all are read twice."""
    clip, seconds = repeated(120, work / "clip.mp4")
    pixlogit.train(photo_set("hotdog")).model.save(work / "hotdog")
    costs = {}
    for model in (road_model(work, "region"), road_model(work, "frame"), work / "hotdog"):
        for options in ([], ["--events"]):
            what = " ".join([model.name, *options])
            costs[what] = timed(PIXLOGIT, "predict", model, clip, *options, PIXLOGIT_CACHE=tempfile.mkdtemp(dir=work))
    for precision in ["f32", "bf16"][: 1 + native_bf16()]:
        script = Path(__file__).with_name("video_peer.py")
        costs[f"OpenCV and transformers in {precision}"] = timed(
            peer, script, precision, clip, HF_HUB_DISABLE_TELEMETRY=1
        )
    for what, (taken, megabytes, printed) in costs.items():
        rows = printed.count("\n")
        print(
            f"{what}: {taken:.1f} s, {seconds / taken:.1f} times as fast as it plays, {megabytes:.0f} MB, {rows} lines"
        )


def memory(peer, work):
    """With the page of events, which has the most to keep."""
    for wanted in (60, 3600):
        clip, seconds = repeated(wanted, work / f"{wanted}.mp4")
        taken, megabytes, _ = timed(
            PIXLOGIT, "predict", road_model(work), clip, "--events", "-o", work / f"{wanted}.html"
        )
        print(f"{seconds:.0f} s of video: {taken:.0f} s, {megabytes:.0f} MB", flush=True)


if __name__ == "__main__":
    print(processor())
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[2:] or ["events", "speed", "memory"]:
            globals()[part](sys.argv[1], Path(folder))
