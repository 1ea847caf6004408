"""The process behind LocalServer. Run as a script, so that it imports nothing but the server."""

import gc
import os
import shutil
import sys
import threading


def main(mode: str, folder: str, port: str) -> None:
    is_temporary = mode == "temporary"
    os.environ |= {
        "PREFECT_HOME": folder,
        "PREFECT_API_URL": f"http://127.0.0.1:{port}/api",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{folder}/prefect.db",
        "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
        # By default Prefect copies its pages into its own package, which may be read-only.
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": f"{folder}/ui",
    }
    threading.Thread(target=_end_with_parent, args=(folder, is_temporary), daemon=True).start()

    # Starting makes millions of objects that last, and the usual setting walks them many times.
    gc.set_threshold(100_000)
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=is_temporary, final=True)
    uvicorn.run(app, host="127.0.0.1", port=int(port), log_level="error")


def _end_with_parent(folder: str, is_temporary: bool) -> None:
    os.read(sys.stdin.fileno(), 1)
    if is_temporary:
        shutil.rmtree(folder, ignore_errors=True)
    # SQLite survives an abrupt end, and a graceful one takes seconds.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
