package intent

import "math/bits"

// table maps keys that are hashes already to numbers from 1 up. Reading spends
// most of its time here, and a built-in map takes twice as long.
type table struct {
	entries []entry
	count   int
}

// entry keeps its key in halves, which saves the padding.
type entry struct{ high, low, value uint32 }

func newTable(capacity int) table {
	return table{entries: make([]entry, 1<<bits.Len(uint(capacity*3/2+1)))}
}

// get returns 0 for a key that is absent.
func (t *table) get(high, low uint32) uint32 { return t.find(high, low).value }

func (t *table) find(high, low uint32) *entry {
	mask := len(t.entries) - 1
	at := int((uint64(high)<<32|uint64(low))*0x9E3779B97F4A7C15>>40) & mask
	for {
		if one := &t.entries[at]; one.value == 0 || one.low == low && one.high == high {
			return one
		}
		at = (at + 1) & mask
	}
}

func (t *table) set(high, low, value uint32) {
	if t.count++; t.count*3/2 >= len(t.entries) {
		old := t.entries
		t.entries = make([]entry, 2*len(old))
		for _, one := range old {
			if one.value != 0 {
				*t.find(one.high, one.low) = one
			}
		}
	}
	*t.find(high, low) = entry{high, low, value}
}
