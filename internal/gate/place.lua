-- Judges a batch of orders, takes the units of those that pass, and queues them.
-- A sold-out SKU costs one HMGET for the whole batch, which also finds its winners' retries.
-- KEYS: queue, unchecked; then each gate, followed by its campaign's holdings and admitted if it has one
-- ARGV: epoch, the queue's cap; then for each gate: SKU id, count, and of its campaign the id, limit, paused and
--       has a room ('' for none or no); and for each of its orders: id, buyer, 'length:key', quantity, acceptedAt
-- Returns for each order: ACCEPTED, SETTLED, 'PENDING quantity acceptedAt', NO_GATE, FULL, OVER_CAMPAIGN or a
-- refusal's code. The code ends in '?' if the order could be in SQL without the gate knowing.
local cap = tonumber(ARGV[2])
local verdicts, entries, checks = {}, {}, {}
local k, at = 3, 3

local was_queued
-- Counts this batch's entries too, which are written at the end.
local function queue_length()
  was_queued = was_queued or redis.call('HLEN', queue)
  return was_queued + #entries / 2
end

local function is_admitted(admitted, buyer, now)
  return (number(redis.call('ZSCORE', admitted, buyer)) or 0) * 1000 > now
end

-- The queue outlives a gate, so an order that is about to be turned away may be a retry of one that will be confirmed.
local function still_queued(id)
  local entry = queue_length() > 0 and redis.call('HGET', queue, id)
  if not entry then
    return nil
  end
  local _, quantity, accepted_at = parse_entry(entry)
  return quantity and 'PENDING ' .. quantity .. ' ' .. accepted_at
end

while k <= #KEYS do
  local gate, sku, count = KEYS[k], ARGV[at], tonumber(ARGV[at + 1])
  local campaign, across, paused = ARGV[at + 2], number(ARGV[at + 3]), ARGV[at + 4] ~= ''
  local holdings, admitted = campaign ~= '' and KEYS[k + 1], ARGV[at + 5] ~= '' and KEYS[k + 2]
  k, at = k + (holdings and 3 or 1), at + 6
  local names, values = read(gate, at, count)
  if not values or values[OPEN] ~= '1' then
    for a = at, at + 5 * (count - 1), 5 do
      local barred = admitted and not is_admitted(admitted, ARGV[a + 1], tonumber(ARGV[a + 4]))
      verdicts[#verdicts + 1] = still_queued(ARGV[a]) or (barred and 'NOT_ADMITTED?' or 'NO_GATE')
    end
  else
    local used, flight = number(values[USED]) or 0, number(values[FLIGHT]) or 0
    local total, taken, limit = number(values[TOTAL]) or 0, number(values[TAKEN]) or 0, number(values[LIMIT])
    local state, starts, ends = values[STATE], number(values[STARTS]), number(values[ENDS])
    local whole = number(values[HEARD]) == number(values[SUM])
    local changed, accepted, refused = {}, false, false

    for i = 1, count do
      local a, f = at + 5 * (i - 1), #META + 2 * i
      local order, buyer = names[f - 1], names[f]
      local known = changed[order] or values[f - 1]
      local verdict
      if known then
        local terms = string.match(known, '^0 %d+ (%d+ %d+)$')
        verdict = terms and 'PENDING ' .. terms or 'SETTLED'
      else
        local quantity, now = tonumber(ARGV[a + 3]), tonumber(ARGV[a + 4])
        local held = number(changed[buyer] or values[f]) or 0
        local others = holdings and elsewhere(holdings, sku, ARGV[a + 1])
        local sure = whole
        if state == 'ARCHIVED' or (ends and now >= ends) then
          verdict = 'ENDED'
        elseif paused or state == 'PAUSED' then
          verdict = 'PAUSED'
        elseif starts and now < starts then
          verdict = 'NOT_STARTED'
        elseif admitted and not is_admitted(admitted, ARGV[a + 1], now) then
          verdict = 'NOT_ADMITTED'
        elseif limit and held + quantity > limit then
          -- A pending order may stand where SQL has one that was placed past the gate.
          verdict, sure = 'LIMIT_EXCEEDED', whole and flight == 0
        elseif across and held + others + quantity > across then
          verdict, sure = 'OVER_CAMPAIGN', true
        -- Not taken + flight: a newer row can arrive before the facts of the orders that it counts.
        elseif quantity > total - math.max(used, taken) then
          verdict, sure = 'SOLD_OUT', whole and flight == 0
        end

        if verdict then
          refused = true
          verdict = still_queued(ARGV[a]) or (sure and verdict or verdict .. '?')
        elseif queue_length() >= cap then
          verdict = 'FULL'
        else
          verdict, accepted = 'ACCEPTED', true
          used, flight = used + quantity, flight + quantity
          changed[order] = '0 ' .. ARGV[a + 3] .. ' ' .. ARGV[a + 3] .. ' ' .. ARGV[a + 4]
          changed[buyer] = held == 0 and ARGV[a + 3] or held + quantity -- Redis is slow to turn a number into text.
          if holdings then
            hold(holdings, sku, ARGV[a + 1], held + quantity, others)
          end
          entries[#entries + 1] = ARGV[a]
          entries[#entries + 1] = sku .. '\n' .. campaign .. '\n' .. ARGV[a + 3] .. '\n' .. ARGV[a + 4] .. '\n' .. ARGV[a + 2] .. ARGV[a + 1]
        end
      end
      verdicts[#verdicts + 1] = verdict
    end

    if accepted then
      changed.used, changed.flight = used, flight
      write(gate, changed)
    end
    if accepted or refused then
      -- The reconciler looks first at the gates that turn buyers away.
      checks[#checks + 1] = refused and '0' or '1'
      checks[#checks + 1] = sku
    end
  end
  at = at + 5 * count
end

if #entries > 0 then
  redis.call('HSET', queue, unpack(entries))
end
if #checks > 0 then
  redis.call('ZADD', unchecked, 'LT', unpack(checks))
end
return verdicts
