"""Loads a file or a folder into a collection.

The whole input is read and checked before anything is written, so a bad file changes nothing.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rankloop.client import Client
from rankloop.errors import BadInput
from rankloop.hybrid import text_at
from rankloop.ids import ORIGINAL_ID, PARENT_ID, digest, object_id
from rankloop.indexing import fields, language
from rankloop.indexing.passages import split_records
from rankloop.indexing.sources import Source, open_source
from rankloop.indexing.spool import Spool
from rankloop.indexing.survey import TEXT_NAMES, Survey, grown
from rankloop.indexing.target import Target, served_models
from rankloop.indexing.values import conformed, id_text, plain, value_at
from rankloop.indexing.writing import Changes, sync
from rankloop.terminal import Tell

# Labels, by which a later run goes on as the last one did.
_ID_FIELD, _CHUNKED = "id-field", "chunked"
_LANGUAGE_SAMPLE = 200
_TELL_EVERY = 500


@dataclass(frozen=True)
class Options:
    id_field: str | None = None
    """None looks for one, and an empty name says that there is none."""
    text_fields: Sequence[str] = ()
    model: str | None = None
    language: str | None = None
    chunk: bool | None = None
    prune: bool = False


@dataclass
class Plan:
    """How the records become data objects."""

    id_field: str | None
    """None if the records have no ids, and go by their content."""
    text_fields: Sequence[str]
    chunk: bool
    schema: dict[str, Any]
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    records: int
    language: str
    plan: Plan
    changes: Changes


def index(client: Client, path: Path, name: str, options: Options, tell: Tell) -> Outcome:
    target = Target(client.scope, name)
    with closing(Spool()) as spool:
        with _at(str(path)):
            source = open_source(path, _likely_names(target, options), must_be_whole=options.prune)
            survey = _read(source, target, spool, tell)
            plan = _plan(source, survey, target, options)
            records = _identify(spool, plan, survey, tell)
            if not plan.chunk:
                _keep_whole(spool)
        labels = {_ID_FIELD: plan.id_field or "", _CHUNKED: str(plan.chunk).lower()}
        if target.exists:
            named = plan.text_fields if options.text_fields else ()
            target.check_settings(options.language, options.model, named)
            target.update(plan.schema, labels)
        else:
            spoken = options.language or _detect_language(spool, records, plan, target)
            target.create(plan.schema, labels, plan.text_fields, spoken, options.model)
        target.ensure_index()
        target.register_model()
        if plan.chunk:
            split = split_records(spool.records(), target, has_markup=not source.documents)
            for done, (record, passages) in enumerate(split):
                tell("Splitting", done, records)
                for passage, data in passages:
                    spool.add_object(passage, record.place, data)
        changes = sync(target.collection, spool, options.prune, tell)
    return Outcome(records, target.labels["language"], plan, changes)


def _likely_names(target: Target, options: Options) -> list[str]:
    named = filter(None, (options.id_field, *options.text_fields))
    return [*fields.ID_NAMES, *TEXT_NAMES, *target.layout.fields, *named]


def _read(source: Source, target: Target, spool: Spool, tell: Tell) -> Survey:
    survey, names = Survey(source.cells), fields.Names(target.schema.get("properties", {}))
    for place, raw in source.records:
        with _at(place):
            if record := names.respelled(plain(raw)):
                spool.add_raw(place, record)
                survey.see(record, place)
        if survey.root.count % _TELL_EVERY == 0:
            tell("Reading", survey.root.count, None)
    if not survey.root.count:
        kind = "Markdown, HTML or text files" if source.documents else "records"
        raise BadInput(f"It holds no {kind}.")
    return survey


def _plan(source: Source, survey: Survey, target: Target, options: Options) -> Plan:
    earlier = target.labels.get(_ID_FIELD)
    id_field = None
    if named := options.id_field or source.id_field:
        id_field = fields.named_field(survey, "--id-field", named)
    elif options.id_field is None:
        id_field = fields.find_id_field(survey, earlier)
    if options.prune and target.exists and not id_field and earlier != "":
        raise BadInput("--prune needs the records' ids. Name their field with --id-field.")
    if options.prune and source.documents and earlier not in (None, id_field):
        raise BadInput("--prune would delete the collection's records, which are no documents.")
    text_fields = [
        fields.named_field(survey, "--text-fields", each) for each in options.text_fields
    ]
    if not text_fields:
        expected = target.layout.text_fields or source.text_fields
        text_fields = fields.find_text_fields(survey, expected, id_field)
    for path in filter(None, (id_field, *text_fields)):
        survey.keep_as_text(path)
    chunk = options.chunk
    if chunk is None:
        chunk = source.documents or target.labels.get(_CHUNKED) == "true"
    if chunk and PARENT_ID in survey.root.children:
        raise BadInput(f"--chunk fills `{PARENT_ID}`, which the records have already. Rename it.")
    schema = survey.schema()
    if chunk:
        schema["properties"][PARENT_ID] = {"type": "string"}
    plan = Plan(
        id_field, text_fields, chunk, grown(target.schema, schema) if target.schema else schema
    )
    plan.notes += survey.doubts()
    if target.layout.vector_field:
        plan.notes += [
            f"The new field `{path}` is stored but not searched. That takes a new collection."
            for path in survey.text_fields(besides=id_field)
            if path not in target.layout.fields
        ]
    if not id_field:
        plan.notes.append("No field is an id (see --id-field), so a changed record is a new one.")
    return plan


def _identify(spool: Spool, plan: Plan, survey: Survey, tell: Tell) -> int:
    """Gives each record its id and its types, and counts those that differ."""
    records, textless, first_textless = 0, 0, ""
    total, marks = survey.root.count, survey.decimal_marks()
    for done, entry in enumerate(spool.raw()):
        with _at(entry.place):
            raw = entry.fields()
            if plan.id_field:
                own = id_text(value_at(raw, plan.id_field), plan.id_field)
            else:
                own = digest(entry.data.decode())
            data = conformed(raw, plan.schema, marks)
            if not plan.chunk and object_id(own) != own:
                data[ORIGINAL_ID] = own
                plan.schema.setdefault("properties", {})[ORIGINAL_ID] = {"type": "string"}
            records += spool.add_record(own, entry.place, data)
        if not any(text_at(data, path) for path in plan.text_fields):
            textless, first_textless = textless + 1, first_textless or entry.place
        if done % _TELL_EVERY == 0:
            tell("Checking", done, total)
    if textless:
        plan.notes.append(f"Records with no text: {textless:,}, the first on {first_textless}.")
    if records < total:
        plan.notes.append(
            f"Records that repeat an earlier one, and count once: {total - records:,}."
        )
    return records


def _keep_whole(spool: Spool) -> None:
    for record in spool.records():
        spool.add_object(object_id(record.id), record.place, record.fields())


def _detect_language(spool: Spool, records: int, plan: Plan, target: Target) -> str | None:
    sample = spool.records(every=max(1, records // _LANGUAGE_SAMPLE))
    texts = [
        " ".join(text_at(data, path)[: language.CHARACTERS] for path in plan.text_fields)
        for data in (record.fields() for record in sample)
    ]
    return language.detect(texts, served_models(target.scope)["languages"])


@contextmanager
def _at(place: str) -> Iterator[None]:
    """Puts a place in front of what is wrong there."""
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error}") from error
    except UnicodeEncodeError as error:
        raise BadInput(f"{place}: It holds text that is not valid Unicode.") from error
