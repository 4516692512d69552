-- wrk parses and keeps nothing, so it shows the least that a request or a token can cost.
local users, ramp = tonumber(os.getenv("USERS")), tonumber(os.getenv("RAMP"))

wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = '{"model":"clockwork","stream":' .. os.getenv("STREAM")
  .. ',"messages":[{"role":"user","content":"Item?"}]}'

if ramp > 0 then
  local started = 0
  function delay()
    started = started + 1
    return started < users and math.floor(1000 * ramp * started / users) or 0
  end
end

function done(summary)
  local errors, file = summary.errors, io.open("errors.txt", "w")
  file:write(errors.connect + errors.read + errors.write + errors.status + errors.timeout)
  file:close()
end
