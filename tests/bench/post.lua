-- For wrk: POSTs the JSON file that is the first argument, and ends with a line of JSON. A second
-- argument is the pause in milliseconds before each request.
function init(args)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
  wrk.body = assert(io.open(args[1], "rb")):read("*a")
  if args[2] then
    local pause = tonumber(args[2])
    delay = function() return pause end
  end
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format('{"requests": %d, "micros": %d, "p99_micros": %d, "errors": %d}',
    summary.requests, summary.duration, latency:percentile(99),
    errors.connect + errors.read + errors.write + errors.status + errors.timeout))
end
