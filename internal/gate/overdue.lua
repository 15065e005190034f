-- Finds the entries that have been in the queue for too long, by the clock that gave them their ids.
-- KEYS: queue, pending
-- ARGV: age (ms), the most entries to give
-- Returns the queue's length and the entries.
local length = redis.call('XLEN', KEYS[1])
if length == 0 then
  redis.call('UNLINK', KEYS[2])
  return { 0, {} }
end
local time = redis.call('TIME')
local before = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000) - tonumber(ARGV[1])
return { length, redis.call('XRANGE', KEYS[1], '-', string.format('%.0f', before), 'COUNT', ARGV[2]) }
