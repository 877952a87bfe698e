import pytest

from axsweep.analysis.bottleneck import bottleneck
from benchmarks.bottlenecks import verdict_on
from tests.store.builders import make_run


# Steps that only wait give the same verdict on a busy host. Saturation needs an idle one: the benchmark has that.
@pytest.mark.parametrize("label", ["decode", "host stage prepare", "device", "window too small"])
def test_the_verdict_is_right_on_a_pipeline_built_to_have_it(label):
    verdict = verdict_on(label, seconds=0.5)
    assert verdict.label == label, verdict.evidence


def cpu_engine(cores, fps, used, *, device_ms=3.0, queue=7.0, pull_ms=0.01, **fields):
    """On two cores, with 3 ms of inference and 0.5 ms on the host."""
    run = make_run(cores=cores, fps=fps, latency_ms=3.5, device_ms=device_ms, host_ms=0.5, **fields)
    run.result["per_operator"]["infer"]["cpu_mean_ms"] = 3.0
    run.result["per_operator"]["source_pull"]["mean_ms"] = pull_ms
    run.result["device_throughput"]["fps"] = 333.0 * min(cores, 2)
    run.result["occupancy"] |= {"host_cores_used": used, "host_cores_available": 2}
    run.result["source"]["queue_mean"] = queue
    return bottleneck(run)


def test_a_cpu_engine_wants_a_wider_window_until_the_cpus_are_saturated():
    assert cpu_engine(1, 285, 1.2).kind == "window"
    wide = cpu_engine(16, 500, 1.95, device_ms=30)
    assert wide.kind == "cpu"
    assert "oversubscribes" in " ".join(wide.evidence)


def test_on_saturated_cpus_an_empty_queue_means_decode_only_if_the_decoder_has_most_of_them():
    assert cpu_engine(4, 500, 1.95, queue=0.2, pull_ms=1.5).kind == "cpu"
    assert cpu_engine(4, 60, 1.95, queue=0.2, pull_ms=15).kind == "decode"


def test_cpus_that_other_processes_fill_are_saturated_too():
    verdict = cpu_engine(4, 260, 1.0, device_ms=14, readings={"other_cpu_cores": 0.95})
    assert (verdict.kind, verdict.evidence[1]) == ("cpu", "Other processes took 0.95 cores.")


@pytest.mark.parametrize("fields", [{"status": "failed"}, {"result": {"throughput": {"fps": 5}}}, {"result": {}}])
def test_a_run_without_the_evidence_has_no_verdict(fields):
    assert bottleneck(make_run(**fields)) is None


def batched(cores, items, padding, used):
    """Batches of up to 8, on a host with two cores."""
    run = make_run(cores=cores, fps=cores * 1000 / 10.5, latency_ms=5.5, device_ms=10.0, host_ms=0.5)
    run.result["per_operator"]["infer"] |= {"batch_mean": items, "batch_padding_mean": padding, "batch_limit": 8}
    run.result["occupancy"] |= {"host_cores_used": used, "host_cores_available": 2}
    return bottleneck(run)


def test_batches_that_the_window_cannot_fill_want_a_wider_one():
    narrow = batched(4, items=2, padding=0, used=0.3)
    assert (narrow.kind, narrow.evidence[0]) == ("window", "On average a batch of infer is filled to 2.0 of 8.")
    assert batched(24, items=7.8, padding=0, used=0.3).kind == "device"


def test_saturated_cpus_want_fuller_batches_only_if_they_compute_padding():
    assert [batched(4, items=2, padding=padding, used=1.95).kind for padding in (0, 6)] == ["cpu", "window"]
