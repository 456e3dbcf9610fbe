package judge

import (
	"github.com/mcpwitness/mcpwitness/internal/judge/config"
	"github.com/mcpwitness/mcpwitness/internal/judge/cross"
	"github.com/mcpwitness/mcpwitness/internal/judge/family"
	"github.com/mcpwitness/mcpwitness/internal/judge/write"
)

// Documented returns every built-in family: those of an audit, and then those
// that only a scan or a probe file has the evidence for.
func Documented() []family.Family {
	return append(Families(Options{}), config.Family(), cross.Family(), write.Family())
}
