"""The handlers of review's RPCs."""

from rankloop.review.v1.state_pb2 import GetStatesRequest, GetStatesResponse
from rankloop_common.calls import Call


class StateService:
    def GetStates(self, request: GetStatesRequest, call: Call) -> GetStatesResponse:
        return GetStatesResponse()


SERVICES = (StateService,)
