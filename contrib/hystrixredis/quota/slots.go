package quota

import (
	"iter"
	"math/bits"
)

const (
	slotBits  = 10
	slotCount = 1 << slotBits
)

// slotOf reverses the low bits of a turn's number, so that a run of slots has evenly spaced turns.
func slotOf(turn int64) int { return int(bits.Reverse64(uint64(turn)) >> (64 - slotBits)) }

// A slotSet has slot n as bit n%8 of byte n/8.
type slotSet [slotCount / 8]byte

func allSlots() (s slotSet) {
	for i := range s {
		s[i] = 0xff
	}
	return s
}

func (s slotSet) count() (n int) {
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

func (s slotSet) with(other slotSet) slotSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

func (s slotSet) without(other slotSet) slotSet {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

func (s *slotSet) has(slot int) bool { return s[slot/8]&(1<<(slot%8)) != 0 }

func (s slotSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, b := range s {
			for ; b != 0; b &= b - 1 {
				if !yield(i*8 + bits.TrailingZeros8(b)) {
					return
				}
			}
		}
	}
}

// first returns the n lowest slots of s, or all if it has fewer.
func (s slotSet) first(n int) (lowest slotSet) {
	for slot := range s.all() {
		if n--; n < 0 {
			break
		}
		lowest[slot/8] |= 1 << (slot % 8)
	}
	return lowest
}
