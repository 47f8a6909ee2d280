"""Validates deploy/ without a cluster, and tests replicas behind a real nginx."""

import gzip
import re
import shutil
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from operator import gt

import pytest
import yaml

from tests.support.serving import (
    COMMAND,
    JSON,
    MULTIPART,
    ROOT,
    encode_multipart,
    run_proxy,
    run_server,
    send_raw_request,
    serve,
    wait_until,
)
from thresholdtrace.operations import OPERATIONS
from thresholdtrace.web.server.executors import SMALL_REQUEST_LIMITS
from thresholdtrace.web.settings import PREFIX, load_settings

KUBERNETES, PROMETHEUS = ROOT / "deploy/kubernetes", ROOT / "deploy/prometheus"
NGINX_CONF = (ROOT / "deploy/nginx.conf").read_text()
TRACE = (ROOT / "examples/trace.json").read_bytes()
UPLOAD = encode_multipart((ROOT / "examples/k1-k8.csv").read_bytes(), thresholds="0.8,0.9")
# Exceeds both the small request limit and nginx's buffers.
LARGE_TRACE = TRACE + b" " * 2**21
MIB = 2**20


def require_program(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def run_command(*command, stdin=None):
    process = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


def parse_quantity(quantity):
    return int(quantity[:-2]) * {"Mi": MIB, "Gi": 1024 * MIB}[quantity[-2:]]


@pytest.fixture(scope="module")
def manifests():
    names = yaml.safe_load((KUBERNETES / "kustomization.yaml").read_text())["resources"]
    documents = [yaml.safe_load((KUBERNETES / name).read_text()) for name in names]
    return {document["kind"]: document for document in documents}


@pytest.fixture
def pod(manifests):
    return manifests["Deployment"]["spec"]["template"]["spec"]


@pytest.fixture
def container(pod):
    return pod["containers"][0]


@pytest.fixture
def settings(pod, container, tmp_path):
    """The service's settings in the pod, with the Secret's files under `tmp_path`."""
    (volume,) = (volume for volume in pod["volumes"] if "secret" in volume)
    (mount,) = (mount for mount in container["volumeMounts"] if mount["name"] == volume["name"])
    for item in volume["secret"]["items"]:
        (tmp_path / item["path"]).write_text("secret")
    variables = {item["name"]: item["value"] for item in container["env"]}
    return load_settings(
        {name: text.replace(mount["mountPath"], str(tmp_path)) for name, text in variables.items()}
    )


def test_validates_manifests_against_kubernetes_schemas(manifests):
    files = [path for path in KUBERNETES.iterdir() if path.name != "kustomization.yaml"]
    output = run_command(sys.executable, "-m", "kubernetes_validate", "--strict", *files)
    # It also exits 0 for a kind that it has no schema for.
    assert output.count("passed for resource") == len(files) == len(manifests), output


@require_program("kustomize")
def test_builds_same_manifests_with_kustomize(manifests):
    documents = yaml.safe_load_all(run_command("kustomize", "build", KUBERNETES))
    assert {document["kind"]: document for document in documents} == manifests


def test_matches_selectors_and_ports_to_deployment(manifests, container, settings):
    deployment, service_spec = manifests["Deployment"], manifests["Service"]["spec"]
    labels = deployment["spec"]["template"]["metadata"]["labels"]
    assert deployment["spec"]["selector"]["matchLabels"] == service_spec["selector"] == labels
    assert manifests["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    scale_target = manifests["HorizontalPodAutoscaler"]["spec"]["scaleTargetRef"]
    assert scale_target["name"] == deployment["metadata"]["name"]
    assert container["ports"] == [
        {"name": service_spec["ports"][0]["targetPort"], "containerPort": settings.port}
    ]


def test_configures_tokens_and_only_known_settings(settings):
    assert settings.tokens and not settings.ignored


def test_serves_probe_routes_without_token(container):
    with serve(workers=1, tokens="secret") as server:
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert server.get(container[probe]["httpGet"]["path"]).status == 200


def test_requests_enough_memory_and_storage_for_all_workers(pod, container, settings):
    requests, limits = container["resources"]["requests"], container["resources"]["limits"]
    worker_overhead = 400 * MIB
    sandbox_memory = settings.memory_bytes + SMALL_REQUEST_LIMITS.memory_bytes
    memory = settings.workers * (sandbox_memory + worker_overhead)
    assert memory <= parse_quantity(requests["memory"]) <= parse_quantity(limits["memory"])

    queue_slots = settings.workers * (1 + settings.max_waiting)
    disk = queue_slots * (settings.max_body_bytes + settings.max_listed_bytes)
    assert disk <= parse_quantity(pod["volumes"][0]["emptyDir"]["sizeLimit"])
    assert (
        disk
        <= parse_quantity(requests["ephemeral-storage"])
        <= parse_quantity(limits["ephemeral-storage"])
    )


def test_sets_grace_period_above_pre_stop_delay_plus_work_timeout(pod, container, settings):
    _, pre_stop_seconds = container["lifecycle"]["preStop"]["exec"]["command"]
    assert pod["terminationGracePeriodSeconds"] > int(pre_stop_seconds) + settings.work_seconds


@require_program("promtool")
def test_passes_promtool_alert_rule_tests():
    run_command("promtool", "check", "rules", "--lint-fatal", PROMETHEUS / "alerts.yaml")
    run_command("promtool", "test", "rules", PROMETHEUS / "alerts.test.yaml")


@pytest.fixture
def metrics(service):
    assert service.post("/trace", TRACE).status == 200
    return service.get("/metrics").body.decode()


@require_program("promtool")
def test_passes_promtool_metrics_check(metrics):
    assert "thresholdtrace_requests_total{" in metrics
    run_command("promtool", "check", "metrics", stdin=metrics)


def test_exports_all_series_used_by_alerts(metrics):
    rules = (PROMETHEUS / "alerts.yaml").read_text()
    selectors = re.findall(r"(?<!:)(thresholdtrace_\w+)\{(\w+)=", rules)
    assert selectors
    for name, label in selectors:
        assert re.search(rf"^{name}\{{(.*,)?{label}=", metrics, re.MULTILINE), (name, label)
    routes = set(re.findall(r'route=~"/\((.*?)\)"', rules))
    assert [set(alternatives.split("|")) for alternatives in routes] == [set(OPERATIONS)]


def start_replica(port, **variables):
    return run_server([*COMMAND, "serve", "--port", "{port}", "--workers", 1], variables, port)


@pytest.fixture
def ports():
    with (
        socket.create_server(("127.0.0.1", 0)) as first,
        socket.create_server(("127.0.0.1", 0)) as second,
    ):
        return first.getsockname()[1], second.getsockname()[1]


def count_successful_traces(server):
    return sum(
        '"route":"/trace"' in line and '"status":200' in line
        for line in server.log.read_text().splitlines()
    )


@require_program("nginx")
def test_drops_no_request_during_rolling_restart(ports):
    requests = 2 * [(TRACE, JSON), (UPLOAD, MULTIPART), (LARGE_TRACE, JSON)]
    responses, finished = [[] for _ in requests], threading.Event()

    def send_requests(request, received):
        """Send `request` in a loop without retries, so a dropped connection raises."""
        with closing(proxy_server.connect()) as connection:
            while not finished.wait(0.005):
                received.append(send_raw_request(connection, "POST", "/trace", *request))

    def wait_for_one_response_per_client():
        """Wait, because a request that began during a restart can only use the other replica."""
        initial_counts = [len(received) for received in responses]
        wait_until(
            lambda: (
                all(map(gt, map(len, responses), initial_counts, strict=True))
                or any(client.done() for client in clients)
            )
        )

    with ExitStack() as stack:
        servers = [stack.enter_context(start_replica(port)) for port in ports]
        proxy_server = stack.enter_context(run_proxy(ports))
        pool = stack.enter_context(ThreadPoolExecutor(len(requests)))
        stack.callback(finished.set)
        clients = [
            pool.submit(send_requests, *pair) for pair in zip(requests, responses, strict=True)
        ]
        wait_until(lambda: all(map(count_successful_traces, servers)))
        for server in servers[:2]:
            server.process.terminate()
            assert server.process.wait(90) == 0
            servers.append(stack.enter_context(start_replica(server.port)))
            wait_for_one_response_per_client()
        wait_until(lambda: all(map(count_successful_traces, servers)))
        finished.set()

    for received, client in zip(responses, clients, strict=True):
        client.result()
        assert {response.status for response in received} == {200}
        # All four servers return identical bytes.
        assert len({response.body for response in received}) == 1
        assert received[0].json()["transitions"][0]["removed"]["ids"] == ["K3", "K4"]


@require_program("nginx")
def test_fails_over_from_saturated_replica(ports):
    limits = {"MAX_WAITING": "0", "MAX_BODY_BYTES": str(48 * MIB + 1), "STALL_SECONDS": "60"}
    with (
        start_replica(
            ports[0], **{PREFIX + name: value for name, value in limits.items()}
        ) as saturated_server,
        start_replica(ports[1]),
        run_proxy(ports) as proxy_server,
        closing(saturated_server.connect()) as connection,
    ):
        # Far exceeds the socket buffers, so request() returns only once most of it is spooled.
        body = b" " * 48 * MIB
        connection.request("POST", "/trace", body, JSON | {"Content-Length": str(len(body) + 1)})
        padded_trace = TRACE + body[len(TRACE) :]
        assert [proxy_server.post("/trace", padded_trace).status for _ in range(2)] == [200] * 2
        assert '"status":503' in saturated_server.log.read_text()


@require_program("nginx")
def test_forwards_gzip_body_and_request_id(ports):
    headers = {"Content-Encoding": "gzip", "X-Request-ID": "mine"}
    with start_replica(ports[0]), run_proxy(ports) as proxy_server:
        response = proxy_server.post("/trace", gzip.compress(LARGE_TRACE), headers)
    assert (response.status, response.headers["X-Request-ID"]) == (200, "mine")


@require_program("nginx")
def test_returns_proxy_errors_as_problem_json(ports):
    max_body_bytes = load_settings({}).max_body_bytes
    with run_proxy(ports) as proxy_server:
        responses = {
            503: proxy_server.post("/trace", TRACE),
            413: proxy_server.post("/trace", b"", {"Content-Length": str(max_body_bytes + 1)}),
            404: proxy_server.get("/metrics"),
        }
    for status, response in responses.items():
        assert response.status == response.json()["status"] == status
        assert response.headers["Content-Type"] == "application/problem+json"
    assert responses[503].headers["Retry-After"]
    assert f"client_max_body_size {max_body_bytes // MIB}m;" in NGINX_CONF
