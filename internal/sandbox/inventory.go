package sandbox

import (
	"github.com/mcpwitness/mcpwitness/internal/sandbox/channel"
	"github.com/mcpwitness/mcpwitness/record"
)

// Inventory returns the server's packages, with those marked that it has loaded so far.
// It is nil if they were not found, or if the sandbox has ended.
func (s *Sandbox) Inventory() *record.Inventory {
	stream, err := s.cell.channel.Open(channel.Request{Inventory: true})
	if err != nil {
		return nil
	}
	defer stream.Close()
	inventory, _ := channel.Receive[*record.Inventory](stream) // Err says why a sandbox has ended
	return inventory
}
