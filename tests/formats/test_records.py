import json

from isaaclab_bench.formats.records import IntMetadata, TestPhase, TestPhaseEncoder
from tests.support.records import EVERY_KIND


def test_phases_are_read_back_from_a_folder(tmp_path, caplog):
    phase = TestPhase("load", EVERY_KIND, [IntMetadata("load Size", 4)])
    for name in ("metrics_a.json", "other.json"):
        (tmp_path / name).write_text(json.dumps([phase], cls=TestPhaseEncoder))
    (tmp_path / "metrics_cut.json").write_text("[{")
    (tmp_path / "metrics_flat.json").write_text('{"phase": "load"}')
    assert TestPhase.aggregate_json_files(tmp_path) == [phase]
    assert caplog.text.count("is skipped") == 2
    assert (phase.get_metadata_field("size"), phase.get_metadata_field("nope", 0)) == (4, 0)
