-- Carries HTTP's details to and from the services. No rule of the product lives here.
-- Put in front of this file are `LARGEST`, in bytes, and each dialect's status and envelope for
-- `UNAVAILABLE` and `TOO_LARGE`.

local function dialect_of(path)
  if path:find("^/v1") then return "google" end
  if path:find("^/api/v1/") then return "feedback" end
  if path:find("^/api/.*openai/v1/embeddings") then return "openai" end
  if path:find("^/api/.*/cohere/v%d/") then return "cohere" end
  if path:find("^/api/") then return "feedback" end
end

function envoy_on_request(handle)
  local headers = handle:headers()
  local path, query = (headers:get(":path") or ""):match("^([^?]*)%??(.*)")
  local dialect = dialect_of(path)

  -- A caller may not speak for the gateway, nor a REST caller for gRPC.
  local forged, unprintable = {}, {}
  for name, value in pairs(headers) do
    if name:find("^x%-gw%-") or (dialect and (name:find("^grpc%-") or name:find("%-bin$"))) then
      table.insert(forged, name)
    elseif dialect and name:sub(1, 1) ~= ":" then
      if name:find("[^%w._-]") then
        table.insert(forged, name)
      elseif value:find("[^ -~]") then
        unprintable[name] = value:gsub("[^ -~]", "?")
      end
    end
  end
  for _, name in ipairs(forged) do headers:remove(name) end
  for name, value in pairs(unprintable) do headers:replace(name, value) end
  if not dialect then return end

  -- No route takes this much, so the transcoder need not read it.
  if tonumber(headers:get("content-length") or 0) > LARGEST then
    local status, envelope = unpack(TOO_LARGE[dialect])
    return handle:respond({ [":status"] = status, ["content-type"] = "application/json" }, envelope)
  end

  headers:add("x-gw-rest", dialect)
  handle:streamInfo():dynamicMetadata():set("rankloop", "dialect", dialect)
  for _, name in ipairs({ "content-type", "content-encoding" }) do
    local value = headers:get(name)
    if value then headers:add("x-gw-" .. name, value) end
  end
  headers:replace("content-type", "application/json")
  headers:remove("content-encoding")
  if dialect == "google" then return end

  -- Protobuf can't carry an id that is not UTF-8. No id holds a "!" either, so it stays unknown.
  headers:replace(":path", (path:gsub("%%[89a-fA-F]%x", "!"):gsub("[\128-\255]", "!")))
  -- The services read these queries themselves, so no parameter can override the path.
  if query ~= "" then headers:add("x-gw-query-bin", handle:base64Escape(query)) end
  -- The transcoder would read a stray body as the request's fields.
  local verb = headers:get(":method")
  local stray = (verb == "GET" or verb == "DELETE") and handle:body()
  if stray then stray:setBytes("") end
end

function envoy_on_response(handle)
  local headers = handle:headers()
  local status, envelope = headers:get("x-gw-status"), headers:get("x-gw-error")
  headers:remove("x-gw-status")
  local noted = handle:streamInfo():dynamicMetadata():get("rankloop")
  if not noted then return end

  -- gRPC itself refused the call, or the service died under it.
  if not envelope and (headers:get("grpc-status") or "0") ~= "0" then
    local too_large = (headers:get("grpc-message") or ""):find("larger than max", 1, true)
    status, envelope = unpack((too_large and TOO_LARGE or UNAVAILABLE)[noted.dialect])
  end
  for _, name in ipairs({ "x-gw-error", "grpc-status", "grpc-message", "grpc-accept-encoding" }) do
    headers:remove(name)
  end
  if envelope or (status and headers:get(":status") == "200") then
    headers:replace(":status", status)
    -- The body comes last: waiting for it ends the life of `headers`.
    if envelope then
      headers:replace("content-type", "application/json")
      headers:replace("content-length", #envelope)
      handle:body(true):setBytes(envelope)
    elseif status == "204" then
      headers:remove("content-type")
      headers:remove("content-length")
      handle:body(true):setBytes("")
    end
  end
end
