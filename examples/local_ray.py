"""Start Ray for one machine, so that it talks to nothing outside it."""

import os
from unittest.mock import patch

import ray
from ray._private import node, ray_constants


def start() -> None:
    """Like `ray.init()`, but on loopback and without the API server or the autoscaler.

    Even with the dashboard and usage statistics off, Ray's API server asks the clouds' metadata
    addresses where it is running. No option leaves that server out, hence the patch.
    """
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ[ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR] = "0"  # loopback, on Linux too
    ray_constants.ENABLE_RAY_CLUSTER = False
    with patch.object(node.Node, "start_api_server"), patch.object(node.Node, "start_monitor"):
        ray.init("local", include_dashboard=False, resources={"TPU": 0})
