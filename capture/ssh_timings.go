package capture

import (
	"encoding/base64"
	"math"
	"time"

	"keyprint/scorer"
)

// An answer has at most 1023 bytes, so each interval and each hold gets only 11
// bits. The codes are spaced logarithmically,
// as people's errors are: a time is off by at most 0.14% of itself plus 0.28 ms.
const (
	codeBits    = 11
	unknownCode = 1<<codeBits - 1
	codeKnee    = float64(200 * time.Millisecond)
	codesPerLog = 360 // The last code stands for 58 s, and for all longer times.
)

func toCode(d time.Duration) int {
	if d < 0 {
		return unknownCode
	}
	return min(int(math.Round(codesPerLog*math.Log1p(float64(d)/codeKnee))), unknownCode-1)
}

func fromCode(code int) time.Duration {
	if code == unknownCode {
		return scorer.Unknown
	}
	return time.Duration(codeKnee * math.Expm1(float64(code)/codesPerLog))
}

func packedLen(keys int) int { return (2*keys*codeBits + 7) / 8 }

// encodeTimings packs each key's interval and hold, lowest bit first, as
// base64. The first key has no interval.
func encodeTimings(t scorer.Typing) []byte {
	packed := make([]byte, packedLen(len(t)))
	at := 0
	put := func(d time.Duration) {
		code := toCode(d)
		for bit := range codeBits {
			packed[at/8] |= byte(code>>bit&1) << (at % 8)
			at++
		}
	}
	for i, key := range t {
		if i == 0 {
			key.Interval = scorer.Unknown
		}
		put(key.Interval)
		put(key.Hold)
	}
	return base64.RawStdEncoding.AppendEncode(nil, packed)
}

// decodeTimings accepts exactly what encodeTimings writes for that many keys.
func decodeTimings(text []byte, keys int) (scorer.Typing, bool) {
	packed, err := base64.RawStdEncoding.AppendDecode(nil, text)
	if err != nil || len(packed) != packedLen(keys) {
		return nil, false
	}
	at := 0
	next := func() time.Duration {
		code := 0
		for bit := range codeBits {
			code |= int(packed[at/8]>>(at%8)&1) << bit
			at++
		}
		return fromCode(code)
	}
	t := make(scorer.Typing, keys)
	for i := range t {
		t[i] = scorer.Key{Interval: next(), Hold: next()}
	}
	// Spare bits, line breaks or a first interval would be a second spelling.
	if string(encodeTimings(t)) != string(text) {
		return nil, false
	}
	return t, true
}
