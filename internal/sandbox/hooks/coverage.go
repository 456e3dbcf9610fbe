package hooks

import (
	"sync"
	"sync/atomic"

	"github.com/mcpwitness/mcpwitness/record"
)

const (
	mostFiles     = 5000
	mostFunctions = 200_000
	longestFile   = 1024
)

// Coverage gathers which of a server's own functions ran, over any number of
// processes and sandboxes. The zero value is ready, and is safe for concurrent use.
type Coverage struct {
	mu    sync.Mutex
	files map[string]*file
	ran   int
	// served is set once a request has run a function that start-up had not. Until then,
	// what is measured may be a wrapper that leaves the work to another program.
	served bool
	// overflowed is set if something did not fit, so that any figure would be wrong.
	overflowed          bool
	settled, skipsTotal atomic.Bool
}

type file struct {
	// ran holds the script's ids of functions.
	ran       map[int]bool
	functions int
	counted   bool
}

// Settle ends the counting where it slows every call, as in Python before 3.12.
func (c *Coverage) Settle() { c.settled.Store(true) }

// SkipTotal spares the parsing of the server's files, where only new code is of interest.
func (c *Coverage) SkipTotal() { c.skipsTotal.Store(true) }

// add reports whether any of the functions had not run before.
func (c *Coverage) add(name string, functions []int, started bool) (isNew bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(name) > longestFile || len(c.files) >= mostFiles || c.ran >= mostFunctions {
		c.overflowed = true
		return false
	}
	if c.files == nil {
		c.files = map[string]*file{}
	}
	if c.files[name] == nil {
		c.files[name] = &file{ran: map[int]bool{}}
	}
	for _, id := range functions {
		if ran := c.files[name].ran; !ran[id] {
			ran[id], isNew = true, true
			c.ran++
		}
	}
	c.served = c.served || isNew && started
	return isNew
}

func (c *Coverage) count(name string, functions int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if f := c.files[name]; f != nil && functions >= 0 && functions <= mostFunctions {
		f.functions, f.counted = functions, true
	}
}

func (c *Coverage) isCounted(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.skipsTotal.Load() || c.files[name] == nil || c.files[name].counted
}

// Functions returns the sum, which is zero unless it is known to be whole.
func (c *Coverage) Functions() (sum record.Functions) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.served || c.overflowed {
		return sum
	}
	for _, f := range c.files {
		if !f.counted || len(f.ran) > f.functions {
			return record.Functions{}
		}
		sum.Ran += len(f.ran)
		sum.Total += f.functions
	}
	return sum
}
