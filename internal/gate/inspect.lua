-- Drops gates whose pending orders are no longer in the queue: nobody would ever settle them.
-- KEYS: queue, unchecked, then the gates
-- ARGV: epoch, the longest queue to read, then each gate's SKU id
-- Returns for each gate the version of its SKU: 0 if it is missing, and -1 if it was dropped.
local length = redis.call('HLEN', queue)
local versions, queued = {}, nil

for k = 3, #KEYS do
  local sku = ARGV[k]
  local _, values = read(KEYS[k], 0, 0)
  local version, flight = values and number(values[VERSION]) or 0, values and number(values[FLIGHT]) or 0
  if flight ~= 0 and not queued and length <= tonumber(ARGV[2]) then
    queued = {}
    for _, entry in ipairs(redis.call('HVALS', queue)) do
      local of, quantity = parse_entry(entry)
      if of then
        queued[of] = (queued[of] or 0) + tonumber(quantity)
      end
    end
  end
  if flight < 0 or (queued and flight > (queued[sku] or 0)) then
    redis.call('UNLINK', KEYS[k])
    version = -1
  elseif flight > 0 then
    redis.call('ZADD', unchecked, 'LT', '1', sku)
  end
  versions[k - 2] = version
end
return versions
