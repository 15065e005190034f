-- Tells gates what SQL holds, and takes those orders off the queue. A fact that is not newer than the
-- gate's changes nothing, so this one script settles, relays, repairs and builds a gate from nothing.
-- KEYS: queue, unchecked; then each gate, followed by its campaign's holdings if it has one
-- ARGV: epoch, now (ms), the gates' time to live (s), lease (ms), how long a gap may last (ms), need (see gate.Need);
--       then for each gate: SKU id, version, total, taken, sum, limit, state, starts, ends, count, campaign id or '',
--       and for each of its orders: id, buyer, version, held, taken
-- Returns pairs of a SKU id and REFILL (the caller now holds the lease) or DAMAGED (the gate was dropped).
local now, ttl, lease, patience, need = tonumber(ARGV[2]), ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5]), ARGV[6]
local news, settled = {}, {}
local k, at = 3, 7

local function tell(sku, what)
  news[#news + 1] = sku
  news[#news + 1] = what
end

while k <= #KEYS do
  local gate, row, count = KEYS[k], at - 1, tonumber(ARGV[at + 9])
  local sku, holdings = ARGV[at], ARGV[at + 10] ~= '' and KEYS[k + 1]
  k, at = k + (holdings and 2 or 1), at + 11
  local names, values = read(gate, at, count)
  local changed = {}
  if not values then
    redis.call('UNLINK', gate)
    values, changed.epoch = {}, ARGV[1]
  end

  -- An equal version is compared too, which mends a field that was tampered with.
  if tonumber(ARGV[row + VERSION]) >= (number(values[VERSION]) or 0) then
    for f = VERSION, ENDS do
      if values[f] ~= ARGV[row + f] then
        values[f], changed[META[f]] = ARGV[row + f], ARGV[row + f]
      end
    end
  end

  local heard, used, flight = number(values[HEARD]) or 0, number(values[USED]) or 0, number(values[FLIGHT]) or 0
  for i = 1, count do
    local a, f = at + 5 * (i - 1), #META + 2 * i
    local order, buyer = names[f - 1], names[f]
    local was, held, taken = string.match(changed[order] or values[f - 1] or '', '^(%d+) (%d+) (%d+)')
    local version = tonumber(ARGV[a + 2])
    if was == '0' then
      flight = flight - tonumber(taken)
    end
    was = number(was) or 0
    if version > was then
      heard, used = heard + version - was, used + tonumber(ARGV[a + 4]) - (number(taken) or 0)
      changed[order] = ARGV[a + 2] .. ' ' .. ARGV[a + 3] .. ' ' .. ARGV[a + 4]
      if held ~= ARGV[a + 3] then
        changed[buyer] = (changed[buyer] or number(values[f]) or 0) + tonumber(ARGV[a + 3]) - (number(held) or 0)
        if holdings then
          hold(holdings, sku, ARGV[a + 1], changed[buyer], elsewhere(holdings, sku, ARGV[a + 1]))
        end
      end
    end
    settled[#settled + 1] = ARGV[a]
  end
  at = at + 5 * count
  changed.heard, changed.used, changed.flight = heard, used, flight

  local sum, open = number(values[SUM]) or 0, values[OPEN] == '1'
  if heard > sum or (heard == sum and used - flight ~= number(values[TAKEN])) then
    -- The lease spaces out the attempts, in case it is SQL that does not add up.
    redis.call('UNLINK', gate)
    changed = { epoch = ARGV[1], lease = now + lease }
    tell(sku, 'DAMAGED')
  elseif heard == sum then
    if not open or values[GAP] ~= '' then
      changed.open, changed.gap, changed.lease = '1', '', ''
    end
  else
    local since = number(values[GAP]) or now
    changed.gap = since
    if need == 'refilling' then
      changed.lease = now + lease
    elseif now >= (number(values[LEASE]) or 0) and ((open and now - since >= patience) or (not open and need == 'wanted')) then
      changed.lease = now + lease
      tell(sku, 'REFILL')
    end
    if open then
      redis.call('ZADD', unchecked, '0', sku)
    end
  end
  write(gate, changed)
  redis.call('EXPIRE', gate, ttl)
  if holdings then
    redis.call('EXPIRE', holdings, ttl)
  end
end

if #settled > 0 then
  redis.call('HDEL', queue, unpack(settled))
end
return news
