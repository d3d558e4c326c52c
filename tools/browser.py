"""Puts a `chromium` into this virtual environment for the browser tests, if the path has none."""

import platform
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import debian

LAUNCHER = Path(sys.executable).with_name("chromium")


def from_debian() -> list[str]:
    root = Path(sys.prefix, "chromium")
    debian.unpack(["chromium", "fonts-dejavu-core", "libatomic1"], root)
    # Playwright's own Node.js needs this one library. `make test` names the folder.
    (root / "for-node").mkdir(exist_ok=True)
    shutil.copy(next(root.glob("usr/lib/*/libatomic.so.1")), root / "for-node")
    fonts = root / "fonts.conf"
    fonts.write_text(
        '<fontconfig><dir prefix="relative">usr/share/fonts</dir>'
        '<cachedir prefix="relative">font-cache</cachedir></fontconfig>'
    )
    libraries = sorted({str(each.parent) for each in root.rglob("lib*.so*")})
    return [
        "env",
        f"LD_LIBRARY_PATH={':'.join(libraries)}",
        f"FONTCONFIG_FILE={fonts}",
        str(root / "usr/lib/chromium/chromium"),
    ]


def from_playwright() -> list[str]:
    from playwright.sync_api import sync_playwright

    subprocess.run([sys.executable, "-m", "playwright", "install", "chromium"], check=True)
    with sync_playwright() as playwright:
        return [playwright.chromium.executable_path]


if __name__ == "__main__" and not (shutil.which("chromium") or LAUNCHER.exists()):
    print("Fetching Chromium for the browser tests.", flush=True)
    on_debian = sys.platform == "linux" and platform.freedesktop_os_release()["ID"] == "debian"
    command = from_debian() if on_debian else from_playwright()
    LAUNCHER.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    LAUNCHER.chmod(0o755)
