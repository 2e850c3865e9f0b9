"""Real wheels of one module each, in a folder that pip and uv take as their index."""

import zipfile
from pathlib import Path


def wheel(folder, name, version, source, requires=()):
    info = f"{name}-{version}.dist-info"
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    files = {
        f"{name}.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: test\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{each},,\n" for each in (*files, f"{info}/RECORD"))
    Path(folder).mkdir(exist_ok=True)
    with zipfile.ZipFile(Path(folder, f"{name}-{version}-py3-none-any.whl"), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)


def as_the_only_index(folder, monkeypatch):
    folder = Path(folder).resolve()
    (folder / "uv.toml").write_text(f"[pip]\nno-index = true\nfind-links = [{str(folder)!r}]\n")
    settings = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": folder, "UV_CONFIG_FILE": folder / "uv.toml"}
    for name, value in (settings | {"UV_CACHE_DIR": folder / "cache"}).items():
        monkeypatch.setenv(name, str(value))
