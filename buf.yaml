version: v2
lint:
  use: [STANDARD, COMMENTS]
  except:
    # As in Google's APIs, an RPC returns the resource itself.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
  # Google's clients send these names.
  ignore_only:
    ENUM_VALUE_PREFIX:
      - rankloop/ranking/v1/collection.proto
      - rankloop/ranking/v1/index.proto
      - rankloop/ranking/v1/search.proto
      - rankloop/ranking/v1/search_service.proto
      - rankloop/ranking/v1/vector_search_service.proto
    SERVICE_SUFFIX:
      - rankloop/ranking/v1/operation.proto
breaking:
  use: [FILE]
