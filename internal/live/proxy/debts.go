package proxy

import (
	"sync"

	"github.com/mcpwitness/mcpwitness/internal/evidence/capture"
	"github.com/mcpwitness/mcpwitness/record"
)

// debts counts the answers that a client still waits for.
type debts struct {
	mu    sync.Mutex
	count int
	// awaited holds each unanswered request, with false once it is cancelled.
	awaited map[string]bool
}

func (d *debts) add(id record.JSON) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.awaited == nil {
		d.awaited = map[string]bool{}
	}
	d.awaited[capture.IDKey(id)] = true
	d.count++
}

func (d *debts) cancel(id record.JSON) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if key := capture.IDKey(id); d.awaited[key] {
		d.awaited[key] = false
		d.count--
	}
}

// pay notes an answer, and returns how many are left. One with an unknown id counts,
// since a server that cannot read a request answers it with null.
func (d *debts) pay(id record.JSON) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	key := capture.IDKey(id)
	if awaited, known := d.awaited[key]; awaited || !known {
		d.count--
	}
	delete(d.awaited, key)
	return d.count
}

func (d *debts) left() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.count
}
