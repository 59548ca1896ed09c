"""One call that audits a folder and writes its report."""

import json
import os
import shutil
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from anonymize.arrays import Array
from anonymize.devices.choice import open_device
from anonymize.errors import SetupError
from anonymize.faces.recognise import Recogniser
from anonymize.layouts.dataset import DataSet
from anonymize.names import read_mapping
from anonymize.nets.kinds import Kind
from anonymize.nets.weights import read_weights
from anonymize.outcomes import Status
from anonymize.places import inside
from eval.audit.attacks import FALSE_ACCEPTS
from eval.audit.clips import first_frame
from eval.audit.examine import RECOGNISABLE, Examiner
from eval.audit.figures import figures_of
from eval.audit.options import AuditOptions
from eval.audit.page import write_page
from eval.audit.pairing import Tree
from eval.audit.ratings import read_ratings, write_rating_page
from eval.audit.searches import adaptive
from eval.audit.survey import survey
from eval.audit.verdict import Tally, verdict_of
from eval.audit.versions import BASELINES, BLANKED, ORIGINAL, OUTPUT, UNCHANGED
from eval.judges.panel import Panel, convene

FORMAT = 1
ENOUGH_FOR_FID = 2048  # Fewer faces than Inception has features leave its covariance singular.
_LIBRARIES = ("face-anonymizer", "torch", "facenet-pytorch", "dlib-bin", "clean-fid", "timm", "pillow")
_DEFAULTS = AuditOptions()

type PathLike = str | os.PathLike[str]


def audit(
    raw: PathLike, out: PathLike, report: PathLike, options: AuditOptions = _DEFAULTS, *, progress: bool = False
) -> dict[str, Any]:
    """Write `report.html` and `report.json` in the folder `report`, and return what the second holds.

    Raises SetupError if the audit cannot start.
    """
    raw, out, folder = Path(raw).resolve(), Path(out).resolve(), Path(report).resolve()
    _check_places(raw, out, folder, options)
    ratings, mapping = read_ratings(folder, options.ratings), read_mapping(options.mapping) if options.mapping else None
    originals, outputs = Tree(DataSet(raw, folder, options.layout, options.labels), mapping), Tree(DataSet(out, folder))
    for tree, place in ((originals, raw), (outputs, out)):
        if not (tree.paths or tree.others):
            raise SetupError(f"{place} holds no files.")
    panel = convene(options.models, options.device)
    rivals = {name: Tree(DataSet(path, folder)) for name, path in options.compare.items()}
    consenting = _consenting(options.keep, panel) if options.keep else None
    searcher = Recogniser(device := open_device(options.device), device.load(read_weights(Kind.CHECKER)))
    examiner = Examiner(panel, originals, outputs, rivals, consenting, options.keep_audio, searcher, options.adaptive)
    tally = Tally(panel.recognisers)
    for finding in survey(examiner, options.sample, progress=progress):
        tally.add(finding)
    tally.unchecked += [{"path": o.path, "reason": o.reason} for o in outputs.others if o.status is Status.FAILED]

    found = _report(tally, panel, originals, options) | {"ratings": ratings}
    verdict, summary = verdict_of(found)
    result: dict[str, Any] = {"format": FORMAT, "verdict": verdict, "summary": summary, **found}
    if options.rating_page:
        write_rating_page(folder, examiner, [finding.pair for finding in tally.sample])
    shown = [finding.pair for finding in tally.suspects] if options.show_originals else []
    result["quarantined"] = bool(options.quarantine and result["leaks"])
    write_page(folder / "report.html", result, examiner, shown)
    (folder / "report.json").write_text(json.dumps(result, indent=1, allow_nan=False) + "\n")
    if options.quarantine:
        for leak in result["leaks"]:
            _move(outputs.root / leak["path"], options.quarantine / leak["path"])
    return result


def _consenting(folder: Path, panel: Panel) -> Array:
    if not panel.recognisers:
        raise SetupError(f"--keep needs a recogniser. {next(iter(panel.remedies.values()))}")
    faces = []
    for path in DataSet(folder).media():
        try:
            photo = first_frame(folder / path)
        except Exception as error:  # Decoders raise all kinds on damaged files.
            raise SetupError(f"The consent photo {folder / path} cannot be read: {error}") from error
        if len(found := [face for face in panel.finders.faces(photo) if face.certain]) != 1:
            raise SetupError(f"The consent photo {folder / path} must show one face alone. {len(found)} were found.")
        faces.append((photo, found[0]))
    if not faces:
        raise SetupError(f"--keep needs a folder of consent photos, and {folder} holds none.")
    return panel.recognisers[0].embed(faces)


def _report(tally: Tally, panel: Panel, raw: Tree, options: AuditOptions) -> dict[str, Any]:
    versions, people = figures_of(tally.sample, panel)
    output = versions.get(OUTPUT, {"attacks": {}})
    thresholds = {r.name: output["attacks"].get(r.name, {}).get("threshold", r.usual) for r in panel.recognisers}
    figures = {name: output.get(name) for name in ("fid", "kid", "dlib_detection", "mtcnn_detection")}
    figures |= {f"{name}_match": output["attacks"].get(name, {}).get("same_photo") for name in ("facenet", "dlib")}
    adapted = adaptive(tally.sample, people, options.device) if options.adaptive else None
    return {
        "files": tally.files,
        "faces": tally.faces,
        "kept": tally.kept,
        "layout": raw.data.layout.name,
        "leaks": tally.leaks(raw),
        "doubts": tally.doubts(raw),
        "unchecked": sorted(tally.unchecked, key=lambda row: row["path"]),
        "matches": tally.matches(thresholds, people=people is not None),
        "max_match": options.max_match,
        "metrics": {name: figure and figure["value"] for name, figure in figures.items()},
        "fid_comparable": bool(panel.inception and panel.inception.comparable),
        "fid_sample_too_small": len(tally.sample) < ENOUGH_FOR_FID,
        "people_known": people is not None,
        "versions": versions,
        "adaptive": None if isinstance(adapted, str) else adapted,
        "thresholds": {
            "false_accepts": FALSE_ACCEPTS,
            "unchanged": UNCHANGED,
            "smallest_face": RECOGNISABLE,
            "strict": {r.name: round(r.strict(tally.faces), 3) for r in panel.recognisers},
        },
        "models": panel.credits,
        "not_measured": panel.remedies | ({"adaptive": adapted} if isinstance(adapted, str) else {}),
        "software": {name: version(name) for name in _LIBRARIES},
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
    }


def _move(source: Path, target: Path) -> None:
    """What an earlier audit put there stays."""
    target.parent.mkdir(parents=True, exist_ok=True)
    while os.path.lexists(target):
        target = target.with_stem(f"{target.stem}+")
    shutil.move(source, target)


def _check_places(raw: Path, out: Path, report: Path, options: AuditOptions) -> None:
    for path in (raw, out, *options.compare.values(), *filter(None, [options.models])):
        if not path.exists():
            raise SetupError(f"{path} does not exist.")
    if taken := options.compare.keys() & {ORIGINAL, OUTPUT, BLANKED, *BASELINES}:
        raise SetupError(f"The report has a row named {min(taken)} already. Give --compare another name.")
    for path in filter(None, (report, options.quarantine and options.quarantine.resolve())):
        if inside(path, raw) or inside(path, out):
            raise SetupError(f"{path} is inside RAW or OUT. Choose a folder beside them.")
        try:
            path.mkdir(0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError(f"{path} cannot be made: {error.strerror}.") from error
        if not os.access(path, os.W_OK):
            raise SetupError(f"{path} cannot be written.")
