"""`pixlogit label` and `serve`."""

from contextlib import closing, suppress
from typing import Annotated

from typer import Argument, Option

from pixlogit.support.progress import log

Port = Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")]


def label(
    photos: Annotated[str, Argument(metavar="PHOTOS", help="A folder of photos, or an earlier NAME.labels.csv.")],
    classes: Annotated[str, Option(metavar="A,B", help="The classes. You can also name them on the page.")] = "",
    port: Port = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Sort a pile of photos in the browser, while a model learns from you."""
    import threading
    import webbrowser

    from pixlogit.labelling.session import Session
    from pixlogit.web.label import LabelServer
    from pixlogit.web.server import LOOPBACK, listen, make_server

    listener, address = listen(LOOPBACK, port)
    names = [name for name in classes.split(",") if name.strip()]
    with listener, closing(LabelServer(Session(photos, names))) as server, suppress(KeyboardInterrupt):
        print(address := f"{address}?key={server.key}", flush=True)
        log.info(f"Open that address in a browser. Every answer is saved in {server.session.book.path}. Ctrl-C stops.")
        server.session.reader.start()
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        make_server(server.app()).run([listener])
