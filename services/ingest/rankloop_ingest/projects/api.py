"""The RPCs for projects, datasets and models."""

from typing import Any

from google.protobuf.empty_pb2 import Empty

from rankloop.ingest.v1 import dataset_pb2, model_pb2, project_pb2
from rankloop.ingest.v1.dataset_pb2 import Dataset, DatasetList, Limits
from rankloop.ingest.v1.model_pb2 import Model, ModelList
from rankloop.ingest.v1.project_pb2 import Project, ProjectList, ProjectResponse
from rankloop_common.calls import Call
from rankloop_common.errors import ModelNotFound
from rankloop_common.paging import Page
from rankloop_common.shapes import path_number
from rankloop_ingest.backend import Backend
from rankloop_ingest.listing import list_page
from rankloop_ingest.projects import deletion, store
from rankloop_ingest.projects.shapes import (
    LimitsChange,
    NewDataset,
    NewModel,
    NewProject,
    NewRevision,
    ProjectChange,
)
from rankloop_ingest.tables import LIMITS


class ProjectService(Backend):
    def CreateProject(
        self, request: project_pb2.CreateProjectRequest, call: Call, new: NewProject
    ) -> ProjectResponse:
        with self.db.begin() as tx:
            row = store.create_project(tx, call.access.account_uid, new.slug, self.default_limits)
        return ProjectResponse(project=_project(row, call))

    def ListProjects(
        self, request: project_pb2.ListProjectsRequest, call: Call, page: Page
    ) -> ProjectList:
        owned = store.projects_of(call.access.account_uid, call.access.key_project_uid)
        rows, cursor, total = list_page(self.db, owned, page, f"projects {call.access.account_uid}")
        data = [_project(row, call) for row in rows]
        return ProjectList(data=data, next_cursor=cursor, total_count=total)

    def GetProject(self, request: project_pb2.GetProjectRequest, call: Call) -> ProjectResponse:
        with self.db.autocommit() as tx:
            row = store.get_project(tx, call.access.project_uid)
        return ProjectResponse(project=_project(row, call))

    def UpdateProject(
        self, request: project_pb2.UpdateProjectRequest, call: Call, change: ProjectChange
    ) -> ProjectResponse:
        with self.db.begin() as tx:
            row = store.switch_feedback(tx, call.access.project_uid, change.search_feedback)
        return ProjectResponse(project=_project(row, call))

    def DeleteProject(self, request: project_pb2.DeleteProjectRequest, call: Call) -> Empty:
        with self.db.begin() as tx:
            deletion.delete_project(tx, call.access.project_uid)
        return Empty()


class DatasetService(Backend):
    def CreateDataset(
        self, request: dataset_pb2.CreateDatasetRequest, call: Call, new: NewDataset
    ) -> Dataset:
        with self.db.begin() as tx:
            row = store.create_dataset(tx, call.access.project_uid, new.name, self.default_limits)
        return _dataset(row)

    def ListDatasets(
        self, request: dataset_pb2.ListDatasetsRequest, call: Call, page: Page
    ) -> DatasetList:
        uid = call.access.project_uid
        rows, cursor, total = list_page(self.db, store.datasets_of(uid), page, f"datasets {uid}")
        return DatasetList(data=map(_dataset, rows), next_cursor=cursor, total_count=total)

    def DeleteDataset(self, request: dataset_pb2.DeleteDatasetRequest, call: Call) -> Empty:
        with self.db.begin() as tx:
            deletion.delete_dataset(tx, call.access.dataset_uid)
        return Empty()

    def GetLimits(self, request: dataset_pb2.GetLimitsRequest, call: Call) -> Limits:
        return call.access.limits

    def UpdateLimits(
        self, request: dataset_pb2.UpdateLimitsRequest, call: Call, change: LimitsChange
    ) -> Limits:
        limits = change.model_dump(exclude_unset=True)
        with self.db.begin() as tx:
            row = store.change_limits(tx, path_number(request.dataset_id), limits)
        return Limits(**{name: getattr(row, name) for name in LIMITS})


class ModelService(Backend):
    def CreateModel(
        self, request: model_pb2.CreateModelRequest, call: Call, new: NewModel
    ) -> Model:
        with self.db.begin() as tx:
            return _model(store.create_model(tx, call.access.project_uid, new.slug, new.source))

    def ListModels(self, request: model_pb2.ListModelsRequest, call: Call, page: Page) -> ModelList:
        uid = call.access.project_uid
        rows, cursor, total = list_page(self.db, store.models_of(uid), page, f"models {uid}")
        return ModelList(data=map(_model, rows), next_cursor=cursor, total_count=total)

    def CreateRevision(
        self, request: model_pb2.CreateRevisionRequest, call: Call, new: NewRevision
    ) -> Model:
        with self.db.begin() as tx:
            return _model(store.revise_model(tx, call.access.project_uid, request.slug, new.source))

    def ListRevisions(
        self, request: model_pb2.ListRevisionsRequest, call: Call, page: Page
    ) -> ModelList:
        uid = call.access.project_uid
        history = store.revisions_of(uid, request.slug)
        rows, cursor, total = list_page(self.db, history, page, f"revisions {uid} {request.slug}")
        if not total:
            raise ModelNotFound
        return ModelList(data=map(_model, rows), next_cursor=cursor, total_count=total)


def _project(row: Any, call: Call) -> Project:
    capabilities = ["dataset.search_feedback"] if row.search_feedback else []
    return Project(owner_slug=call.access.account_slug, slug=row.slug, capabilities=capabilities)


def _dataset(row: Any) -> Dataset:
    return Dataset(object="dataset", id=row.id, name=row.name, kind="embedding")


def _model(row: Any) -> Model:
    return Model(object="model", slug=row.slug, revision=row.revision, source=row.source)
