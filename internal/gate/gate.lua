-- What every gate script begins with.
--
-- A gate is one hash, so Redis keeps or loses it whole. Its fields:
--   epoch                      a gate of an earlier epoch counts as missing
--   version total taken sum    the newest SKU row heard of; sum is that of its orders' versions
--   limit state starts ends    from the same row; '' where the column is NULL
--   heard                      the sum of the versions of the orders below: the gate is whole when it equals sum
--   used, flight               units taken by the orders below, and the part of them that is pending
--   open                       '1' once the gate has been whole; until then it judges no order
--   gap, lease                 since when it is not whole, and until when a node is refilling it (ms)
--   o<order id>                'version held taken'; while pending, '0 quantity quantity acceptedAt'
--   b<buyer>                   units that count against the buyer's limit
local META = { 'epoch', 'version', 'total', 'taken', 'sum', 'limit', 'state', 'starts', 'ends',
  'heard', 'used', 'flight', 'open', 'gap', 'lease' }
local EPOCH, VERSION, TOTAL, TAKEN, SUM, LIMIT, STATE, STARTS, ENDS = 1, 2, 3, 4, 5, 6, 7, 8, 9
local HEARD, USED, FLIGHT, OPEN, GAP, LEASE = 10, 11, 12, 13, 14, 15

-- The queue is a hash from an order's id to these, with a line break between: SKU id, campaign id, quantity,
-- acceptedAt, and 'length:key' joined to the buyer. A stream would take a command for each order; this takes one for a batch.
local queue, unchecked = KEYS[1], KEYS[2]
local epoch = tonumber(ARGV[1])

local function number(text)
  return text and tonumber(text) or nil
end

-- Returns a queue entry's SKU id, quantity and acceptedAt; nil if it is not an entry.
local function parse_entry(entry)
  return string.match(entry, '^([^\n]*)\n[^\n]*\n(%d+)\n(%d+)\n')
end

-- Reads META and then the order's and the buyer's field for each of count orders, whose
-- arguments begin at ARGV[at], five apart, with the order's id and its buyer.
-- Returns the names and the values; no values if the gate is missing, outdated or not a hash.
local function read(gate, at, count)
  local names = { unpack(META) }
  local n = #META
  for i = at, at + 5 * (count - 1), 5 do
    names[n + 1], names[n + 2] = 'o' .. ARGV[i], 'b' .. ARGV[i + 1]
    n = n + 2
  end
  local values = redis.pcall('HMGET', gate, unpack(names))
  if type(values) ~= 'table' or (number(values[EPOCH]) or 0) < epoch then
    return names, nil
  end
  return names, values
end

local function write(gate, changed)
  local flat, n = {}, 0
  for name, value in pairs(changed) do
    flat[n + 1], flat[n + 2] = name, value
    n = n + 2
  end
  redis.call('HSET', gate, unpack(flat))
end

-- A campaign's holdings are one hash, which copies the b fields of its gates:
--   t<buyer>                   the buyer's units in all
--   s<SKU id>\n<buyer>         the part of them in one SKU, so that a gate which is rebuilt is not counted twice
-- It may keep units of a gate that was dropped, so SQL confirms a refusal that rests on it.

-- Returns a buyer's units in the campaign's other SKUs.
local function elsewhere(holdings, sku, buyer)
  local units = redis.pcall('HMGET', holdings, 't' .. buyer, 's' .. sku .. '\n' .. buyer)
  return (number(units[1]) or 0) - (number(units[2]) or 0)
end

local function hold(holdings, sku, buyer, units, others)
  redis.pcall('HSET', holdings, 't' .. buyer, others + units, 's' .. sku .. '\n' .. buyer, units)
end

