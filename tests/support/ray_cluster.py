"""A real two-node Ray cluster on loopback, in a process of its own. It prints its address, then obeys `kill`."""

import json
import sys
from pathlib import Path


def isolating_environment(home):
    """Keeps Ray on the loopback address, and from asking the cloud metadata services where it runs."""
    # Even with usage statistics off, the head asks those services unless it finds this file.
    Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    return {"HOME": str(home), "RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


if __name__ == "__main__":
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    try:
        node = {"num_cpus": 2, "num_gpus": 0, "object_store_memory": 100 * 2**20, "node_ip_address": "127.0.0.1"}
        quick_to_notice = {
            "health_check_initial_delay_ms": 0,
            "health_check_period_ms": 500,
            "health_check_failure_threshold": 6,
        }
        head = cluster.add_node(
            **node, include_dashboard=False, no_monitor=True, temp_dir=sys.argv[1], _system_config=quick_to_notice
        )
        second = cluster.add_node(**node)
        print(json.dumps({"address": cluster.address, "nodes": [head.node_id, second.node_id]}), flush=True)
        for _ in sys.stdin:
            cluster.remove_node(second, allow_graceful=False)
            print("killed", flush=True)
    finally:
        cluster.shutdown()
