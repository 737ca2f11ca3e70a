"""Finds the API server as `kubectl` does."""

import os
from typing import TYPE_CHECKING

from .options import Options

if TYPE_CHECKING:
    from kubernetes.client import ApiClient


def connect(options: Options, field_manager: str) -> "ApiClient":
    # The import takes a second, which a backend of plain dicts need not pay.
    from kubernetes import client, config

    configuration = client.Configuration()
    named = options.kubeconfig or os.environ.get("KUBECONFIG")
    has_file = named or os.path.exists(os.path.expanduser("~/.kube/config"))
    if not has_file and "KUBERNETES_SERVICE_HOST" in os.environ:
        config.load_incluster_config(configuration)
    else:
        config.load_kube_config(named or None, options.kube_context, configuration, False)
    api = client.ApiClient(configuration)
    # The API server takes the field manager from it, by which the watcher knows our own writes.
    api.user_agent = field_manager
    return api
