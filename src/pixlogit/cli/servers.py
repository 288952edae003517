"""`pixlogit label` and `serve`."""

from contextlib import closing, suppress
from typing import Annotated

from typer import Argument, Option

from pixlogit.cli import options as o
from pixlogit.support.progress import log

Port = Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")]


def label(
    photos: Annotated[
        str, Argument(metavar="PHOTOS", help="A folder of photos, a video, or an earlier NAME.labels.csv.")
    ],
    classes: Annotated[str, Option(metavar="A,B", help="The classes. You can also name them on the page.")] = "",
    crop: o.Crop = None,
    port: Port = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Sort a pile of photos in the browser, while a model learns from you."""
    import threading
    import webbrowser

    from pixlogit.label.server import LabelServer
    from pixlogit.label.session import Session
    from pixlogit.web.server import LOOPBACK, listen, make_server

    listener, address = listen(LOOPBACK, port)
    names = [name for name in classes.split(",") if name.strip()]
    with listener, closing(LabelServer(Session(photos, names, crop=crop))) as server, suppress(KeyboardInterrupt):
        print(address := f"{address}?key={server.key}", flush=True)
        log.info(f"Open that address in a browser. Every answer is saved in {server.session.store.path}. Ctrl-C stops.")
        server.session.reader.start()
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        make_server(server.app()).run([listener])


def serve(
    model_file: o.ModelFile,
    port: Port = 8000,
    host: Annotated[str, Option(help="Any other than loopback needs a key in PIXLOGIT_KEY.")] = "127.0.0.1",
    threshold: o.Threshold = None,
    review: o.Review = None,
    precision: o.Precision = "fast",
    decimal: o.Decimal = None,
    date_order: o.DateOrder = None,
) -> None:
    """Keep a model loaded, and answer over HTTP."""
    from pixlogit.core.options import PredictOptions, TableOptions, parse_band
    from pixlogit.serve.server import ModelServer, access_for
    from pixlogit.serve.service import Service
    from pixlogit.web.server import listen, make_server

    access = access_for(host)
    options = PredictOptions.of(
        o.number_by_target("--threshold", threshold), o.by_target("--review", review, parse_band), precision=precision
    )
    server = ModelServer(Service(model_file, options, TableOptions(decimal=decimal, date_order=date_order)), access)
    listener, address = listen(host, port)
    with listener, suppress(KeyboardInterrupt):
        print(address, flush=True)
        log.info("Open that address to try the model, or POST to /predict. Ctrl-C stops.")
        make_server(server.app()).run([listener])
