"""Generated videos, and a camera on loopback that streams them."""

import re
import socket
import struct
import threading
import time
from base64 import b64encode
from contextlib import suppress
from fractions import Fraction
from itertools import cycle
from pathlib import Path

import av
from samples import shape

SIZE = (128, 96)
_QUALITY = {
    "libx264": {"crf": "12", "preset": "veryfast"},
    "libx265": {"crf": "12", "preset": "ultrafast", "x265-params": "log-level=none"},
    "libvpx-vp9": {"crf": "10", "b": "0", "cpu-used": "8", "deadline": "realtime"},
    "mjpeg": {"qmin": "2", "qmax": "2"},
}


def write_clip(path, pictures, times=None, codec="libx264", rate=10, prepare=None, options=None, muxing=None, **tags):
    """`tags` are those of `VideoFrame.reformat`, and `prepare` may change the stream."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    tags = {"format": "yuvj420p" if codec == "mjpeg" else "yuv420p"} | tags
    frames = [av.VideoFrame.from_image(picture).reformat(**tags) for picture in pictures]
    with av.open(str(path), "w", options=muxing) as container:
        stream = container.add_stream(codec, rate, options=_QUALITY.get(codec, {}) | (options or {}))
        stream.codec_context.width, stream.codec_context.height = pictures[0].size
        stream.codec_context.pix_fmt = tags["format"]
        for name in ("colorspace", "color_range", "color_trc", "color_primaries"):
            setattr(stream.codec_context, name, getattr(frames[0], name))
        stream.codec_context.time_base = Fraction(1, 1000) if times else Fraction(1, rate)
        if prepare:
            prepare(stream)
        for number, frame in enumerate(frames):
            frame.time_base = stream.codec_context.time_base
            frame.pts = round(1000 * times[number]) if times else number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def discs(pattern, first_seed=5000):
    """A picture for each sign: `#` shows the disc, and `.` does not."""
    return [shape(first_seed + number, sign == "#", SIZE) for number, sign in enumerate(pattern)]


class Camera:
    """Just enough of RTSP: it sends its pictures in H.264, round and round, through the client's own connection."""

    def __init__(self, pictures, rate=20, login=None):
        encoder = av.CodecContext.create("libx264", "w")
        encoder.width, encoder.height = pictures[0].size
        encoder.pix_fmt = "yuv420p"
        encoder.time_base = Fraction(1, rate)
        encoder.options = {"tune": "zerolatency", "g": "1", "crf": "12"}
        self._frames = []
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_image(picture)
            frame.pts = number
            self._frames += map(bytes, encoder.encode(frame))
        self._rate = rate
        self._login = login
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._clients = []
        self.connections = 0
        self.is_silent = False
        self.host = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.address = f"rtsp://{self.host}/live"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.hang_up()

    def hang_up(self):
        while self._clients:
            with suppress(OSError):
                self._clients.pop().shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self.connections += 1
                self._clients.append(client)
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with client, client.makefile("r", newline="\r\n") as lines, suppress(OSError):
            while request := "".join(iter(lambda: lines.readline().strip("\r\n").replace("\0", "") + "|", "|")):
                status, headers, body = self._answer(request)
                number = re.search(r"CSeq: (\d+)", request)[1]
                head = f"RTSP/1.0 {status}\r\nCSeq: {number}\r\nContent-Length: {len(body)}\r\n{headers}"
                client.sendall(f"{head}\r\n{body}".encode())
                if request.startswith("PLAY"):
                    self._play(client)

    def _answer(self, request):
        if self._login and f"Basic {b64encode(self._login.encode()).decode()}" not in request:
            return "401 Unauthorized", 'WWW-Authenticate: Basic realm="camera"\r\n', ""
        if request.startswith("DESCRIBE"):
            media = "m=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:track\r\n"
            return "200 OK", "Content-Type: application/sdp\r\n", f"v=0\r\ns=test\r\nt=0 0\r\n{media}"
        return "200 OK", "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n", ""

    def _play(self, client):
        start = time.monotonic()
        packets = 0
        for number, frame in zip(range(120 * self._rate), cycle(self._frames)):
            time.sleep(max(start + number / self._rate - time.monotonic(), 0))
            while self.is_silent and client in self._clients:
                time.sleep(0.01)
            units = re.split(b"\0?\0\0\1", frame)[1:]
            for unit in units:
                kind = 96 | (128 if unit is units[-1] else 0)
                packet = struct.pack(">BBHII", 128, kind, packets % 65536, number * 90000 // self._rate, 1) + unit
                client.sendall(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
                packets += 1
