"""Writes and reads projects, datasets and models."""

import re
from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, false, select, update
from sqlalchemy.dialects.postgresql import insert

from rankloop_common.errors import AlreadyExists, DatasetNotFound, ModelNotFound, ProjectNotFound
from rankloop_ingest.projects.shapes import MODEL_SLUG
from rankloop_ingest.tables import datasets, model_revisions, models, projects

Rows = Select[*tuple[Any, ...]]


def create_project(tx: Connection, account_uid: str, slug: str, limits: Mapping[str, int]) -> Any:
    new = insert(projects).values(account_uid=account_uid, slug=slug).on_conflict_do_nothing()
    project = tx.execute(new.returning(projects)).first()
    if project is None:
        raise AlreadyExists("You have a project with that slug.")
    create_dataset(tx, project.uid, "default", limits)
    return project


def hold_project(tx: Connection, *which: ColumnElement[bool]) -> Any:
    """The project, which can't be deleted until the transaction ends."""
    found = select(projects).where(*which).with_for_update(read=True, key_share=True)
    return _one(tx.execute(found).first(), ProjectNotFound)


def get_project(tx: Connection, uid: str) -> Any:
    found = select(projects).where(projects.c.uid == uid)
    return _one(tx.execute(found).first(), ProjectNotFound)


def switch_feedback(tx: Connection, uid: str, on: bool) -> Any:
    change = update(projects).where(projects.c.uid == uid).values(search_feedback=on)
    return _one(tx.execute(change.returning(projects)).first(), ProjectNotFound)


def projects_of(account_uid: str, only_uid: str) -> Rows:
    owned = select(projects).where(projects.c.account_uid == account_uid)
    return owned.where(projects.c.uid == only_uid) if only_uid else owned


def create_dataset(tx: Connection, project_uid: str, name: str, limits: Mapping[str, int]) -> Any:
    hold_project(tx, projects.c.uid == project_uid)
    new = insert(datasets).values(project_uid=project_uid, name=name.encode(), **limits)
    return tx.execute(new.returning(datasets)).one()


def datasets_of(project_uid: str) -> Rows:
    return select(datasets.c.id, datasets.c.name).where(datasets.c.project_uid == project_uid)


def change_limits(tx: Connection, dataset_id: int, limits: Mapping[str, int]) -> Any:
    change = update(datasets).where(datasets.c.id == dataset_id)
    change = change.values(settings_revision=datasets.c.settings_revision + 1, **limits)
    return _one(tx.execute(change.returning(datasets)).first(), DatasetNotFound)


def create_model(tx: Connection, project_uid: str, slug: str, source: str | None) -> Any:
    hold_project(tx, projects.c.uid == project_uid)
    new = insert(models).values(project_uid=project_uid, slug=slug).on_conflict_do_nothing()
    if (model := tx.execute(new.returning(models)).first()) is None:
        raise AlreadyExists("The project has a model with that slug.")
    return _record_revision(tx, model, source)


def revise_model(tx: Connection, project_uid: str, slug: str, source: str | None) -> Any:
    change = update(models).where(_model(project_uid, slug)).values(revision=models.c.revision + 1)
    model = _one(tx.execute(change.returning(models)).first(), ModelNotFound)
    return _record_revision(tx, model, source)


def _record_revision(tx: Connection, model: Any, source: str | None) -> Any:
    new = insert(model_revisions).values(
        project_uid=model.project_uid,
        slug=model.slug,
        revision=model.revision,
        source=source and source.encode(),
    )
    return tx.execute(new.returning(model_revisions)).one()


def get_model(tx: Connection, project_uid: str, slug: str) -> Any:
    found = models_of(project_uid).where(_model(project_uid, slug))
    return _one(tx.execute(found).first(), ModelNotFound)


def models_of(project_uid: str) -> Rows:
    current = select(models, model_revisions.c.source).join(model_revisions)
    return current.where(
        models.c.project_uid == project_uid, model_revisions.c.revision == models.c.revision
    )


def revisions_of(project_uid: str, slug: str) -> Rows:
    history = select(model_revisions, model_revisions.c.revision.label("id")).join(models)
    return history.where(_model(project_uid, slug))


def _model(project_uid: str, slug: str) -> ColumnElement[bool]:
    if not re.fullmatch(MODEL_SLUG, slug):
        return false()
    return and_(models.c.project_uid == project_uid, models.c.slug == slug)


def _one(row: Any, missing: type[Exception]) -> Any:
    if row is None:
        raise missing
    return row
