package auth

import (
	"encoding/binary"
	"time"

	"flashsale/internal/memo"
)

// verifiedBytes holds some 400,000 tokens.
const verifiedBytes = 32 << 20

// verified saves checking a signature again. It is keyed by hash, so that it holds no token.
type verified struct{ callers *memo.Ring }

func newVerified() verified { return verified{memo.NewRing("token", verifiedBytes)} }

// A value is the time until which it is trusted, the expiry, the rights and the buyer's length; then the buyer and the scope.
const valueHead = 8 + 8 + 1 + 1

func (v verified) get(key memo.Key, now time.Time) (caller *Caller) {
	v.callers.Get(key, nil, func(value []byte) bool {
		if now.UnixNano() < int64(binary.LittleEndian.Uint64(value)) {
			text, buyerBytes := string(value[valueHead:]), int(value[17])
			caller = &Caller{
				BuyerID: text[:buyerBytes], scope: text[buyerBytes:], rights: Rights(value[16]),
				ExpiresAt: time.Unix(int64(binary.LittleEndian.Uint64(value[8:])), 0),
			}
		}
		return caller != nil
	})
	return caller
}

func (v verified) set(key memo.Key, c *Caller, until time.Time) {
	value := make([]byte, 0, valueHead+len(c.BuyerID)+len(c.scope))
	value = binary.LittleEndian.AppendUint64(value, uint64(until.UnixNano()))
	value = binary.LittleEndian.AppendUint64(value, uint64(c.ExpiresAt.Unix())) // The parser keeps whole seconds.
	value = append(value, byte(c.rights), byte(len(c.BuyerID)))
	v.callers.Set(key, append(append(value, c.BuyerID...), c.scope...))
}
