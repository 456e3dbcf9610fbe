package meaning

import (
	"fmt"
	"sync"
)

// memo remembers recent readings, since catalogs and results repeat themselves.
type memo struct {
	mu       sync.Mutex
	opinions map[string][]Opinion
}

func (m *memo) of(passage Passage, read func(Passage) []Opinion) []Opinion {
	const most = 1024
	key := fmt.Sprintf("%#v", passage)
	m.mu.Lock()
	opinions, known := m.opinions[key]
	m.mu.Unlock()
	if known {
		return opinions
	}
	opinions = read(passage)
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.opinions)%most == 0 {
		m.opinions = map[string][]Opinion{}
	}
	m.opinions[key] = opinions
	return opinions
}
