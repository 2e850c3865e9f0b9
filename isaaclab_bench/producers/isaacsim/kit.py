"""The application where Kit runs."""

from __future__ import annotations

import importlib
import logging
from typing import Any

from isaaclab_bench._text import printable
from isaaclab_bench.errors import UsageError
from isaaclab_bench.producers.isaacsim.application import Update
from isaaclab_bench.producers.kit_frametime import EXTENSION, import_from_extension
from isaaclab_bench.recorders.units import MIB

_BLOCKING_LOADS = (
    "/omni/kit/plugin/syncUsdLoads",
    "/rtx-defaults/materialDb/syncLoads",
    "/rtx-defaults/hydra/materialSyncLoads",
)
_STORAGE = "isaacsim.storage.native"
_NO_ASSETS = "Isaac Sim's assets were not found, so assets_root_path is None: %s"

_log = logging.getLogger(__name__)


def _usd_context() -> Any:
    return importlib.import_module("omni.usd").get_context()


class KitApplication:
    """Makes Kit's loads blocking, so that a phase that loads a stage holds the whole cost."""

    def __init__(self, app: Any) -> None:
        self.settings: Any = importlib.import_module("carb.settings").get_settings()
        self.own_update: Update | None = app.update
        self.own_update_async: Update | None = app.next_update_async
        # Such as "107.3.1+production.206797.8131b85d.gl".
        self.kit_version, _, build = str(app.get_build_version()).partition("+")
        self._branch = build.partition(".")[0]
        self._app = app
        for setting in _BLOCKING_LOADS:
            self.settings.set(setting, True)
        if self.settings.get("/app/asyncRendering"):
            _log.warning("Kit renders asynchronously, so a load can go on after its phase has ended.")

    def version_facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"Kit": f"{self.kit_version}_{self._branch}"}
        try:
            release, prerelease, *_, build = import_from_extension("isaacsim.core.version").get_version()
        except (ImportError, OSError) as error:
            _log.warning("Isaac Sim's version is unknown, so App Info is left out: %s", error)
            return facts
        return {"App Info": [release, prerelease, build], **facts}

    def assets_root(self) -> str | None:
        try:
            root: str | None = import_from_extension(_STORAGE).get_assets_root_path()
        except (ImportError, RuntimeError) as error:
            _log.warning(_NO_ASSETS, error)
            return None
        return root

    async def assets_root_async(self) -> str | None:
        try:
            root: str | None = await import_from_extension(_STORAGE).get_assets_root_path_async()
        except (ImportError, RuntimeError) as error:
            _log.warning(_NO_ASSETS, error)
            return None
        return root

    async def new_stage(self) -> None:
        await _usd_context().new_stage_async()
        await self._app.next_update_async()

    def open_stage(self, usd_path: str) -> Any:
        if not _usd_context().open_stage(usd_path):
            raise UsageError(f"Cannot load the stage {printable(usd_path)}: Kit did not open it. Its log says why.")
        return _usd_context().get_stage()

    def is_loading(self) -> bool:
        _message, _loaded, total = _usd_context().get_stage_loading_status()
        return bool(total > 0)

    def recorder_class(self, name: str) -> Any:
        try:
            # The package's own import registers all of its recorders.
            return import_from_extension(EXTENSION, "datarecorders").MeasurementDataRecorderRegistry.get(name)
        except (ImportError, AttributeError) as error:
            _log.warning("The recorders of %s did not load: %s", EXTENSION, error)
            return None


def renderer_memory() -> dict[str, float]:
    """Bytes of GPU memory by row name, as far as Kit's renderer reports them."""
    try:
        stats = importlib.import_module("omni.hydra.engine.stats")
        categories, devices = stats.get_mem_stats(False), stats.get_device_info()
    except (ImportError, RuntimeError):  # An application without a renderer.
        return {}
    sizes_mib = {entry["category"]: entry["size"] for entry in categories or ()}
    found = {
        "GPU Memory Tracked": sizes_mib.get("Total Physical GPU Memory", 0) * MIB,
        "GPU Memory Dedicated": devices[0]["usage"] if devices else 0,
    }
    return {name: size for name, size in found.items() if size}
