"""The sharding report says what XLA does, and its warnings are true."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from devtools.paths import ROOT

KIB, MIB = 1 << 10, 1 << 20
CASES = Path(__file__).with_name("report_cases.py")

# XLA's CPU backend cannot compile these, or does so in its own way. The traffic is that of the partitioner in a compile
# for GPUs or TPUs, or follows from the collectives of a shard_map or the rule of a custom_partitioning.
NOT_FOR_CPUS = {
    "batch_of_one": MIB,
    "cudnn_attention": 0,
    "custom_partitioning": 2 * MIB,
    "ffi_auto": 64 * MIB,
    "host_activations": 5216 * MIB,
    "host_argument": 3584 * KIB,
    "kernel_on_2_by_4": 4608 * KIB,
    "kernel_on_4_by_2": 3 * MIB,
    "pallas_in_shard_map": 0,
    "pallas_remote_copy": 0,
    "ragged_all_to_all": 32 * MIB,
    "ragged_dot": 16 * MIB,
    "top_k_batch": 0,
}


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cases")
    subprocess.run([sys.executable, CASES, folder], check=True)
    return folder


@pytest.fixture
def report(smalti, cases):
    def run(program, *flags):
        path = cases / f"{program}.mlir" if isinstance(program, str) else program
        done = smalti.run(path.read_bytes(), "shard", "--json", *flags)
        assert done.returncode == 0, done.stderr.decode()
        return json.loads(done.stdout)

    return run


def line_of(text, source=CASES):
    [number] = [number for number, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return f"{source.name}:{number}"


def runs(report):
    """How often each kind of collective runs."""
    kinds = {it["kind"] for it in report["collectives"]}
    return {kind: sum(it["count"] for it in report["collectives"] if it["kind"] == kind) for kind in kinds}


def warnings(report, kind):
    return [it for it in report["warnings"] if it["kind"] == kind]


def misses(report, paths):
    """The programs whose traffic is not within a tenth of that of XLA's partitioner."""
    answers = subprocess.check_output([sys.executable, "-m", "devtools.compiled", *paths], cwd=ROOT, text=True)
    theirs = [json.loads(line)["traffic"][0] for line in answers.splitlines()]
    pairs = {path.stem: (report(path)["traffic"], xla) for path, xla in zip(paths, theirs, strict=True)}
    return {name: pair for name, pair in pairs.items() if pair[0] != pytest.approx(pair[1], rel=0.1, abs=256)}


def test_the_traffic_of_each_case_is_that_of_xla(report, cases):
    assert misses(report, [path for path in sorted(cases.iterdir()) if path.stem not in NOT_FOR_CPUS]) == {}
    assert {name: report(name)["traffic"] for name in NOT_FOR_CPUS} == NOT_FOR_CPUS


def test_the_traffic_of_the_samples_is_that_of_xla(report, programs):
    # In one, XLA cuts a tiny table along parts of an axis. In the other, it does the same transpose twice.
    assert set(misses(report, sorted(programs.glob("*.mlir")))) <= {"gpt_forward_fsdp_tp", "linalg_custom_calls"}


def test_every_collective_of_the_samples_has_a_line(report, programs):
    for path in sorted(programs.glob("*.mlir")):
        assert all(re.fullmatch(r"\w+\.py:\d+", it["location"]) for it in report(path)["collectives"]), path.name


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("cache_write", {}),
        ("cumsum_sequence", {"all_gather": 1}),
        ("custom_partitioning", {"all_reduce": 1}),
        ("depthwise_conv", {"all_gather": 1}),
        ("pipeline_roll", {"collective_permute": 16, "all_reduce": 32}),
        ("ragged_all_to_all", {"all_to_all": 1}),
        ("ragged_dot", {"all_gather": 1, "all_reduce": 1}),
        ("roll", {"collective_permute": 1}),
        ("shift_tokens", {"collective_permute": 1}),
        ("split_sharded", {"collective_permute": 4}),
        ("twice_gathered", {"all_gather": 1}),
    ],
)
def test_the_collectives_of_a_case(report, name, wanted):
    assert runs(report(name)) == wanted


def test_a_scan_keeps_the_sharding_of_its_weights(report):
    scanned = report("scan_fsdp")
    assert (scanned["traffic"], warnings(scanned, "conflict"), scanned["results"][0]["spec"]) == (6 * MIB, [], "P()")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("cudnn_attention", "cuDNN's attention at report_cases.py"),
        ("custom_partitioning", "the collectives that its rule implies"),
        ("pallas_remote_copy", "communicates with other devices"),
        ("ragged_all_to_all", "upper bound"),
    ],
)
def test_what_cannot_be_known_has_a_note(report, name, words):
    found = report(name)
    assert words in found["notes"][0]
    assert found["warnings"] == []
    assert all(it["is_upper_bound"] == (name == "ragged_all_to_all") for it in found["collectives"])


def test_the_gather_for_a_custom_call_is_in_the_traffic_and_the_peak(smalti, report, cases):
    found = report("ffi_auto")
    assert found["memory"]["peak"] >= 128 * MIB
    assert [(it["kind"], it["bytes"]) for it in found["warnings"]] == [("missing_rule", 64 * MIB)]
    assert smalti.run((cases / "ffi_auto.mlir").read_bytes(), "shard", "--max-traffic", "1MB").returncode == 1


def test_the_memory_of_the_host_stands_apart(report):
    argument, activations = (report(name) for name in ("host_argument", "host_activations"))
    assert (argument["memory"]["host"], argument["memory"]["arguments"]) == (32 * MIB, 512 * KIB)
    assert argument["memory"]["peak"] < 8 * MIB
    assert argument["arguments"][1]["memory_kind"] == "pinned_host"
    assert activations["memory"]["host"] == 2048 * MIB
    assert activations["memory"]["peak"] < 512 * MIB


def test_a_kernel_overwrites_a_donated_argument(report):
    assert report("pallas_in_shard_map")["memory"]["peak"] == 4 * MIB


def test_the_peak_is_shown_by_role(report):
    memory = report("scan_fsdp")["memory"]
    roles = {it["role"]: it["bytes"] for it in memory["roles"]}
    assert sum(roles.values()) == memory["peak"]
    wanted = {"parameters": 256 * KIB, "other_arguments": 512 * KIB, "results": 2 * MIB, "saved_activations": 8 * MIB}
    assert roles == wanted | {"gathered_weights": 256 * KIB, "temporaries": roles["temporaries"]}


def test_rows_go_by_weight_scope_caller_or_line(report):
    def names(by):
        return [it["name"] for it in report("shared_dense", "--by", by)["groups"]]

    assert names("weight") == ["w['a']", "w['b']"]
    assert names("scope") == ["attention", "mlp"]
    assert names("caller") == [line_of('dense(x, w["a"])'), line_of('dense(x, w["b"])')]
    assert len(names("line")) == 1


def test_the_three_phases_are_told_apart(report):
    rows = [it for it in report("recomputed")["groups"] if it["name"] == "ws['up']"]
    phases = [(it["kind"], it["forward"], it["recomputed"], it["backward"]) for it in rows]
    assert phases == [("all_gather", MIB, MIB, 0), ("reduce_scatter", 0, 0, MIB)]


def test_a_wrapper_of_a_constraint_gives_way_to_its_callers(report):
    [conflict] = warnings(report("wrapper_line"), "conflict")
    assert conflict["locations"] == [line_of('rows = pin(h, "d", None)'), line_of('columns = pin(h, None, "d")')]


def test_each_conflict_is_named_by_its_line(report, programs):
    found = warnings(report(programs / "cond_switch.mlir"), "conflict")
    assert len({it["locations"][0] for it in found}) == len(found) == 3


def test_a_reshard_through_the_whole_tensor_is_a_conflict(report):
    [conflict] = report("hard_reshard")["warnings"]
    assert "XLA gathers all of f32[64,64,64]" in conflict["message"]


def test_fsdp_and_tensor_parallelism_are_no_conflicts(report, programs):
    for program in ["fp8", "recomputed", *programs.glob("gpt_train_*.mlir")]:
        assert report(program)["warnings"] == [], program


def test_an_uneven_result_is_replicated(report):
    [uneven] = report("odd_table")["warnings"]
    assert uneven["message"].endswith("so it is replicated, at 8 times the memory")
    assert "50264" in uneven["details"][-1]


def test_an_axis_that_nothing_uses(report):
    assert report("unused_axis")["warnings"] == []
    [unused] = warnings(report("unused_axis", "--mesh", "d=2,t=4"), "unused_axis")
    assert unused["message"] == "Nothing uses the axis 't', so 4 devices repeat the same work"
    assert not warnings(report("unused_axis", "--mesh", "d=2,t=4", "--set", "w=P('d', 't')"), "unused_axis")


@pytest.mark.parametrize(
    ("name", "kind", "fix"),
    [
        ("batch_lost", "batch_lost", "x = jax.lax.with_sharding_constraint(x, P('d'))"),
        ("accumulate_reshape", "scanned_dimension", "xs = jax.lax.with_sharding_constraint(xs, P(None, 'd'))"),
        ("cast_then_gather", "gather_before_cast", "with_sharding_constraint(w.astype(jnp.bfloat16), P('d'))"),
        ("donation_missing", "missing_donation", 'jax.jit(f, donate_argnames="params")'),
    ],
)
def test_the_fix_in_python_works(report, name, kind, fix):
    before, after = report(name), report(f"{name}_fixed")
    [warning] = before["warnings"]
    assert (warning["kind"], warning["details"][-1][-len(fix) :]) == (kind, fix)
    assert not warnings(after, kind)
    costs = [it["traffic"] if warning["cost"] == "traffic" else it["memory"]["peak"] for it in (before, after)]
    assert costs[0] - costs[1] == pytest.approx(warning["bytes"], rel=0.2)


@pytest.mark.parametrize(
    ("name", "kind", "argument"),
    [("scan_over_sharded", "scanned_dimension", "ws"), ("donation_mismatch", "unusable_donation", "w")],
)
def test_the_spec_that_a_warning_gives_works(report, name, kind, argument):
    [warning] = warnings(report(name), kind)
    spec = re.search(r"P\(.*?\)", warning["details"][-1])[0]
    assert report(name, "--set", f"{argument}={spec}")["warnings"] == []


def test_another_mesh_gives_what_a_new_trace_of_a_shard_map_does(report):
    resized, traced = report("kernel_on_4_by_2", "--mesh", "d=2,t=4"), report("kernel_on_2_by_4")
    for key in ("collectives", "arguments", "results"):
        assert resized[key] == traced[key]
    assert resized["memory"]["peak"] == traced["memory"]["peak"]
    assert resized["notes"][0].startswith("A shard_map was traced for d=4, t=2. The report assumes")
    assert report("shard_map_resize", "--mesh", "d=16")["memory"]["peak"] == 2 * MIB


def test_the_text_fits_a_screen(smalti, programs):
    for path in [ROOT / "examples" / "gpt_train.mlir", *programs.glob("*.mlir")]:
        lines = smalti.run(path.read_bytes(), "shard").stdout.decode().splitlines()
        assert len(lines) <= 70 and max(map(len, lines)) <= 120, path.name
