"""Published likelihoods: a background-only workspace with patches, perhaps in an archive."""

import gzip
import hashlib
import io
import json
import tarfile
import zipfile

import numpy as np
import pytest

import stats_core as sc
from stats_core.io import load, points, to_text
from stats_core.models.general import yields_at


def modifier(name, kind, data=None):
    return {"name": name, "type": kind, "data": data}


def background(counts=(24, 9)):
    top = [
        modifier("jes", "histosys", {"hi_data": [23.0, 9.5], "lo_data": [18.5, 7.9]}),
        modifier("jes", "normsys", {"hi": 1.1, "lo": 0.95}),
        modifier("stat", "staterror", [1.0, 0.8]),
    ]
    shift = modifier("nlo", "histosys", {"hi_data": [0, 0.3], "lo_data": [-1, 0]})
    samples = [
        {"name": "top", "data": [20.0, 8], "modifiers": top},
        {"name": "interference", "data": [-0.5, 0], "modifiers": [shift]},
    ]
    return {
        "channels": [{"name": "SR", "samples": samples}],
        "observations": [{"name": "SR", "data": list(counts)}, {"name": "VR", "data": [1]}],
        "measurements": [{"name": "m", "config": {"poi": "mu", "parameters": []}}],
        "version": "1.0.0",
    }


def patch(events):
    sample = {"name": "signal", "data": events, "modifiers": [modifier("mu", "normfactor")]}
    return [{"op": "add", "path": "/channels/0/samples/0", "value": sample}]


def patch_set(workspace):
    digest = hashlib.sha256(json.dumps(workspace, sort_keys=True).encode()).hexdigest()
    entries = [
        {"metadata": {"name": f"m{mass}", "values": [mass]}, "patch": patch([mass / 100, 5])}
        for mass in (100, 200)
    ]
    metadata = {"description": "", "digests": {"sha256": digest}, "labels": ["m"], "references": {}}
    return {"metadata": metadata, "patches": entries, "version": "1.0.0"}


def encoded(value):
    return json.dumps(value, indent=1).encode()


def packed(files):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as tar:
        for name, data in files.items():
            (member := tarfile.TarInfo(name)).size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return file.getvalue()


def signal_of(analysis):
    return analysis.description.channels[0].processes[0].rate


BACKGROUND, PATCH_SET = encoded(background()), encoded(patch_set(background()))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_patched_workspace_agrees_with_pyhf():
    pyhf = pytest.importorskip("pyhf")
    workspace = pyhf.Workspace(background())
    model = workspace.model(patches=[patch([2, 5])])
    analysis = load(BACKGROUND, patch=PATCH_SET, point="m200")
    rng = np.random.default_rng(1)
    for _ in range(10):
        point = model.config.suggested_init() + rng.uniform(-0.9, 1.9, model.config.npars)
        values = dict(zip(model.config.par_names, point, strict=True))
        [ours] = yields_at(analysis.description, values, values.pop("mu"))
        assert sum(ours) == pytest.approx(model.expected_actualdata(point), rel=1e-12)
    theirs = pyhf.infer.hypotest(1.0, workspace.data(model), model)
    written = sc.read(to_text(analysis.description, "workspace"))
    for experiment in (analysis.experiment, written):
        assert sc.hypotest(experiment, method=sc.Asymptotic()).cls == pytest.approx(
            theirs, rel=1e-3
        )


def test_each_point_starts_from_the_same_workspace(tmp_path):
    (path := tmp_path / "BkgOnly.json").write_bytes(BACKGROUND)
    (tmp_path / "set.json.gz").write_bytes(gzip.compress(PATCH_SET))
    found = [read() for read in points(path, patch="set.json.gz").values()]
    assert [(each.point, each.coordinates, signal_of(each)) for each in found] == [
        ("m100", {"m": 100}, (1, 5)),
        ("m200", {"m": 200}, (2, 5)),
    ]
    assert [len(each.description.channels[0].processes) for each in found] == [3, 3]


def test_an_archive_pairs_each_workspace_with_its_own_patches():
    other = background((5, 5))
    archive = packed(
        {
            "README.md": b"imax 1",
            "A/BkgOnly.json": BACKGROUND,
            "A/patchset.json": PATCH_SET,
            "A/._patchset.json": b"\0",
            "B/BkgOnly.json": encoded(other),
            "B/patch.light.json": encoded(patch([7, 7])),
        }
    )
    with pytest.raises(sc.InputError, match=r"'A/BkgOnly\.json', 'B/BkgOnly\.json' could be read"):
        load(archive)
    assert list(points(archive, member="A/BkgOnly.json")) == ["m100", "m200"]
    found = load(archive, member="B/BkgOnly.json")
    assert (found.point, signal_of(found)) == ("light", (7, 7))


def test_an_upload_cannot_name_a_patch_on_the_disk(tmp_path):
    (path := tmp_path / "patch.json").write_bytes(encoded(patch([1, 1])))
    with pytest.raises(sc.InputError, match="must be given together"):
        load({"w.json": BACKGROUND}, patch=str(path))


def test_a_background_only_workspace_takes_a_signal_by_name():
    with pytest.raises(sc.InputError, match="signal"):
        sc.upper_limit(sc.read(BACKGROUND))
    patched = load(BACKGROUND, patch=encoded(patch([0, 5]))).description
    for signal in ({"SR[1]": 5}, {"SR": [0, 5]}):
        assert load(BACKGROUND, signal=signal).description == patched


def test_counts_lose_the_noise_of_their_histogram():
    noisy = encoded(background((465.00000000000006, 8.5)))
    assert load(noisy).description.counts.tolist() == [465, 8.5]


def test_a_normsys_of_zero_empties_its_sample():
    analysis = load(BACKGROUND.replace(b"0.95", b"0"))
    assert yields_at(analysis.description, {"jes": -1.5})[0][0] == pytest.approx([0, 0])
    assert "As in ROOT" in " ".join(analysis.notes)


WRONG_PATH = encoded([{"op": "add", "path": "/channels/7/samples/0", "value": {}}])


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (BACKGROUND, {"patch": PATCH_SET}, "several signal points.*'m100', 'm200'"),
        (
            BACKGROUND,
            {"patch": PATCH_SET, "point": "200p0"},
            "no point '200p0'. The nearest are 'm200'",
        ),
        (BACKGROUND, {"point": "m100"}, "needs the patch set"),
        (encoded(background((1, 1))), {"patch": PATCH_SET}, "line 4 .*digest is not that"),
        (BACKGROUND, {"patch": WRONG_PATH}, "line 2 .*Cannot 'add' at '/channels/7"),
        (BACKGROUND, {"patch": encoded(patch([1]))}, r"patch.*samples\[0\].data: Expected 2"),
        (BACKGROUND, {"patch": BACKGROUND}, "not a JSON patch"),
        (BACKGROUND, {"signal": {"SR": 1}}, "has 2 bins"),
        (BACKGROUND, {"signal": {"CR": 1}}, "no bin 'CR'"),
        (PATCH_SET, {}, "This is a patch"),
        (WRONG_PATH, {}, "This is a patch"),
        (b"n,s,b\n1,1,1\n", {"patch": PATCH_SET}, "patch is for a workspace"),
        (BACKGROUND.replace(b'"lo"', b'"hi"'), {}, "line 32: This object has the key 'hi' twice"),
        (gzip.compress(BACKGROUND)[:-20], {}, "damaged"),
    ],
    ids=range(14),
)
def test_refusals_are_short_and_name_the_cause(source, options, message):
    with pytest.raises(sc.InputError, match=message) as caught:
        load(source, **options)
    assert len(str(caught.value)) < 300


def test_archives_that_unpack_large_are_refused():
    zeros = bytes(26_000_000)
    half = gzip.compress(zeros, 1)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("a.gz", half)
        archive.writestr("b.gz", half)
    for data in (half + half, file.getvalue()):
        with pytest.raises(sc.TooLargeError, match="once unpacked"):
            load(data)


def test_a_patch_that_changes_a_background_leaves_the_next_point_alone():
    patches = patch_set(background())
    jes = "/channels/0/samples/1/modifiers/1/data/hi"
    patches["patches"][1]["patch"].append({"op": "replace", "path": jes, "value": 2})
    readers = points(BACKGROUND, patch=encoded(patches))
    found = [readers[name]().description for name in ("m100", "m200", "m100")]
    tops = [yields_at(each, {"jes": 1})[0][1][0] for each in found]
    assert tops == pytest.approx([23 * 1.1, 23 * 2, 23 * 1.1])
